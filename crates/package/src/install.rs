//! Lays out what `build` wrote as a system has it, for a distro's own packaging tools.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use rocsmith_build::{GEMM, Gaps, HIPBLASLT, Published};
use rocsmith_catalog::{Catalog, Host, TargetId};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Engine, Store, Tree};
use rocsmith_formats::tensile::ProblemType;
use serde::Serialize;

use crate::destdir::{self, Placement, Replaced};
use crate::layout::{
    Folders, ON_REQUEST, Placed, default_name, has_rocblas, join, name_for, relative,
};

/// What CMake's packages, rocm-cmake's, rocsmith's and pkg-config call the prefix that they are in.
const PREFIX_VARIABLES: [&str; 4] = ["_IMPORT_PREFIX", "PACKAGE_PREFIX_DIR", "_prefix", "prefix"];

/// What to install, and where. Set the public fields as needed.
#[derive(Debug, Clone, Default)]
pub struct Installation {
    /// The folder that `build` wrote.
    pub from: PathBuf,
    /// Those of its targets to install. Empty for all.
    pub targets: Vec<TargetId>,
    /// The folder that stands for the root.
    pub destdir: PathBuf,
    /// An absolute path.
    pub prefix: PathBuf,
    /// An absolute path, or one below the prefix.
    pub libdir: PathBuf,
    /// The same for the folder that the system's rocBLAS loads, if that is not the usual one.
    pub library_dir: Option<PathBuf>,
    /// Whether each target's components get a prefix of their own.
    pub side_by_side: bool,
}

/// A component that was installed.
#[derive(Debug, Clone, Serialize)]
pub struct Installed {
    /// Its name.
    pub component: String,
    /// The target that it is for.
    pub target: Option<String>,
    /// The folder that it is in, as the system will see it.
    pub folder: String,
    /// Whether it is a GEMM library that is loaded only if a variable names
    /// that folder.
    pub on_request: bool,
    /// That variable.
    pub variable: Option<&'static str>,
    /// Its files and links, likewise.
    pub files: Vec<String>,
}

impl Installation {
    /// Copies the files. Nothing is written unless each component is as it was built, passes
    /// `verify`, and has a place.
    pub fn run(
        &self,
        engine: &Engine,
        catalog: &Catalog,
        verify: impl Fn(&Published) -> Result<()>,
    ) -> Result<(Vec<Installed>, Replaced)> {
        let store = engine.store();
        let prefix = self.below_root("--prefix", &self.prefix)?;
        let builds = self.builds(store, catalog)?;
        let mut all = Tree::new();
        let mut installed = Vec::new();
        let mut placements = Vec::new();
        for (source, components) in &builds {
            let own_rocblas = components.iter().any(|built| has_rocblas(&built.files));
            for built in components {
                verify(built)?;
                let Placed { files, folder, variable } =
                    self.place(store, catalog, built, own_rocblas)?;
                all.merge("", &files).map_err(|error| {
                    let hint =
                        "pass `--side-by-side`, or install one `--target` into each `--destdir`";
                    error.context("these builds cannot be installed together").hint(hint)
                })?;
                let marks = marks(catalog, built, &prefix, &folder)?;
                let home = folder.clone();
                placements.push(Placement { built, source, files: files.clone(), home, marks });
                let files = files.iter().map(|(path, _)| format!("/{path}")).collect();
                let component = built.component.clone();
                let target = built.target.clone();
                installed.push(Installed {
                    component,
                    target,
                    folder: format!("/{folder}"),
                    on_request: variable.is_some(),
                    variable,
                    files,
                });
            }
        }
        Ok((installed, destdir::install(engine, &self.destdir, &prefix, &placements)?))
    }

    /// The real path of each target's folder, and the components in it.
    fn builds(&self, store: &Store, catalog: &Catalog) -> Result<Vec<(PathBuf, Vec<Published>)>> {
        let nothing = |folder: &Path| {
            Error::bad_input(format!("there is no build in {}", folder.display()))
                .hint("run `build` first; `--from` names the folder that its `--out` did")
        };
        let read = |folder: &Path| {
            let components = Published::read(store, catalog, folder)?;
            if components.is_empty() {
                return Ok(None);
            }
            Ok(Some((folder.canonicalize().at("find", folder)?, components)))
        };
        if !self.targets.is_empty() {
            let folders = self.targets.iter().map(|target| self.from.join(target.folder_name()));
            return folders.map(|folder| read(&folder)?.ok_or_else(|| nothing(&folder))).collect();
        }
        if let Some(build) = read(&self.from)? {
            return Ok(vec![build]);
        }
        let entries =
            fs::read_dir(&self.from).map_err(|error| nothing(&self.from).reason(error))?;
        let mut folders = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        folders.sort();
        let builds: Vec<_> =
            folders.iter().filter_map(|folder| read(folder).transpose()).collect::<Result<_>>()?;
        if builds.is_empty() { Err(nothing(&self.from)) } else { Ok(builds) }
    }

    /// The component's main folder, and its files by their paths from the root.
    fn place(
        &self,
        store: &Store,
        catalog: &Catalog,
        built: &Published,
        own_rocblas: bool,
    ) -> Result<Placed> {
        let stack = catalog.stack(Some(&built.stack))?;
        let target =
            built.target.as_deref().map(|text| catalog.targets().parse_one(text)).transpose()?;
        let prefix = self.below_root("--prefix", &self.prefix)?;
        let libdir = self.below_root("--libdir", &self.libdir)?;
        let mut folders = Folders::new(&prefix, &libdir, stack, Host::current()?);
        if let Some(folder) = &self.library_dir {
            folders.library = self.below_root("--library-dir", folder)?;
            folders.served_gpus = None;
        } else if own_rocblas {
            folders.library = join(&libdir, "rocblas/library");
        }

        if let Some(target) = &target {
            let was_installed = marks(catalog, built, &prefix, "")?
                .iter()
                .any(|mark| self.destdir.join(mark).exists());
            folders.own_gpu_folders = self.own_gpu_folders(&folders, target, was_installed);
        }

        let mut variable = None;
        let (home, mut files) = match &target {
            Some(target) if built.component == GEMM && !(own_rocblas && self.side_by_side) => {
                // A rocBLAS that comes with the kernels has no others for them to hide.
                let gaps = match own_rocblas {
                    true => None,
                    false => Gaps::of(store, catalog, stack, target, &built.files)?,
                };
                let placed = folders.kernels(&built.files, target, stack, gaps)?;
                variable = placed.variable;
                (
                    if variable.is_some() { placed.folder } else { folders.library.clone() },
                    placed.files,
                )
            }
            Some(target) if built.component == HIPBLASLT && !self.side_by_side => {
                let has_every_type = built.problem_types == ProblemType::all();
                let placed = folders.hipblaslt_kernels(
                    &built.files,
                    target,
                    stack,
                    built.prebuilt,
                    has_every_type,
                )?;
                variable = placed.variable;
                (placed.folder, placed.files)
            }
            Some(_) if !self.side_by_side => (prefix, spread(store, &built.files, &folders)?),
            _ => {
                let home = folders.private_prefix(&built.component, target.as_ref());
                let mut files = Tree::new();
                files.merge(&home, &built.files)?;
                (home, files)
            }
        };
        let name = name_for(&default_name(&built.component, built.prebuilt), target.as_ref());
        files.merge(&folders.share(&format!("licenses/{name}")), &built.licences)?;
        Ok(Placed { files, folder: home, variable })
    }

    /// The folders for one GPU that have files in `destdir`, and that are not rocsmith's. If the
    /// component for `target` `was_installed`, they are rocsmith's unless it went to an `on-request-` folder.
    fn own_gpu_folders(
        &self,
        folders: &Folders,
        target: &TargetId,
        was_installed: bool,
    ) -> BTreeSet<String> {
        let names_in = |folder: &str| {
            let entries = fs::read_dir(self.destdir.join(folder)).into_iter().flatten().flatten();
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned())
        };
        let on_request = format!("{ON_REQUEST}{}", target.processor().name);
        let mut own = BTreeSet::new();
        for library in [folders.library.clone(), folders.hipblaslt_library()] {
            if was_installed && names_in(&library).all(|name| name != on_request) {
                continue;
            }
            let below = names_in(&library).map(|name| join(&library, &name));
            own.extend(below.filter(|folder| names_in(folder).next().is_some()));
        }
        own
    }

    /// `path` from the root, with no `/` before it. A relative one is in the prefix.
    fn below_root(&self, flag: &str, path: &Path) -> Result<String> {
        let whole = self.prefix.join(path);
        let names = whole.components().skip(1).map(|component| match component {
            Component::Normal(name) => name.to_str(),
            _ => None,
        });
        let names: Option<Vec<_>> = names.collect();
        names.filter(|_| whole.is_absolute()).map(|names| names.join("/")).ok_or_else(|| {
            Error::bad_input(format!("`{flag}` cannot be {}", path.display()))
                .hint("give the prefix as an absolute path, and use no `..`; the staging folder goes in `--destdir`")
        })
    }
}

/// The folders that show that rocsmith has installed `built` before: that of its licence files,
/// and the `home` that a program for the host has to itself.
fn marks(catalog: &Catalog, built: &Published, prefix: &str, home: &str) -> Result<Vec<String>> {
    let target =
        built.target.as_deref().map(|text| catalog.targets().parse_one(text)).transpose()?;
    let mut marks = Vec::new();
    for prebuilt in [false, true] {
        let name = name_for(&default_name(&built.component, prebuilt), target.as_ref());
        marks.push(join(prefix, &format!("share/licenses/{name}")));
    }
    if target.is_none() {
        marks.push(home.to_owned());
    }
    Ok(marks)
}

/// Puts `lib` of a prefix in the system's libdir, and the rest in its prefix.
fn spread(store: &Store, prefix: &Tree, folders: &Folders) -> Result<Tree> {
    let mut files = Tree::new();
    for (path, entry) in prefix.iter() {
        match path.strip_prefix("lib/") {
            Some(below)
                if entry.digest().is_some()
                    && (path.ends_with(".cmake") || path.ends_with(".pc")) =>
            {
                let text = redirect(&String::from_utf8_lossy(&prefix.read(store, path)?), folders);
                files.insert_bytes(store, join(&folders.libdir, below), text.as_bytes())
            }
            Some(below) => files.insert(join(&folders.libdir, below), entry.clone()),
            None => files.insert(join(&folders.prefix, path), entry.clone()),
        }?;
    }
    Ok(files)
}

/// A package for CMake or pkg-config takes the folder above `lib` for the prefix. Once it is in
/// libdir, the paths that it makes from that must lead to where things have gone.
fn redirect(text: &str, folders: &Folders) -> String {
    let above = folders.libdir.rsplit_once('/').unwrap_or_default().0;
    let mut pieces = text.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let moved = piece
            .split_once("}/")
            .filter(|(name, _)| PREFIX_VARIABLES.contains(name))
            .and_then(|(name, rest)| {
                let top = rest
                    .split(|character: char| !character.is_ascii_alphanumeric())
                    .next()
                    .filter(|top| !top.is_empty())?;
                let place =
                    if top == "lib" { folders.libdir.clone() } else { join(&folders.prefix, top) };
                Some(format!("{name}}}/{}{}", relative(above, &place), &rest[top.len()..]))
            });
        result += &format!("${{{}", moved.as_deref().unwrap_or(piece));
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_from_the_prefix_follow_libdir() {
        let text = r#"prefix=${pcfiledir}/../.. "${_IMPORT_PREFIX}/lib/libx.so" ${prefix}/include ${other}/lib"#;
        for (libdir, lib, include) in [
            ("usr/lib", "lib", "include"),
            ("usr/lib64", "lib64", "include"),
            ("usr/lib/triplet", "triplet", "../include"),
        ] {
            let folders = Folders {
                prefix: "usr".into(),
                libdir: libdir.into(),
                library: String::new(),
                served_gpus: None,
                is_debian: false,
                own_gpu_folders: BTreeSet::new(),
            };
            let expected = text
                .replace("/lib/libx", &format!("/{lib}/libx"))
                .replace("/include", &format!("/{include}"));
            assert_eq!(redirect(text, &folders), expected);
        }
    }
}
