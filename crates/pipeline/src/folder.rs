//! Moves files between the host's folders and the store.

use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Entry, Tree};
use tempfile::TempDir;

use crate::Stack;
use crate::build::LIBRARY;
use crate::library::belongs;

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
        let has_entry = |path: &PathBuf| {
            let name = path.file_name()?.to_str()?;
            let processor =
                name.trim_start_matches("TensileLibrary_lazy_").trim_end_matches(".dat");
            let entry = rocsmith_formats::tensile::entry_file_name(processor);
            self.for_processor(processor).join(entry).is_file().then(|| processor.to_owned())
        };
        let mut processors: Vec<_> = list(&self.path)?.iter().filter_map(has_entry).collect();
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

/// Fails if replacing `lib` in `output` would lose anything but a library for `processor`.
pub(crate) fn require_replaceable(output: &Path, processor: &str) -> Result<()> {
    let library = output.join(LIBRARY);
    let ours = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        library.starts_with(path) || path.starts_with(&library) && belongs(&name, processor)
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
