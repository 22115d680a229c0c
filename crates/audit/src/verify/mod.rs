//! `verify`: every fault of an install, for each GPU that it should serve.

mod audit;
mod checker;
mod coverage;
mod finding;
mod gpu;
mod hipblaslt;
mod host_library;
mod junit;
pub(crate) mod kinds;
mod library;
mod loader_patches;
mod options;
pub(crate) mod other_libraries;
mod release;
mod run;
mod tables;

pub use self::audit::Audit;
pub(crate) use self::audit::assign;
pub use self::coverage::Coverage;
pub use self::finding::{Finding, by_kind};
pub use self::gpu::Gpu;
pub(crate) use self::gpu::files_of;
pub use self::hipblaslt::HipblasltLibrary;
pub use self::kinds::finding_ids;
pub use self::library::Library;
pub use self::options::Options;
pub(crate) use self::release::Release;
pub use self::release::Runtime;
pub use self::run::RunOptions;
