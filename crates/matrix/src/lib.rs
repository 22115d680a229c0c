//! Runs a matrix of builds, and writes its results. `docs/matrix.md` describes the file.

mod results;
mod run;
mod shard;

pub use results::Results;
pub use run::Matrix;
pub use shard::Shard;
