//! Folders of a maintainer's own, laid over the project's data.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::catalog::Files;

/// Manifests and patches that add to the project's, or take their place.
#[derive(Debug, Clone)]
pub struct Overlay {
    /// Where its files are. Messages name them by this.
    pub folder: PathBuf,
    /// Each file under its path in the folder, such as `manifests/components/llvm.toml`.
    pub files: Files,
}

impl Overlay {
    /// The files that were read from `folder`.
    pub fn new(folder: impl Into<PathBuf>, files: Files) -> Self {
        Self { folder: folder.into(), files }
    }
}

/// One folder's version of a data file.
pub(crate) struct Layer<'a> {
    /// `None` for the project's own.
    pub(crate) folder: Option<&'a Path>,
    /// What messages call it.
    pub(crate) path: String,
    pub(crate) bytes: &'a [u8],
}

/// Every version of each file that is not hidden, the lowest first.
pub(crate) fn layers<'a>(
    files: &'a Files,
    overlays: &'a [Overlay],
) -> BTreeMap<&'a str, Vec<Layer<'a>>> {
    let mut layers = BTreeMap::<_, Vec<_>>::new();
    let above = overlays.iter().map(|overlay| (Some(overlay.folder.as_path()), &overlay.files));
    for (folder, files) in [(None, files)].into_iter().chain(above) {
        for (name, bytes) in files.iter().filter(|(name, _)| !name.contains("/.")) {
            let layer = Layer { folder, path: shown_path(folder, name), bytes };
            layers.entry(name.as_str()).or_default().push(layer);
        }
    }
    layers
}

pub(crate) fn shown_path(folder: Option<&Path>, name: &str) -> String {
    folder.map_or_else(|| name.to_owned(), |folder| folder.join(name).display().to_string())
}
