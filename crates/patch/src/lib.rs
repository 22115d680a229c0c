//! Reads, checks, applies and refreshes unified diffs. Context always has to match exactly.

mod check;
mod git;
mod hunk;
mod names;
mod read;
mod refresh;
mod series;
#[cfg(test)]
mod tests;
mod work;
mod write;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Entry, Store, Tree};

pub use self::check::{Finding, PatchReport, PatchStatus};
pub use self::git::{Commit, commit_diff, commit_tree};
pub use self::refresh::{MergeConflict, RefreshStatus, Refreshed};
pub use self::series::Series;
pub use self::work::SourceFiles;
use self::work::Work;

/// A patch in quilt's or git's style, below a DEP-3 or mail header, and how to apply it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PatchFile {
    /// What reports and messages call it.
    pub name: String,
    /// The whole file.
    pub bytes: Vec<u8>,
    /// How many leading folders its file names have, as in `patch -pN`.
    pub strip: usize,
    /// Whether it is applied in reverse, as by `patch -R`.
    pub reverse: bool,
}

impl PatchFile {
    /// A patch that is applied as by `patch -p1`.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), strip: 1, reverse: false }
    }

    /// Every file that it reads or writes, sorted.
    pub fn paths(&self) -> Result<Vec<String>> {
        Ok(self.parse()?.paths().into_iter().map(str::to_owned).collect())
    }

    /// The first line of its `Description` or `Subject`, without `[PATCH n/m]`.
    pub fn subject(&self) -> Result<String> {
        Ok(self.parse()?.subject())
    }
}

/// `source` with `patches` applied in order, as by `patch --fuzz=0`.
pub fn apply(store: &Store, source: &Tree, patches: &[PatchFile]) -> Result<Tree> {
    let (work, reports) = check::run(Work::new(SourceFiles::Tree(store, source)), patches)?;
    if let Some(error) = reports.iter().find_map(refusal) {
        return Err(error);
    }
    let mut tree = source.clone();
    // All go first, since a file may take the place of a folder.
    for (path, _) in work.changes() {
        tree.remove(path);
    }
    for (path, file) in work.changes() {
        let Some(file) = file else { continue };
        let digest = store.put(&file.bytes)?;
        tree.insert(path, Entry::File { digest, executable: file.executable })?;
    }
    Ok(tree)
}

fn refusal(report: &PatchReport) -> Option<Error> {
    const REFRESH: &str = "rebase it with `patch refresh`, or stop applying it";
    let (verdict, hint) = match report.status {
        PatchStatus::Applies | PatchStatus::Offset => return None,
        PatchStatus::Upstream => (
            "is already applied",
            "this version of the source has the change: stop applying the patch to it",
        ),
        PatchStatus::Stale => ("is stale", REFRESH),
        PatchStatus::Gone => ("changes a file that is gone", REFRESH),
    };
    let error = Error::failed(format!("the patch {} {verdict}", report.name)).hint(hint);
    Some(report.findings.iter().fold(error, Error::reason))
}
