//! One of hipBLASLt's folders of kernels.

use std::path::{Path, PathBuf};

use rocsmith_hipblaslt::{MAPPING_FILE, TRACED_VERSION};
use rocsmith_kernel_check::Files;

use super::library_folder::{LibraryFolder, SharedLibraries, SharedLibrary};
use super::root::Root;

/// Where distros and AMD put one in a prefix.
const PLACES: [&str; 3] =
    ["lib*/hipblaslt/library", "lib*/*/hipblaslt/library", "hipblaslt/library"];

/// A folder that `HIPBLASLT_TENSILE_LIBPATH` could name.
#[derive(Clone)]
pub(crate) struct HipblasltFolder {
    /// Its files, which are named and laid out as rocBLAS's are.
    pub folder: LibraryFolder,
    /// The `libhipblaslt` that it belongs to, if it is in its usual place.
    pub host_library: Option<SharedLibrary>,
}

impl HipblasltFolder {
    pub(crate) fn read(root: &Root, path: &Path) -> Self {
        let mut folder = LibraryFolder::read(root, path);
        let mut host_library = None;
        if let Some(libdir) =
            path.ancestors().nth(2).filter(|_| path.ends_with("hipblaslt/library"))
        {
            folder.beside = SharedLibraries::read(root, libdir);
            let names = root.list(libdir);
            host_library = SharedLibrary::all_named(root, libdir, &names, "libhipblaslt").pop();
        }
        Self { folder, host_library }
    }

    /// Those in `prefixes`.
    pub(crate) fn find(root: &Root, prefixes: &[PathBuf]) -> Vec<Self> {
        let mut paths =
            Vec::from_iter(prefixes.iter().flat_map(|prefix| root.glob(prefix, &PLACES)));
        paths.sort();
        paths.dedup();
        let folders = paths.iter().map(|path| Self::read(root, path));
        folders.filter(|found| found.folder.is_library()).collect()
    }

    /// Why it cannot be checked, if it is of a release whose files are not known here.
    pub(crate) fn why_untraced(&self) -> Option<String> {
        let [major, minor] = TRACED_VERSION;
        let is_not = format!("only the files of hipBLASLt {major}.{minor}, in ROCm 7.2, are known");
        let mut listings = self.folder.own_folders.values().chain([&self.folder.files]);
        match &self.host_library {
            Some(library) if library.version.starts_with(&TRACED_VERSION) => None,
            // A wheel's copy has only the major version in its name.
            Some(library) if library.version.len() > 1 => {
                Some(format!("it belongs to {}, and {is_not}", library.name))
            }
            _ if listings.any(|files| files.has(MAPPING_FILE)) => None,
            _ => Some(format!("it has no {MAPPING_FILE}, and {is_not}")),
        }
    }
}
