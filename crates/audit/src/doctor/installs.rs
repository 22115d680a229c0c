//! The ROCm installs of a machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rocsmith_build::SYSTEM_STACK;
use rocsmith_hipblaslt::is_own_file;
use serde::Serialize;

use super::environment::Environment;
use super::problem::Problem;
use crate::install::{
    HipblasltFolder, LIBRARY_PATHS, LibraryFolder, OtherLibrary, Root, SharedLibraries,
    device_libraries, libraries_in_prefix,
};

/// In the order in which a program's build usually looks.
const PREFIXES: [&str; 4] = ["opt/rocm", "usr/local", "usr", "opt/rocm-*"];

/// A prefix with some part of ROCm in it.
#[derive(Serialize)]
pub struct RocmInstall {
    /// Its path.
    pub prefix: String,
    /// The file of its HIP runtime.
    pub runtime: Option<String>,
    /// The folders with rocBLAS's library files.
    pub libraries: Vec<String>,
    /// The folders with the device libraries' bitcode.
    pub device_libraries: Vec<String>,
    #[serde(skip)]
    pub(crate) library_folders: Vec<LibraryFolder>,
    #[serde(skip)]
    hipblaslt_folders: Vec<HipblasltFolder>,
    #[serde(skip)]
    shared_library_folders: Vec<PathBuf>,
}

/// The one that programs use comes first.
pub(super) fn find(
    root: &Root,
    environment: &Environment,
    problems: &mut Vec<Problem>,
) -> Vec<RocmInstall> {
    let mut prefixes = Vec::new();
    for folder in preferred_folders(root, environment) {
        if !SharedLibraries::read(root, &folder).rocblas.is_empty() {
            prefixes.extend(folder.parent().map(Path::to_owned));
        }
    }
    if let Some(path) = &environment.rocm_path {
        let prefix = root.folder(path).filter(|prefix| read(root, prefix).is_some());
        if prefix.is_none() {
            let message = format!("ROCM_PATH is {}, which has no ROCm", path.display());
            problems.push(Problem::fault("bad-rocm-path", message, "unset ROCM_PATH"));
        }
        prefixes.extend(prefix);
    }
    prefixes.extend(root.glob(Path::new(""), &PREFIXES));
    let mut found = Vec::<RocmInstall>::new();
    for install in prefixes.iter().filter_map(|prefix| read(root, prefix)) {
        if found.iter().all(|known| known.prefix != install.prefix) {
            found.push(install);
        }
    }
    // Some other part of ROCm may be all that an earlier prefix has.
    found.sort_by_key(|install| install.library_folders.is_empty());
    found
}

/// The folders in which the loader looks before it does in any install's.
fn preferred_folders(root: &Root, environment: &Environment) -> Vec<PathBuf> {
    let system =
        root.file(SYSTEM_STACK.as_ref()).and_then(|path| std::fs::read_to_string(path).ok());
    let mut folders = environment.loader_path.clone();
    folders.extend(system.iter().flat_map(|text| text.lines()).map(PathBuf::from));
    folders
        .iter()
        .filter(|folder| folder.is_absolute())
        .filter_map(|folder| root.folder(folder))
        .collect()
}

/// Of each of ROCm's other libraries, the copy that programs load.
pub(super) fn other_libraries_in_use(
    root: &Root,
    environment: &Environment,
    installs: &[RocmInstall],
) -> Vec<OtherLibrary> {
    let mut folders = preferred_folders(root, environment);
    folders.extend(installs.iter().flat_map(|install| install.shared_library_folders.clone()));
    folders.extend(root.glob(Path::new("usr"), &LIBRARY_PATHS));
    let mut libraries = OtherLibrary::find(root, &folders);
    let mut seen = BTreeSet::new();
    libraries.retain(|library| seen.insert(library.name.clone()));
    libraries
}

fn read(root: &Root, prefix: &Path) -> Option<RocmInstall> {
    let folders = root.glob(prefix, &LIBRARY_PATHS);
    let runtime = folders.iter().find_map(|folder| SharedLibraries::read(root, folder).hip.pop());
    let library_folders = libraries_in_prefix(root, prefix);
    let bitcode: Vec<PathBuf> = device_libraries(root, prefix);
    let hipblaslt_folders = HipblasltFolder::find(root, &[prefix.to_owned()]);
    let has_kernels = !library_folders.is_empty() || !hipblaslt_folders.is_empty();
    (runtime.is_some() || has_kernels || !bitcode.is_empty()).then(|| RocmInstall {
        prefix: root.show(prefix),
        runtime: runtime.map(|library| library.name),
        libraries: library_folders.iter().map(|folder| folder.name.clone()).collect(),
        device_libraries: bitcode.iter().map(|folder| root.show(folder)).collect(),
        library_folders,
        hipblaslt_folders,
        shared_library_folders: folders,
    })
}

/// The library folders that rocBLAS loads from: those of `install`, or the one in their place.
pub(super) fn folders_in_use(
    root: &Root,
    environment: &Environment,
    install: Option<&RocmInstall>,
    problems: &mut Vec<Problem>,
) -> Vec<LibraryFolder> {
    let own = install.map(|install| install.library_folders.clone()).unwrap_or_default();
    let Some(path) = &environment.library_path else { return own };
    match root
        .folder(path)
        .map(|folder| LibraryFolder::read(root, &folder))
        .filter(LibraryFolder::is_library)
    {
        Some(folder) => {
            let beside = own.first().map_or(folder.beside.clone(), |folder| folder.beside.clone());
            vec![LibraryFolder { beside, major: None, needs_variable: true, ..folder }]
        }
        None => {
            let message = format!(
                "ROCBLAS_TENSILE_LIBPATH is {}, which has no library files",
                path.display()
            );
            problems.push(Problem::fault(
                "bad-library-path",
                message,
                "unset ROCBLAS_TENSILE_LIBPATH",
            ));
            own
        }
    }
}

/// The folder that hipBLASLt loads from, if it is installed.
pub(super) fn hipblaslt_in_use(
    root: &Root,
    environment: &Environment,
    installs: &[RocmInstall],
    problems: &mut Vec<Problem>,
) -> Option<HipblasltFolder> {
    let own = installs.iter().flat_map(|install| &install.hipblaslt_folders).next().cloned();
    let Some(path) = &environment.hipblaslt_path else { return own };
    let named = root.folder(path).map(|folder| HipblasltFolder::read(root, &folder));
    let Some(mut named) = named.filter(|found| found.folder.is_library()) else {
        let message =
            format!("HIPBLASLT_TENSILE_LIBPATH is {}, which has no library files", path.display());
        problems.push(Problem::fault(
            "bad-library-path",
            message,
            "unset HIPBLASLT_TENSILE_LIBPATH",
        ));
        return own;
    };
    // The variable names the GPU's files, and hipBLASLt takes the others from its own folder.
    if let Some(own) = own {
        let files = std::mem::take(&mut named.folder.files);
        named.folder.own_folders =
            files.processors().into_iter().map(|gpu| (gpu.to_owned(), files.clone())).collect();
        named.folder.files.0 =
            own.folder.files.0.into_iter().filter(|(name, _)| is_own_file(name)).collect();
        named.host_library = own.host_library;
    }
    Some(named)
}

/// The command that installs rocBLAS on the distro below `root`.
pub(super) fn install_command(root: &Root) -> &'static str {
    let files = ["etc/os-release", "usr/lib/os-release"];
    let file = files.iter().find_map(|path| root.file(path.as_ref()));
    let bytes = file.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    let text = rocsmith_diagnostic::decode_text(&bytes).unwrap_or_default();
    let commands = [
        ("fedora", "sudo dnf install rocblas"),
        ("suse", "sudo zypper install rocblas"),
        ("arch", "sudo pacman -S rocblas"),
        ("gentoo", "sudo emerge sci-libs/rocBLAS"),
    ];
    for (distro, command) in commands {
        if text.lines().any(|line| line.starts_with("ID") && line.contains(distro)) {
            return command;
        }
    }
    "sudo apt install librocblas-dev"
}
