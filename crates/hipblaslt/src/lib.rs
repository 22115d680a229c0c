//! hipBLASLt's folder of kernels. It has the file names of rocBLAS's, but comes from a fork of
//! Tensile with other tables and another calling convention.
//!
//! All of this is as in hipBLASLt 1.2, of ROCm 7.2. The tests hold it to Debian's build.

mod check;
mod launch;
mod library;
mod numbers;
mod plan;
mod slim;
mod smoke;
mod tables;

pub use library::{
    EXTENSIONS_FILE, Library, MAPPING_FILE, TRACED_VERSION, is_for_gpu, is_own_file,
};
pub use plan::{LibraryPlan, PRELUDE, can_plan};
pub use slim::Workload;
pub use smoke::Outcome;
pub use tables::Table;
