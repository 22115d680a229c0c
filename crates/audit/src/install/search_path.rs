//! The folders in which a `librocblas` looks for its library when `ROCBLAS_TENSILE_LIBPATH` is unset.
//!
//! It takes the first that exists, even an empty one, so a sound library may never be loaded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rocsmith_formats::tensile::Loader;

use super::root::Root;

/// Upstream's order, relative to the folder that `librocblas` is in, each with the first release
/// that looks there.
const UPSTREAM: [(&str, Loader); 4] = [
    ("../../Tensile/library", Loader::V5_5),
    ("library", Loader::V6_4),
    ("../rocblas/library", Loader::V6_4),
    ("rocblas/library", Loader::V5_5),
];

/// Which of those folders exist around one library folder.
#[derive(Clone)]
pub(crate) struct SearchPath {
    /// That library folder, resolved.
    own: PathBuf,
    /// By their paths from the folder of `librocblas`: each resolved, and as messages show it.
    existing: BTreeMap<String, (PathBuf, String)>,
}

impl SearchPath {
    /// `own` is a library folder below `libdir`, the folder of `librocblas`.
    pub(super) fn read(root: &Root, libdir: &Path, own: &Path) -> Self {
        let versions = root.list(&libdir.join("rocblas"));
        let versioned = versions.iter().map(|version| format!("rocblas/{version}/library"));
        let mut existing = BTreeMap::new();
        for path in versioned.chain(UPSTREAM.map(|(path, _)| path.to_owned())) {
            if let Some((resolved, _)) = root.resolve(&libdir.join(&path)) {
                let shown = root.show(&resolved);
                existing.insert(path, (resolved, shown));
            }
        }
        Self { own: own.to_owned(), existing }
    }

    /// Why a `librocblas` never loads this library folder, if it does not. Debian's is patched to
    /// look first in a `versioned` folder, such as `rocblas/4.4.1/library`.
    pub(crate) fn why_ignored(&self, loader: Loader, versioned: Option<&str>) -> Option<String> {
        let upstream = UPSTREAM.iter().filter(|(_, since)| loader >= *since);
        let mut order = versioned.into_iter().chain(upstream.map(|(path, _)| *path));
        match order.find_map(|path| self.existing.get(path)) {
            Some((first, _)) if *first == self.own => None,
            Some((_, shown)) => Some(format!("it finds {shown} first")),
            None => Some(format!("it looks for {}", versioned.unwrap_or("rocblas/library"))),
        }
    }
}
