//! Reads, checks, applies and refreshes unified diffs. Context always has to match exactly.

mod check;
mod commit;
mod hunk;
mod names;
mod read;
mod refresh;
mod series;
mod work;
mod write;

use rocsmith_diagnostic::{Error, Result};

pub use self::check::{Finding, PatchReport, PatchStatus};
pub use self::refresh::{MergeConflict, RefreshStatus, Refreshed};
pub use self::series::Series;
pub use self::work::SourceFiles;
use self::work::Work;
use crate::{Entry, Store, Tree};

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

impl Tree {
    /// The tree with a patch applied, as by `patch -p1 --fuzz=0`. `name` is for messages.
    ///
    /// The patch may be in quilt's or git's style, below a DEP-3 or mail header. The error's
    /// headline ends in `is stale`, `is already applied` or `changes a file that is gone`.
    pub fn patched(&self, store: &Store, name: &str, patch: &[u8]) -> Result<Tree> {
        self.with_patches(store, &[PatchFile::new(name, patch)])
    }

    /// The tree with `patches` applied in order. It fails as [`Tree::patched`] does.
    pub fn with_patches(&self, store: &Store, patches: &[PatchFile]) -> Result<Tree> {
        let (work, reports) = check::run(Work::new(SourceFiles::Tree(store, self)), patches)?;
        if let Some(error) = reports.iter().find_map(refusal) {
            return Err(error);
        }
        let mut tree = self.clone();
        work.changes().for_each(|(path, _)| drop(tree.remove(path)));
        for (path, file) in work.changes().filter_map(|(path, file)| Some((path, file?))) {
            let digest = store.put(&file.bytes)?;
            tree.insert(path, Entry::File { digest, executable: file.executable })?;
        }
        Ok(tree)
    }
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
