//! The smoke test: launches kernels from the `.dat` files as rocBLAS would, against the CPU.

mod cache;
mod case;
mod float8;
mod kernel;
mod limits;
mod matrices;
mod numbers;
mod problem;
mod result;
mod run;
mod selection;
mod trial;

pub(crate) use self::case::Case;
pub(crate) use self::matrices::RecentMatrices;
pub(crate) use self::problem::{C, D, Problem};
pub use self::result::SmokeResult;
pub use self::selection::Selection;
pub(crate) use self::trial::Trial;
