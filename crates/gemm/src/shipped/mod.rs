//! rocsmith's own tuning: the files in `tuning/`, and how a build lays them over AMD's tables.

mod amd;
mod file;
mod grid;
mod overlay;
#[cfg(test)]
mod tests;

pub use self::amd::{
    DeviceKind, chosen_solution, keep_measured, restyled, serving_tables, table_fingerprint,
};
pub use self::file::{ShippedRow, ShippedTable, ShippedTuning};
pub use self::grid::{FEW_BATCHES, Grid};
