//! ROCm's shared libraries other than rocBLAS, and the GPUs that they have kernels for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Catalog, TargetId};
use serde::Serialize;

use super::library_folder::{SharedLibrary, map};
use super::root::Root;
use crate::text::one_line;

/// How the names of their files start.
const STARTS: [&str; 6] =
    ["libroc", "libhip", "librccl", "libMIOpen", "libmigraphx", "libggml-hip"];
/// rocBLAS is checked with its library folder. hipRTC's built-ins are for every GPU.
const LEFT_OUT: [&str; 2] = ["librocblas", "libhiprtc"];

/// Where a prefix has shared libraries.
pub(crate) const LIBRARY_PATHS: [&str; 2] = ["lib*", "lib*/*-linux-gnu*"];
/// Where below such a folder ggml has its backends.
const BACKENDS: [&str; 3] = [".", "ggml", "ggml/*"];

/// A library with kernels of its own. One that only calls others, or compiles at run time, has none.
#[derive(Debug, Clone, Serialize)]
pub struct OtherLibrary {
    /// As in `librocsparse.so.1`: what programs ask the loader for.
    pub name: String,
    /// Its file, as messages show it.
    pub path: String,
    /// The target IDs that it has code for.
    pub device_code: BTreeSet<String>,
    /// Why it could not be read, if it could not.
    pub unreadable: Option<String>,
}

impl OtherLibrary {
    /// Those in the resolved `folders`, in their order.
    pub(crate) fn find(root: &Root, folders: &[PathBuf]) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for folder in folders.iter().flat_map(|folder| root.glob(folder, &BACKENDS)) {
            let names = root.list(&folder);
            let stems = BTreeSet::from_iter(names.iter().filter_map(|name| stem_of(name)));
            for stem in stems {
                for file in SharedLibrary::all_named(root, &folder, &names, stem) {
                    let library = Self::read(root, &folder, stem, &file);
                    let has_kernels =
                        !library.device_code.is_empty() || library.unreadable.is_some();
                    if has_kernels && all.iter().all(|known| known.path != library.path) {
                        all.push(library);
                    }
                }
            }
        }
        all
    }

    fn read(root: &Root, folder: &Path, stem: &str, file: &SharedLibrary) -> Self {
        let major = file.version.first().map(|major| format!(".{major}")).unwrap_or_default();
        // A linker script or a 32-bit library can have such a name too.
        let is_64_bit_elf = |bytes: &[u8]| bytes.starts_with(b"\x7fELF\x02");
        let targets = map(&file.path).and_then(|bytes| {
            if is_64_bit_elf(&bytes) { file.targets(&bytes) } else { Ok(BTreeSet::new()) }
        });
        Self {
            name: format!("{stem}.so{major}"),
            path: root.show(&folder.join(&file.name)),
            unreadable: targets.as_ref().err().map(one_line),
            device_code: targets.unwrap_or_default(),
        }
    }

    /// Whether the runtime finds code in it on `gpu`.
    pub fn serves(&self, catalog: &Catalog, gpu: &TargetId) -> bool {
        self.device_code.iter().any(|built| code_target(catalog, built, gpu).is_some())
    }

    /// The name of the component that would build it, which need not have a recipe.
    pub fn component(&self) -> String {
        let name = self.name.trim_start_matches("lib").split(['.', '-']).next();
        name.unwrap_or_default().to_ascii_lowercase()
    }
}

/// The target that the ID `built` names, if the runtime may choose code for it on `gpu`.
pub(crate) fn code_target(catalog: &Catalog, built: &str, gpu: &TargetId) -> Option<TargetId> {
    let agree = |built: Option<bool>, wanted: Option<bool>| {
        built.is_none() || wanted.is_none() || built == wanted
    };
    catalog.targets().parse_one(built).ok().filter(|built| {
        built.processor().gpus().any(|member| member == gpu.processor().name)
            && agree(built.xnack(), gpu.xnack())
            && agree(built.sramecc(), gpu.sramecc())
    })
}

/// What comes before `.so` in the file `name`, if it is one of these libraries.
pub(super) fn stem_of(name: &str) -> Option<&str> {
    let starts_with = |start: &&str| name.starts_with(start);
    let is_other = STARTS.iter().any(starts_with) && !LEFT_OUT.iter().any(starts_with);
    name.split_once(".so").map(|(stem, _)| stem).filter(|_| is_other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rocms_shared_libraries_are_told_from_other_files() {
        for (name, stem) in [
            ("librocsparse.so.1.0", Some("librocsparse")),
            ("libggml-hip.so", Some("libggml-hip")),
            ("librocblas.so.4", None),
            ("librocsparse.a", None),
            ("libz.so.1", None),
        ] {
            assert_eq!(stem_of(name), stem);
        }
    }
}
