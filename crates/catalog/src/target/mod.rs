//! GPUs: processors, generic targets, families and products.

mod file;
mod id;
mod list;
mod occupancy;
mod processor;

pub(crate) use file::TargetsFile;
pub use id::TargetId;
pub use list::Targets;
pub use occupancy::Footprint;
pub use processor::{Device, Matrix, Processor, Product, Simd, Tuning};
