//! `inspect`: what a file holds, for each target.

mod contents;
mod diff;
mod target;
mod unmodelled;

pub use self::contents::Contents;
pub use self::diff::{Change, Difference, TargetChange};
pub use self::target::{Resources, Target};
pub use unmodelled::{Gap, Gaps, MachineCode};
