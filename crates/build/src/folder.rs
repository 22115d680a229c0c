//! Moves files between the host's folders and the store.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Engine, Entry, Pinned, Store, Tree};
use rocsmith_formats::tensile::{Format, entry_stems};
use rocsmith_hipblaslt::MAPPING_FILE;
use tempfile::TempDir;
use walkdir::WalkDir;

/// Where rocBLAS's library folder is in a prefix.
pub const LIBRARY: &str = "lib/rocblas/library";
/// Where hipBLASLt's is.
pub const HIPBLASLT_LIBRARY: &str = "lib/hipblaslt/library";
/// What names another library folder to rocBLAS.
pub const ROCBLAS_VARIABLE: &str = "ROCBLAS_TENSILE_LIBPATH";
/// The same for hipBLASLt.
pub const HIPBLASLT_VARIABLE: &str = "HIPBLASLT_TENSILE_LIBPATH";
const MAX_FILES: usize = 1_000_000;

/// A library's folder on the host. A temporary one goes when this is dropped.
#[derive(Debug)]
pub struct LibraryFolder {
    path: PathBuf,
    /// The prefix whose libraries go with it, in place of the sysroot's.
    pub(crate) prefix: Option<PathBuf>,
    /// Whether `path` is hipBLASLt's folder, and not rocBLAS's.
    is_hipblaslts: bool,
    _temporary: Option<TempDir>,
}

impl LibraryFolder {
    /// A user's library folder, or the one below `path` if that is a prefix or a folder in one.
    pub fn existing(path: &Path) -> Result<Self> {
        Self::at_or_below(path, [LIBRARY, "rocblas/library", "library"])
    }

    /// The same for a folder of hipBLASLt's.
    pub fn existing_of_hipblaslt(path: &Path) -> Result<Self> {
        let folder = Self::at_or_below(path, [HIPBLASLT_LIBRARY, "hipblaslt/library", "library"])?;
        if !folder.path.join(MAPPING_FILE).is_file() {
            return Err(Error::bad_input(format!(
                "{} has no kernels for hipBLASLt",
                path.display()
            ))
            .reason(format!("there is no {MAPPING_FILE}"))
            .hint("`build --component hipblaslt` makes them"));
        }
        Ok(folder.for_hipblaslt())
    }

    fn at_or_below(path: &Path, ends: [&str; 3]) -> Result<Self> {
        let below = ends.map(|end| path.join(end));
        let folder =
            below.iter().find(|candidate| candidate.is_dir()).map_or(path, PathBuf::as_path);
        list(folder)?;
        Ok(Self::at(folder.canonicalize().at("find", folder)?))
    }

    fn at(path: PathBuf) -> Self {
        Self { path, prefix: None, is_hipblaslts: false, _temporary: None }
    }

    /// The same folder, as the one that hipBLASLt is to load.
    #[must_use]
    pub fn for_hipblaslt(self) -> Self {
        Self { is_hipblaslts: true, ..self }
    }

    /// The library folder in `prefix`. Programs that are given it get the rest of the prefix too.
    pub fn with_prefix(prefix: &Path) -> Result<Self> {
        if !prefix.join("lib").is_dir() {
            return Err(Error::bad_input(format!("{} is not a prefix", prefix.display()))
                .reason("it has no `lib` folder")
                .hint("name one target's folder, such as dist/gfx1100"));
        }
        let prefix = prefix.canonicalize().at("find", prefix)?;
        Ok(Self { prefix: Some(prefix.clone()), ..Self::at(prefix.join(LIBRARY)) })
    }

    /// A temporary folder that holds `tree`.
    pub fn temporary(store: &Store, tree: &Tree) -> Result<Self> {
        let parent = store.temporary_folder();
        let folder = TempDir::new_in(parent).at("create a folder in", parent)?;
        tree.materialise(store, folder.path())?;
        let path = folder.path().to_owned();
        Ok(Self { _temporary: Some(folder), ..Self::at(path) })
    }

    /// rocBLAS's folder, if it has one.
    pub(crate) fn of_rocblas(&self) -> Option<&Path> {
        let is_there = self.prefix.is_none() || self.path.is_dir();
        (is_there && !self.is_hipblaslts).then_some(&self.path)
    }

    /// hipBLASLt's folder, if it has one.
    pub(crate) fn of_hipblaslt(&self) -> Option<PathBuf> {
        match &self.prefix {
            Some(prefix) => Some(prefix.join(HIPBLASLT_LIBRARY)).filter(|folder| folder.is_dir()),
            None => self.is_hipblaslts.then(|| self.path.clone()),
        }
    }

    /// The variables that lead the two libraries to their kernels, and the folder that each names.
    pub(crate) fn variables(&self) -> Vec<(&'static str, PathBuf)> {
        let rocblas = self.of_rocblas().map(|folder| (ROCBLAS_VARIABLE, folder.to_owned()));
        let hipblaslt = self.of_hipblaslt().map(|folder| (HIPBLASLT_VARIABLE, folder));
        rocblas.into_iter().chain(hipblaslt).collect()
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// rocBLAS prefers a folder for the processor alone, if there is one.
    pub(crate) fn for_processor(&self, processor: &str) -> PathBuf {
        let own = self.path.join(processor);
        if own.is_dir() { own } else { self.path.clone() }
    }

    /// The processors that it has an entry file for.
    pub fn processors(&self) -> Result<Vec<String>> {
        let has_entry = |processor: &String| {
            let folder = self.for_processor(processor);
            let stems = entry_stems(processor);
            let mut names = Format::ALL
                .iter()
                .flat_map(|format| stems.iter().map(|stem| format.file_name(stem)));
            names.any(|name| folder.join(name).is_file())
        };
        // An entry file for every processor names none, but each has a file of helper kernels.
        let named = |path: &PathBuf| {
            let name = path.file_name()?.to_str()?;
            let starts = ["TensileLibrary_lazy_", "TensileLibrary_", "Kernels.so-000-"];
            let rest = starts.iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name);
            rest.split(['.', '-', '_'])
                .next()
                .filter(|word| word.starts_with("gfx"))
                .map(str::to_owned)
        };
        let mut processors =
            Vec::from_iter(list(&self.path)?.iter().filter_map(named).filter(has_entry));
        processors.sort();
        processors.dedup();
        Ok(processors)
    }
}

/// The files directly in a user's `folder` whose names are `wanted`.
pub(crate) fn read_folder(
    engine: &Engine,
    folder: &Path,
    wanted: impl Fn(&str) -> bool,
) -> Result<Tree> {
    let mut tree = Tree::new();
    for path in list(folder)? {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or(".");
        if !name.starts_with('.') && wanted(name) && path.is_file() {
            tree.insert(name, Entry::file(engine.store().put_file(&path)?))?;
        }
    }
    Ok(tree)
}

/// Whether the library file `name` is one of AMD's that all processors share.
pub fn is_shared(name: &str) -> bool {
    Format::of_name(name.rsplit('/').next().unwrap_or(name))
        .is_some_and(|(stem, _)| stem == "TensileLibrary" || stem.ends_with("_fallback"))
}

/// The files and links below `folder`, by their paths in it. What is not `wanted` is not entered.
pub(crate) fn files_below(folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let name =
        |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned();
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    let mut names = Vec::new();
    for entry in walk.filter_entry(|entry| wanted(&name(entry.path()))) {
        let entry = entry.map_err(|error| {
            Error::bad_input(format!("cannot list the folder {}", folder.display())).reason(error)
        })?;
        if names.len() == MAX_FILES {
            return Err(Error::bad_input(format!(
                "{} has over {MAX_FILES} files",
                folder.display()
            )));
        }
        names.extend((!entry.file_type().is_dir()).then(|| name(entry.path())));
    }
    Ok(names)
}

fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| {
        Error::bad_input(format!("cannot list the folder {}", folder.display())).reason(error)
    })
}

/// Copies files of the host into the store, under these names.
pub fn store_files(engine: &Engine, files: &BTreeMap<String, PathBuf>) -> Result<Tree> {
    let mut tree = Tree::new();
    for (name, path) in files {
        tree.insert(name, Entry::file(engine.store().put_file(path)?))?;
    }
    Ok(tree)
}

pub(crate) fn store_tarball(engine: &Engine, path: &Path) -> Result<Pinned> {
    if path.metadata().at("read", path)?.len() > MAX_BYTES {
        return Err(too_large(path));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Ok(Pinned::new(name, engine.store().put_file(path)?))
}

/// What `keep` lists of `folder`, or all of it, without what `omit` does.
pub(crate) fn store_folder(
    engine: &Engine,
    folder: &Path,
    keep: &[&str],
    omit: &[&str],
    is_source: impl Fn(&str) -> bool,
) -> Result<Tree> {
    let leads_to_kept = |name: &str| keep.iter().any(|kept| Path::new(kept).starts_with(name));
    let names = files_below(folder, |name| {
        is_source(name) && (is_kept(keep, name) || leads_to_kept(name)) && !is_among(omit, name)
    })?;
    let sizes = names.iter().filter_map(|name| folder.join(name).symlink_metadata().ok());
    if sizes.map(|metadata| metadata.len()).sum::<u64>() > MAX_BYTES {
        return Err(too_large(folder).hint("leave out what the build does not need, with `omit`"));
    }
    Tree::from_files(engine.store(), folder, &names)
}

const MAX_BYTES: u64 = 32 << 30;

fn too_large(path: &Path) -> Error {
    Error::bad_input(format!("{} is over the limit of {} GiB", path.display(), MAX_BYTES >> 30))
}

pub(crate) fn is_kept(keep: &[&str], path: &str) -> bool {
    keep.is_empty() || is_among(keep, path)
}

pub(crate) fn is_among(list: &[&str], path: &str) -> bool {
    list.iter().any(|listed| Path::new(path).starts_with(listed))
}
