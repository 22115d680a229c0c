//! Turns AMD's logic files into a GEMM library that rocBLAS loads.
//!
//! [`read_logic`] parses the files, [`LibraryPlan::new`] decides the kernels and tables without any I/O,
//! and [`Compiler::build`] compiles the former and writes the latter.

mod basis;
mod cdna3;
mod choice;
mod compile;
mod custom;
mod helper;
mod kernel;
mod logic;
mod parameters;
mod plan;
mod shard;
mod shipped;
mod solution;
mod tables;
#[cfg(test)]
mod tests;
mod tier;
mod units;
mod user;

pub use basis::{Assessment, Basis, assess, fingerprint};
pub use cdna3::add_cdna3_fallbacks;
pub use compile::{Built, Compiler};
pub use custom::CustomSource;
pub use kernel::definition::{DESIGNED_MARK, Definition};
pub use kernel::{Design, Needs, Tiling};
pub use logic::{LogicFile, Source, read_logic};
pub use parameters::Parameters;
pub use plan::{Coverage, LibraryPlan, Origin};
pub use shipped::{
    DeviceKind, FEW_BATCHES, Grid, ShippedRow, ShippedTable, ShippedTuning, chosen_solution,
    keep_measured, restyled, serving_tables, table_fingerprint,
};
pub use user::{is_yaml, read_users_logic};
