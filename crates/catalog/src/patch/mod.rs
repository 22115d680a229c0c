//! The project's patches, and what their headers say that they change.

pub(crate) mod file;
mod header;

use semver::Version;
use serde::Serialize;

use crate::citation::Citation;
use crate::component::Requirement;
use crate::version::Range;

/// One file `patches/COMPONENT/NAME.patch`.
#[derive(Debug, Clone)]
pub struct Patch {
    /// `COMPONENT/NAME`.
    pub id: String,
    /// The component that it changes.
    pub component: String,
    /// What it does, in one line.
    pub subject: String,
    /// Why it is needed.
    pub description: String,
    /// Its origin, and how well its effect is known.
    pub citation: Citation,
    /// The IDs of the patches that must be applied before it.
    pub prerequisites: Vec<String>,
    /// The diff without its header, to apply with `-p1` in the component's source folder.
    /// It is empty if the file only names a `backport`.
    pub diff: Vec<u8>,
    /// The text before the diff.
    pub header: String,
    /// Where else its change is, if the header says.
    pub backport: Option<Backport>,
    pub(crate) versions: Range,
    pub(crate) provides: Vec<String>,
    pub(crate) removes: Vec<String>,
    pub(crate) requires: Vec<Requirement>,
    /// Pairs of component and capability.
    pub(crate) no_longer_requires: Vec<(String, String)>,
    /// Another component, and the versions of it that the patched one works with.
    pub(crate) works_with: Option<(String, Range)>,
    /// Its header is plain DEP-3. That gives no condition, so it is in every set.
    pub(crate) is_unconditional: bool,
}

/// Where upstream or a distro has a patch's change. With a commit, the patch needs no diff of its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Backport {
    /// The git repository: a URL or an absolute path. It is there whenever `commit` is.
    pub repository: Option<String>,
    /// The commit's full hash.
    pub commit: Option<String>,
    /// The component's folder in the repository; empty for its top.
    pub folder: String,
    /// The pull request, as a number or a URL. It names the change, and cannot be fetched.
    pub pull_request: Option<String>,
    /// Where a distro keeps the diff. It is not fetched either.
    pub published_at: Option<String>,
}

impl Backport {
    /// Where to look for a change that cannot be fetched, in words.
    pub fn reference(&self) -> Option<String> {
        let request = self.pull_request.as_ref().map(|request| format!("pull request {request}"));
        request.or(self.published_at.clone())
    }
}

impl Patch {
    /// Whether it has a diff, or a commit to take one from.
    pub fn can_be_applied(&self) -> bool {
        !self.diff.is_empty() || self.backport.as_ref().is_some_and(|it| it.commit.is_some())
    }

    /// Whether it only records that a distro has a patch. There is then nothing of ours to check.
    pub fn is_record(&self) -> bool {
        !self.can_be_applied() && self.backport.as_ref().is_some_and(|it| it.published_at.is_some())
    }

    /// Where to look for its diff, if it cannot be applied.
    pub fn elsewhere(&self) -> Option<String> {
        self.backport.as_ref().filter(|_| !self.can_be_applied())?.reference()
    }

    /// Whether it is for this version of its component.
    pub fn is_for(&self, version: &Version) -> bool {
        self.versions.contains(version)
    }

    /// Whether it does away with the need for a capability of the component `from`.
    pub fn lifts(&self, from: &str, capability: &str) -> bool {
        self.no_longer_requires
            .iter()
            .any(|(component, name)| component == from && name == capability)
    }

    /// The range of versions that it is for, as a manifest writes one.
    pub fn version_range(&self) -> String {
        self.versions.to_string()
    }
}
