//! The ROCm installs of a machine.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Environment, Problem};
use crate::install::{Beside, Root, Shelf, device_libraries, libraries_in_prefix};

/// In the order in which a program's build usually looks.
const PREFIXES: [&str; 4] = ["opt/rocm", "usr/local", "usr", "opt/rocm-*"];

#[derive(Serialize)]
pub(super) struct Found {
    pub prefix: String,
    /// The file of its HIP runtime.
    pub runtime: Option<String>,
    pub libraries: Vec<String>,
    pub device_libraries: Vec<String>,
    #[serde(skip)]
    pub shelves: Vec<Shelf>,
}

/// The one that programs use comes first.
pub(super) fn find(
    root: &Root,
    environment: &Environment,
    problems: &mut Vec<Problem>,
) -> Vec<Found> {
    let mut found = Vec::<Found>::new();
    if let Some(path) = &environment.rocm_path {
        found.extend(root.folder(path).and_then(|prefix| read(root, &prefix)));
        if found.is_empty() {
            let message = format!("ROCM_PATH is {}, which has no ROCm", path.display());
            problems.push(Problem::fault("bad-rocm-path", message, "unset ROCM_PATH"));
        }
    }
    for install in root.glob(Path::new(""), &PREFIXES).iter().filter_map(|it| read(root, it)) {
        if found.iter().all(|known| known.prefix != install.prefix) {
            found.push(install);
        }
    }
    // Some other part of ROCm may be all that an earlier prefix has.
    found.sort_by_key(|install| install.shelves.is_empty());
    found
}

fn read(root: &Root, prefix: &Path) -> Option<Found> {
    let folders = root.glob(prefix, &["lib*", "lib*/*-linux-gnu*"]);
    let runtime = folders.iter().find_map(|folder| Beside::read(root, folder).hip.pop());
    let shelves = libraries_in_prefix(root, prefix);
    let bitcode: Vec<PathBuf> = device_libraries(root, prefix);
    (runtime.is_some() || !shelves.is_empty() || !bitcode.is_empty()).then(|| Found {
        prefix: root.show(prefix),
        runtime: runtime.map(|it| it.name),
        libraries: shelves.iter().map(|shelf| shelf.name.clone()).collect(),
        device_libraries: bitcode.iter().map(|folder| root.show(folder)).collect(),
        shelves,
    })
}

/// The library folders that rocBLAS loads from: those of `install`, or the one in their place.
pub(super) fn shelves_in_use(
    root: &Root,
    environment: &Environment,
    install: Option<&Found>,
    problems: &mut Vec<Problem>,
) -> Vec<Shelf> {
    let own = install.map(|it| it.shelves.clone()).unwrap_or_default();
    let Some(path) = &environment.library_path else { return own };
    match root.folder(path).map(|folder| Shelf::read(root, &folder)).filter(Shelf::is_library) {
        Some(shelf) => {
            let beside = own.first().map_or(shelf.beside.clone(), |it| it.beside.clone());
            vec![Shelf { beside, major: None, needs_variable: true, ..shelf }]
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

/// The command that installs rocBLAS on the distro below `root`.
pub(super) fn install_command(root: &Root) -> &'static str {
    let file =
        ["etc/os-release", "usr/lib/os-release"].iter().find_map(|it| root.file(it.as_ref()));
    let text = file.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    let is = |name: &str| text.lines().any(|line| line.starts_with("ID") && line.contains(name));
    let commands = [
        ("fedora", "sudo dnf install rocblas"),
        ("suse", "sudo zypper install rocblas"),
        ("arch", "sudo pacman -S rocblas"),
        ("gentoo", "sudo emerge sci-libs/rocBLAS"),
    ];
    commands.iter().find(|(name, _)| is(name)).map_or("sudo apt install librocblas-dev", |it| it.1)
}
