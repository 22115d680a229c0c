//! The works that a product is derived from, and their licences.

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Pinned, Store, Tree};

/// What is asked of a tarball that is not unpacked whole.
pub(crate) const USUAL_LICENCE_FILES: [&str; 3] = ["LICENSE", "LICENSE.md", "LICENSE.txt"];
/// How the names of licence files start, in any letter case.
const LICENCE_NAMES: [&str; 5] = ["license", "licence", "copying", "copyright", "notice"];

/// A work whose code or data is in a product.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// What it is called.
    pub name: String,
    /// Its version, if that is known.
    pub version: Option<String>,
    /// An SPDX expression, if one is stated.
    pub license: Option<String>,
    /// Its licence files, by name.
    pub texts: Tree,
    /// Where it is from.
    pub origin: PartOrigin,
}

/// Where a part is from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PartOrigin {
    /// A Debian source package, or a binary package that was built from one.
    Debian {
        /// The source package.
        package: String,
        /// Its Debian version.
        version: String,
        /// What was downloaded.
        files: Vec<Pinned>,
    },
    /// A tarball or a folder that a recipe pins, or files that were read from this machine.
    Files {
        /// Its URL, if it has one.
        url: Option<String>,
        /// Of the tarball, or of the list of the files.
        sha256: String,
    },
    /// A commit.
    Git {
        /// Its repository's URL, if that has one.
        url: Option<String>,
        /// Its hash.
        commit: String,
    },
    /// rocsmith itself.
    Rocsmith,
}

impl Part {
    /// The kernel templates, and what else rocsmith writes into a package.
    pub fn rocsmith(store: &Store) -> Result<Self> {
        let mut texts = Tree::new();
        texts.insert_bytes(store, "LICENSE-MIT", include_bytes!("../LICENSE-MIT"))?;
        texts.insert_bytes(store, "LICENSE-APACHE", include_bytes!("../LICENSE-APACHE"))?;
        Ok(Self {
            name: "rocsmith".into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            license: Some(env!("CARGO_PKG_LICENSE").into()),
            texts,
            origin: PartOrigin::Rocsmith,
        })
    }
}

impl PartOrigin {
    pub(crate) fn of_files(files: &Tree) -> Self {
        Self::Files { url: None, sha256: files.digest().hex() }
    }
}

/// The licence files of `source` that are nearest to its top, by name.
pub(crate) fn licence_files(source: &Tree) -> Result<Tree> {
    let all = Vec::from_iter(source.iter().filter_map(|(path, entry)| {
        let name = path.rsplit('/').next()?;
        (is_licence_file(name) && entry.digest().is_some())
            .then(|| (path.matches('/').count(), name, entry))
    }));
    let top = all.iter().map(|candidate| candidate.0).min();
    let mut texts = Tree::new();
    for (_, name, entry) in all.into_iter().filter(|candidate| Some(candidate.0) == top) {
        texts.insert(
            name,
            entry.digest().copied().map_or(entry.clone(), rocsmith_engine::Entry::file),
        )?;
    }
    Ok(texts)
}

pub(crate) fn is_licence_file(name: &str) -> bool {
    LICENCE_NAMES.iter().any(|start| name.to_ascii_lowercase().starts_with(start))
}
