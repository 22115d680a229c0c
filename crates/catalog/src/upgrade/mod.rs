//! What an upgrade changes: from one set to another, or to an installed compiler.

mod changes;
mod compiler;
mod sets;

pub use changes::{Changes, Rebuild};
pub use compiler::CompilerUpgrade;
pub use sets::SetUpgrade;
