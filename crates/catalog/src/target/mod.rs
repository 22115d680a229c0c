//! GPUs: processors, generic targets, families and products.

mod file;
mod id;
mod list;
mod names;
mod occupancy;
mod processor;

pub(crate) use file::TargetsFile;
pub use id::TargetId;
pub use list::Targets;
pub(crate) use names::product_key;
pub use occupancy::Footprint;
pub use processor::{Matrix, Processor, Product, Simd, SimulatedDevice, Tuning};
