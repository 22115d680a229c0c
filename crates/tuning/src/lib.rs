//! Tuning: [`Tune`] searches the templates' parameters, and [`Retune`] ranks the solutions of logic
//! files again. [`Summary`] and [`Choice`] explain such files, and [`merge`] joins them.

mod choice;
mod log;
mod merge;
mod output;
mod retune;
#[cfg(test)]
mod sample;
mod search;
mod size;
mod summary;
mod tune;

pub use choice::{Choice, Chosen};
pub use log::{CallCounts, Log, Workload};
pub use merge::{Merged, merge};
pub use retune::{Candidate, Ranking, Retune, Retuned};
pub use search::Workbench;
pub use size::{Conditions, Size};
pub use summary::{KernelUse, Summary};
pub use tune::{Tune, Tuned, TunedRow, installed_tiles};
