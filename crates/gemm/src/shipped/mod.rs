//! rocsmith's own tuning: the files in `tuning/`, and how a build lays them over AMD's tables.

mod file;
mod overlay;
#[cfg(test)]
mod tests;

pub use self::file::{ShippedRow, ShippedTable, ShippedTuning, grid_sizes};
pub use self::overlay::{keep_measured, restyled, serving_tables, table_fingerprint};
