//! Finds rocBLAS's and hipBLASLt's library folders in whatever a user points at.

mod hipblaslt_folder;
mod kernel_packs;
mod library_folder;
mod other_libraries;
mod root;
mod search_path;

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::tensile::processor_in_name;

pub(crate) use self::hipblaslt_folder::HipblasltFolder;
use self::library_folder::is_library_file;
pub(crate) use self::library_folder::{
    LibraryFolder, Listing, SharedLibraries, SharedLibrary, map,
};
pub use self::other_libraries::OtherLibrary;
pub(crate) use self::other_libraries::{LIBRARY_PATHS, code_target};
use self::root::Node;
pub(crate) use self::root::Root;

/// Where distros and AMD put a library folder in a prefix.
const LIBRARIES: [&str; 7] = [
    "lib*/rocblas/library",
    "lib*/rocblas/*/library",
    "lib*/*/rocblas/library",
    "lib*/*/rocblas/*/library",
    "lib*/rocm/*/lib*/rocblas/library",
    "rocblas/library",
    "library",
];

/// Where a package or a root has its prefixes.
const PREFIXES: [&str; 3] = [".", "usr", "opt/rocm*"];

/// Where they put Clang, and where below such a folder the device libraries are.
const CLANGS: [&str; 6] = [".", "lib*", "lib*/*", "lib*/*/lib*", "lib*/*/*/lib*", "llvm/lib*"];
const BITCODE: [&str; 3] =
    ["amdgcn/bitcode", "clang/*/amdgcn/bitcode", "clang/*/lib/amdgcn/bitcode"];

/// The search of a folder that is no prefix goes this deep, and looks at this many names.
const MAX_DEPTH: usize = 12;
const MAX_NAMES: usize = 2_000_000;
/// The first three are no part of an install. hipSPARSELt's files have the same names as rocBLAS's,
/// but another format.
const NOT_SEARCHED: [&str; 4] = ["proc", "sys", "dev", "hipsparselt"];
const HIPBLASLT: &str = "hipblaslt";

/// A library folder, a prefix or a package, and the libraries in it.
pub struct Install {
    pub(crate) name: String,
    pub(crate) library_folders: Vec<LibraryFolder>,
    pub(crate) hipblaslt_folders: Vec<HipblasltFolder>,
    /// The folders that the search could not look into, each with the reason.
    pub(crate) unread_folders: Vec<(String, String)>,
    root: Root,
    start: PathBuf,
    /// A package's files are in its temporary folder.
    _engine: Option<Engine>,
}

impl Install {
    /// `engine` is asked for only to unpack a package.
    pub fn open(path: &Path, engine: impl FnOnce() -> Result<Engine>) -> Result<Self> {
        let name = path.display().to_string();
        let unusable = |error| {
            Error::bad_input(format!("cannot open {name}"))
                .reason(error)
                .hint("name a library folder, a prefix such as `/usr`, or a package")
        };
        let real = path.canonicalize().map_err(unusable)?;
        if real.is_file() {
            let engine = engine()?;
            let hint = "a package is a .deb, an .rpm, a .conda, a wheel or a tarball; `inspect` \
                        reads single files";
            let explain =
                |error: Error| if error.exit_code() == 2 { error.hint(hint) } else { error };
            let package = engine.open_package(path, is_wanted).map_err(explain)?;
            let install = Self::search(Root::package(package, &name), "".into(), name)?;
            return Ok(Self { _engine: Some(engine), ..install });
        }
        fs::read_dir(&real).map_err(unusable)?;
        Self::search(Root::host(Path::new("/")), real.iter().skip(1).collect(), name)
    }

    fn search(root: Root, start: PathBuf, name: String) -> Result<Self> {
        let mut library_folders = Vec::new();
        let mut hipblaslt_folders = Vec::new();
        let named = LibraryFolder::read(&root, &start);
        if !named.is_library() {
            library_folders = libraries_in_prefix(&root, &start);
            let mut prefixes = root.glob(&start, &PREFIXES);
            if library_folders.is_empty() {
                library_folders = walk(&root, &start, &mut prefixes)?;
            }
            hipblaslt_folders = HipblasltFolder::find(&root, &prefixes);
        } else if is_hipblaslts(&start, &named) {
            hipblaslt_folders.push(HipblasltFolder::read(&root, &start));
        } else {
            library_folders.push(named);
        }
        let unread_folders = root.unread_folders();
        Ok(Self {
            name,
            library_folders,
            hipblaslt_folders,
            unread_folders,
            root,
            start,
            _engine: None,
        })
    }

    /// The processors that its libraries have files for.
    pub fn processors(&self) -> BTreeSet<&str> {
        let hipblaslts = self.hipblaslt_folders.iter().map(|found| &found.folder);
        self.library_folders.iter().chain(hipblaslts).flat_map(LibraryFolder::processors).collect()
    }

    /// The folders that have its shared libraries.
    fn shared_library_folders(&self) -> Vec<PathBuf> {
        let prefixes = self.root.glob(&self.start, &PREFIXES);
        let mut folders = self.root.glob(&self.start, &["."]);
        folders.extend(prefixes.iter().flat_map(|prefix| self.root.glob(prefix, &LIBRARY_PATHS)));
        let packaged =
            folders.iter().flat_map(|folder| self.root.glob(folder, &["rocsmith/*/lib"]));
        let packaged = Vec::from_iter(packaged);
        let beside = self.library_folders.iter().filter_map(|folder| folder.libdir.clone());
        let beside = beside.filter(|libdir| libdir.starts_with(&self.start));
        folders.into_iter().chain(packaged).chain(beside).collect()
    }

    pub(crate) fn other_libraries(&self) -> Vec<OtherLibrary> {
        OtherLibrary::find(&self.root, &self.shared_library_folders())
    }

    /// Whether it has `librocblas`, or a library folder for one.
    pub(crate) fn has_rocblas(&self) -> bool {
        let has = |folder: &PathBuf| !SharedLibraries::read(&self.root, folder).rocblas.is_empty();
        !self.library_folders.is_empty() || self.shared_library_folders().iter().any(has)
    }

    pub(crate) fn device_libraries(&self) -> Vec<String> {
        let prefixes = self.root.glob(&self.start, &PREFIXES);
        let found = prefixes.iter().flat_map(|prefix| device_libraries(&self.root, prefix));
        found.map(|folder| self.root.show(&folder)).collect()
    }

    pub(crate) fn holds_no_library(&self) -> Error {
        let mut error = Error::failed(format!("{} holds no library", self.name))
            .reason("it has no TensileLibrary_lazy_<gfx>.dat, nor any other entry file")
            .hint("name a library folder or its prefix, such as `dist/gfx1100`");
        if let Some(((folder, reason), others)) = self.unread_folders.split_first() {
            error = error.reason(format!("{folder} was not searched: {reason}"));
            if !others.is_empty() {
                error = error.reason(format!("nor were {} other folders", others.len()));
            }
        }
        error
    }
}

fn is_hipblaslts(path: &Path, folder: &LibraryFolder) -> bool {
    path.ancestors().take(3).any(|above| above.ends_with("hipblaslt/library"))
        || folder.files.0.keys().any(|name| rocsmith_hipblaslt::is_own_file(name))
}

fn is_wanted(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let starts = ["TensileLibrary", "Kernels.so", "librocblas", "libamdhip64"];
    // A file that is named after a GPU hides that GPU's library from rocBLAS.
    let is_gpus_name = processor_in_name(name) == Some(name);
    let is_of_rocblas = starts.iter().any(|start| name.starts_with(start)) || is_gpus_name;
    let is_other = [".bc", ".kpack"].iter().any(|end| name.ends_with(end))
        || rocsmith_hipblaslt::is_own_file(name)
        || other_libraries::stem_of(name).is_some();
    (is_of_rocblas || is_other) && !path.split('/').any(|part| NOT_SEARCHED.contains(&part))
}

pub(crate) fn libraries_in_prefix(root: &Root, prefix: &Path) -> Vec<LibraryFolder> {
    let folders = root.glob(prefix, &LIBRARIES);
    folders
        .iter()
        .map(|folder| LibraryFolder::installed(root, folder))
        .filter(LibraryFolder::is_library)
        .collect()
}

/// The folders of a prefix that have the device libraries' bitcode.
pub(crate) fn device_libraries(root: &Root, prefix: &Path) -> Vec<PathBuf> {
    let mut found = Vec::from_iter(
        root.glob(prefix, &CLANGS).iter().flat_map(|clang| root.glob(clang, &BITCODE)),
    );
    found.retain(|folder| root.file(&folder.join("ocml.bc")).is_some());
    found.sort();
    found.dedup();
    found
}

/// Every folder of rocBLAS below `start`. Each folder that has a `hipblaslt` is added to `prefixes`.
/// Links to folders are not followed. This goes through `root` and not `walkdir`, because a package's
/// folders exist only in memory.
fn walk(root: &Root, start: &Path, prefixes: &mut Vec<PathBuf>) -> Result<Vec<LibraryFolder>> {
    let mut waiting = VecDeque::from([(start.to_owned(), 0)]);
    let mut found = Vec::new();
    let mut seen = 0;
    while let Some((folder, depth)) = waiting.pop_front() {
        let names = root.list(&folder);
        seen += names.len();
        if seen > MAX_NAMES {
            return Err(Error::bad_input(format!("{} is too large to search", root.show(start)))
                .reason(format!("it has more than the limit of {MAX_NAMES} files"))
                .hint("name the prefix or the library folder in it"));
        }
        if names.iter().any(|name| is_library_file(name) || name.starts_with("gfx")) {
            let candidate = LibraryFolder::installed(root, &folder);
            if candidate.is_library() && !is_hipblaslts(&folder, &candidate) {
                found.push(candidate);
                continue;
            }
        }
        for name in &names {
            let path = folder.join(name);
            let is_searched = !name.starts_with('.') && !NOT_SEARCHED.contains(&name.as_str());
            if !is_searched || root.node(&path) != Some(Node::Folder) {
                continue;
            }
            if name == HIPBLASLT {
                prefixes.push(folder.clone());
            } else if depth < MAX_DEPTH {
                waiting.push_back((path, depth + 1));
            } else {
                root.pass_over(&path, format!("it is over {MAX_DEPTH} levels deep"));
            }
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use rocsmith_formats::tensile::Loader;
    use tempfile::TempDir;

    use super::*;

    const ENTRY: &str = "TensileLibrary_lazy_gfx1100.dat";

    /// A folder with these empty files.
    fn tree(files: &[&str]) -> TempDir {
        let top = tempfile::tempdir().unwrap();
        for file in files {
            let path = top.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        top
    }

    fn open(top: &TempDir) -> Install {
        Install::search(Root::host(top.path()), PathBuf::new(), "top".into()).unwrap()
    }

    #[test]
    fn a_library_is_found_wherever_distros_put_it() {
        for path in
            [".", "lib64/rocblas/library", "lib/x86_64-linux-gnu/rocblas/4.4.1/library", "a/b/c"]
        {
            let top = tree(&[&format!("{path}/{ENTRY}")]);
            assert_eq!(open(&top).processors(), ["gfx1100"].into(), "{path}");
        }
    }

    #[test]
    fn hipblaslts_folder_is_told_from_rocblass_and_hidden_ones_are_not_searched() {
        for folder in ["lib/hipblaslt/library", "a/b/lib/hipblaslt/library/gfx1100"] {
            let install = open(&tree(&[&format!("{folder}/{ENTRY}"), &format!(".old/{ENTRY}")]));
            assert_eq!((install.library_folders.len(), install.hipblaslt_folders.len()), (0, 1));
        }
        let copied = open(&tree(&[ENTRY, rocsmith_hipblaslt::MAPPING_FILE]));
        assert_eq!((copied.library_folders.len(), copied.hipblaslt_folders.len()), (0, 1));
    }

    #[test]
    fn a_newer_rocblas_prefers_the_folder_for_the_gpus_setting_of_xnack() {
        let entry = "lib/rocblas/library/gfx90a-xnack-/TensileLibrary_lazy_gfx90a.dat";
        for (rocblas, is_served) in
            [("lib/librocblas.so.5.7", true), ("lib/librocblas.so.5.2", false)]
        {
            let folder = open(&tree(&[entry, rocblas])).library_folders.remove(0);
            assert_eq!(folder.with_xnack("gfx90a", Some(false)).serves("gfx90a"), is_served);
            assert!(!folder.with_xnack("gfx90a", Some(true)).serves("gfx90a"));
        }
    }

    #[test]
    fn a_folder_below_the_depth_limit_is_recorded_as_unread() {
        let deepest = tree(&[&format!("{}{ENTRY}", "a/".repeat(MAX_DEPTH))]);
        assert_eq!(open(&deepest).library_folders.len(), 1);
        let too_deep = tree(&[&format!("{}{ENTRY}", "a/".repeat(MAX_DEPTH + 1))]);
        assert_eq!(open(&too_deep).unread_folders[0].1, "it is over 12 levels deep");
    }

    #[test]
    fn a_file_with_the_gpus_name_hides_its_library() {
        assert!(open(&tree(&[ENTRY])).library_folders[0].serves("gfx1100"));
        assert!(!open(&tree(&[ENTRY, "gfx1100"])).library_folders[0].serves("gfx1100"));
    }

    #[test]
    fn links_are_resolved_inside_the_root_and_a_loop_ends() {
        let top = tree(&["real/file"]);
        for (link, target) in [("absolute", "/real"), ("up", "../../real"), ("loop", "loop")] {
            symlink(target, top.path().join(link)).unwrap();
        }
        let root = Root::host(top.path());
        for path in ["absolute/file", "up/file"] {
            assert_eq!(root.file(path.as_ref()), Some(top.path().join("real/file")));
        }
        assert!(root.resolve("loop".as_ref()).is_none());
        assert_eq!(root.glob("".as_ref(), &["*"]), [PathBuf::from("real")]);
    }

    #[test]
    fn shared_libraries_are_sorted_by_number_without_debug_files() {
        let top = tree(&[
            "librocblas.so.10.0",
            "librocblas.so.4.4",
            "librocblas.so.4.4.debug",
            "librocblas2.so.1",
        ]);
        let found = SharedLibraries::read(&Root::host(top.path()), "".as_ref()).rocblas;
        assert_eq!(
            Vec::from_iter(found.into_iter().map(|library| library.version)),
            [[4, 4], [10, 0]]
        );
    }

    #[test]
    fn which_folder_comes_first_depends_on_the_release() {
        let top = tree(&[&format!("lib/rocblas/library/{ENTRY}"), "lib/library/other"]);
        let search_path = open(&top).library_folders.remove(0).search_path.unwrap();
        assert_eq!(search_path.why_ignored(Loader::V5_5, None), None);
        assert!(
            search_path.why_ignored(Loader::V6_4, None).unwrap().ends_with("lib/library first")
        );
    }

    #[test]
    fn only_the_files_that_are_checked_are_unpacked() {
        for path in ["usr/lib/librocblas.so.4", "library/gfx1100", "bitcode/ocml.bc", ENTRY] {
            assert!(is_wanted(path), "{path}");
        }
        for path in ["usr/bin/rocblas-test", "hipsparselt/library/TensileLibrary.dat"] {
            assert!(!is_wanted(path), "{path}");
        }
    }
}
