//! Moves files between the host's folders and the store.

use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Entry, Tree};
use rocsmith_formats::tensile::{Format, entry_stems};
use tempfile::TempDir;

use crate::Stack;
use crate::build::LIBRARY;

/// A library's folder on the host. A temporary one goes when this is dropped.
#[derive(Debug)]
pub struct LibraryFolder {
    path: PathBuf,
    _temporary: Option<TempDir>,
}

impl LibraryFolder {
    /// A user's library folder, or the one below `path` if that is a prefix or a folder in one.
    pub fn existing(path: &Path) -> Result<Self> {
        let below = [LIBRARY, "rocblas/library", "library"].map(|end| path.join(end));
        let folder = below.iter().find(|it| it.is_dir()).map_or(path, PathBuf::as_path);
        list(folder)?;
        Ok(Self { path: folder.canonicalize().at("find", folder)?, _temporary: None })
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
            let (folder, stems) = (self.for_processor(processor), entry_stems(processor));
            let mut names =
                Format::ALL.iter().flat_map(|it| stems.iter().map(|stem| it.file_name(stem)));
            names.any(|name| folder.join(name).is_file())
        };
        // An entry file for every processor names none, but each has a file of helper kernels.
        let named = |path: &PathBuf| {
            let name = path.file_name()?.to_str()?;
            let starts = ["TensileLibrary_lazy_", "TensileLibrary_", "Kernels.so-000-"];
            let rest = starts.iter().find_map(|start| name.strip_prefix(start)).unwrap_or(name);
            rest.split(['.', '-', '_']).next().filter(|it| it.starts_with("gfx")).map(str::to_owned)
        };
        let mut processors =
            Vec::from_iter(list(&self.path)?.iter().filter_map(named).filter(has_entry));
        processors.sort();
        processors.dedup();
        Ok(processors)
    }
}

impl Stack<'_> {
    /// Writes `tree` into a temporary folder.
    pub fn materialise(&self, tree: &Tree) -> Result<LibraryFolder> {
        let parent = self.engine.store().temporary_folder();
        let folder = TempDir::new_in(parent).at("create a folder in", parent)?;
        tree.materialise(self.engine.store(), folder.path())?;
        Ok(LibraryFolder { path: folder.path().to_owned(), _temporary: Some(folder) })
    }

    /// The files directly in a user's `folder` whose names are `wanted`.
    pub(crate) fn read_folder(&self, folder: &Path, wanted: impl Fn(&str) -> bool) -> Result<Tree> {
        let mut tree = Tree::new();
        for path in list(folder)? {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or(".");
            if !name.starts_with('.') && wanted(name) && path.is_file() {
                tree.insert(name, Entry::file(self.engine.store().put_file(&path)?))?;
            }
        }
        Ok(tree)
    }
}

/// Whether the library file `name` is one of AMD's that all processors share.
pub fn is_shared(name: &str) -> bool {
    Format::of_name(name.rsplit('/').next().unwrap_or(name))
        .is_some_and(|(stem, _)| stem == "TensileLibrary" || stem.ends_with("_fallback"))
}

/// Fails if replacing `lib` in `output` would lose anything but library files that `belong` there.
pub(crate) fn require_replaceable(output: &Path, belong: impl Fn(&str) -> bool) -> Result<()> {
    let library = output.join(LIBRARY);
    let ours = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        library.starts_with(path) || path.starts_with(&library) && belong(&name)
    };
    for folder in library.ancestors().take_while(|it| *it != output).filter(|it| it.is_dir()) {
        if let Some(other) = list(folder)?.iter().find(|path| !ours(path)) {
            return Err(Error::bad_input(format!("a build would delete {}", other.display()))
                .reason(format!("it replaces {} as a whole", output.join("lib").display()))
                .hint("move that away, or pass another `--out` and copy the library from there"));
        }
    }
    Ok(())
}

fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| {
        Error::bad_input(format!("cannot list the folder {}", folder.display())).reason(error)
    })
}
