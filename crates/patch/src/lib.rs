//! Reads, checks, applies and refreshes unified diffs, and takes diffs and files from git commits.
//!
//! Context always has to match exactly. Patches and sources stay bytes, as they need not be UTF-8.

mod apply;
mod git;
mod hunk;
mod names;
mod read;
mod refresh;
mod report;
mod series;
#[cfg(test)]
mod tests;
mod working_copy;
mod write;

pub use self::apply::apply;
pub use self::git::{Commit, commit_diff, commit_tree};
pub use self::read::PatchFile;
pub use self::refresh::{MergeConflict, RefreshStatus, Refreshed};
pub use self::report::{Finding, PatchReport, PatchStatus};
pub use self::series::Series;
pub use self::working_copy::SourceFiles;
