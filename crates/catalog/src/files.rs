//! The data files: the project's own, and the overlays that a maintainer lays over them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The data folders: each file's bytes under its path, such as `manifests/targets.toml`.
pub type Files = BTreeMap<String, Vec<u8>>;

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

/// A data file, as the project or one overlay has it.
pub(crate) struct DataFile<'a> {
    /// The overlay's folder. `None` for the project's own file.
    pub(crate) overlay: Option<&'a Path>,
    /// What messages call it.
    pub(crate) path: String,
    pub(crate) bytes: &'a [u8],
}

/// The files of the project and of its overlays, without the hidden ones.
pub(crate) struct DataFiles<'a>(BTreeMap<&'a str, Vec<DataFile<'a>>>);

impl<'a> DataFiles<'a> {
    pub(crate) fn new(files: &'a Files, overlays: &'a [Overlay]) -> Self {
        let mut folders = vec![(None, files)];
        folders.extend(overlays.iter().map(|overlay| (Some(&*overlay.folder), &overlay.files)));
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (overlay, files) in folders {
            for (name, bytes) in files.iter().filter(|(name, _)| !name.contains("/.")) {
                let file = DataFile { overlay, path: shown_path(overlay, name), bytes };
                by_name.entry(name.as_str()).or_default().push(file);
            }
        }
        Self(by_name)
    }

    /// Every file called `name`: the project's first, and then each overlay's.
    pub(crate) fn all(&self, name: &str) -> &[DataFile<'a>] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// The topmost file called `name`.
    pub(crate) fn top(&self, name: &str) -> Option<&DataFile<'a>> {
        self.all(name).last()
    }

    /// The topmost of each file whose name is `prefix`, a stem and `suffix`, with that stem.
    pub(crate) fn matching(&self, prefix: &str, suffix: &str) -> Vec<(&'a str, &DataFile<'a>)> {
        let found = self.0.iter().filter_map(|(name, files)| {
            Some((name.strip_prefix(prefix)?.strip_suffix(suffix)?, files.last()?))
        });
        found.collect()
    }
}

/// What messages call the file `name` of an overlay, or of the project.
pub(crate) fn shown_path(overlay: Option<&Path>, name: &str) -> String {
    overlay.map_or_else(|| name.to_owned(), |folder| folder.join(name).display().to_string())
}
