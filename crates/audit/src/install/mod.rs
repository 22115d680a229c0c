//! Finds rocBLAS's library folders in whatever a user points at.

mod root;
mod search_path;
mod shelf;

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::tensile::processor_in_name;

use self::root::Node;
pub(crate) use self::root::Root;
pub(crate) use self::search_path::SearchPath;
use self::shelf::is_library_file;
pub(crate) use self::shelf::{Beside, Listing, SharedLibrary, Shelf, map};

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

/// Where they put Clang, and where below such a folder the device libraries are.
const CLANGS: [&str; 6] = [".", "lib*", "lib*/*", "lib*/*/lib*", "lib*/*/*/lib*", "llvm/lib*"];
const BITCODE: [&str; 3] =
    ["amdgcn/bitcode", "clang/*/amdgcn/bitcode", "clang/*/lib/amdgcn/bitcode"];

/// The search of a folder that is no prefix goes this deep, and looks at this many names.
const MAX_DEPTH: usize = 12;
const MAX_NAMES: usize = 2_000_000;
/// The first are no part of an install. The rest have files of the same names, in another format.
const NOT_SEARCHED: [&str; 5] = ["proc", "sys", "dev", "hipblaslt", "hipsparselt"];

/// A library folder, a prefix or a package, and the libraries in it.
pub struct Install {
    pub(crate) name: String,
    pub(crate) shelves: Vec<Shelf>,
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
            let this = Self::search(Root::package(package, &name), "".into(), name)?;
            return Ok(Self { _engine: Some(engine), ..this });
        }
        fs::read_dir(&real).map_err(unusable)?;
        Self::search(Root::host(Path::new("/")), real.iter().skip(1).collect(), name)
    }

    fn search(root: Root, start: PathBuf, name: String) -> Result<Self> {
        let mut shelves =
            Vec::from_iter(Some(Shelf::read(&root, &start)).filter(Shelf::is_library));
        if shelves.is_empty() {
            shelves = libraries_in_prefix(&root, &start);
        }
        if shelves.is_empty() {
            shelves = walk(&root, &start)?;
        }
        let unread_folders = root.unread_folders();
        Ok(Self { name, shelves, unread_folders, root, start, _engine: None })
    }

    /// The processors that its libraries have files for.
    pub fn processors(&self) -> BTreeSet<&str> {
        self.shelves.iter().flat_map(Shelf::processors).collect()
    }

    pub(crate) fn device_libraries(&self) -> Vec<String> {
        let prefixes = self.root.glob(&self.start, &[".", "usr", "opt/rocm*"]);
        let found = prefixes.iter().flat_map(|prefix| device_libraries(&self.root, prefix));
        found.map(|folder| self.root.show(&folder)).collect()
    }

    pub(crate) fn holds_no_library(&self) -> Error {
        let mut error = Error::failed(format!("{} holds no library", self.name))
            .reason("it has no TensileLibrary_lazy_<gfx>.dat, nor any other entry file")
            .hint("name a library folder or its prefix, such as `dist/gfx1100`");
        for (folder, reason) in &self.unread_folders {
            error = error.reason(format!("{folder} was not searched: {reason}"));
        }
        error
    }
}

fn is_wanted(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let starts = ["TensileLibrary", "Kernels.so", "librocblas", "libamdhip64"];
    // A file that is named after a GPU hides that GPU's library from rocBLAS.
    let is_gpus_name = processor_in_name(name) == Some(name);
    (is_gpus_name || starts.iter().any(|start| name.starts_with(start)) || name.ends_with(".bc"))
        && !path.split('/').any(|part| NOT_SEARCHED.contains(&part))
}

pub(crate) fn libraries_in_prefix(root: &Root, prefix: &Path) -> Vec<Shelf> {
    let folders = root.glob(prefix, &LIBRARIES);
    folders.iter().map(|folder| Shelf::installed(root, folder)).filter(Shelf::is_library).collect()
}

/// The folders of a prefix that have the device libraries' bitcode.
pub(crate) fn device_libraries(root: &Root, prefix: &Path) -> Vec<PathBuf> {
    let mut found =
        Vec::from_iter(root.glob(prefix, &CLANGS).iter().flat_map(|it| root.glob(it, &BITCODE)));
    found.retain(|folder| root.file(&folder.join("ocml.bc")).is_some());
    found.sort();
    found.dedup();
    found
}

/// Every library folder below `start`. Links to folders are not followed.
fn walk(root: &Root, start: &Path) -> Result<Vec<Shelf>> {
    let (mut waiting, mut found) = (VecDeque::from([(start.to_owned(), 0)]), Vec::new());
    let mut seen = 0;
    while let Some((folder, depth)) = waiting.pop_front() {
        let names = root.list(&folder);
        seen += names.len();
        if seen > MAX_NAMES {
            return Err(Error::bad_input(format!("{} is too large to search", root.show(start)))
                .reason(format!("it has more than the limit of {MAX_NAMES} files"))
                .hint("name the prefix or the library folder in it"));
        }
        let is_clue = |name: &String| is_library_file(name) || name.starts_with("gfx");
        let shelf = names.iter().any(is_clue).then(|| Shelf::installed(root, &folder));
        if let Some(shelf) = shelf.filter(Shelf::is_library) {
            found.push(shelf);
            continue;
        }
        for name in &names {
            let path = folder.join(name);
            let is_searched = !name.starts_with('.') && !NOT_SEARCHED.contains(&name.as_str());
            if !is_searched || root.node(&path) != Some(Node::Folder) {
                continue;
            }
            if depth < MAX_DEPTH {
                waiting.push_back((path, depth + 1));
            } else {
                root.pass_over(&path, format!("it is over {MAX_DEPTH} levels deep"));
            }
        }
    }
    Ok(found)
}
