//! Logic files: which kernel parameters AMD measured to be fastest for which sizes.

mod compose;
mod custom;
mod document;
mod merge;
mod own;
mod parse;
mod problem_type;
mod scope;
mod solution;
mod speeds;
#[cfg(test)]
mod tests;
mod tuning;
mod variant;

pub use self::custom::{Assertion, CustomKernel};
pub use self::document::Document;
pub use self::merge::{Contribution, MergeOptions};
pub use self::own::{MainLoop, OwnParameters};
pub use self::parse::{Logic, TunedSize};
pub use self::scope::Scope;
pub use self::speeds::SpeedTable;
pub use self::tuning::{MatrixTile, Tuning};
pub use self::variant::{Metric, Variant};
