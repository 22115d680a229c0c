//! The project's data folders, from a checkout or from inside the program.

use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Catalog, Files, Overlay};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Store, Tree};

const MAX_DEPTH: usize = 8;
const MAX_FILE_BYTES: u64 = 64 << 20;
const OVERLAY_LAYOUT: &str =
    "`--overlay` and `ROCSMITH_OVERLAY` name a folder with `manifests/`, `patches/` or `recipes/`";

/// Manifests, patches and the sources of kernels and runtime parts.
#[derive(Debug, Clone)]
pub struct Data {
    /// Each file under its path, such as `kernels/gemm.hpp`.
    pub files: Files,
    /// The folder that they were read from, if any.
    pub folder: Option<PathBuf>,
    /// The commit that the folder is at, if known.
    pub revision: Option<String>,
    /// The folders that are laid over them, the lowest first.
    pub overlays: Vec<Overlay>,
    /// Whether they came out of a package, and so no path in them may be followed on this machine.
    pub detached: bool,
}

impl Data {
    /// The folders that hold data.
    pub const FOLDERS: [&str; 5] = ["manifests", "patches", "kernels", "runtime", "client"];
    /// One more, with the recipes.
    pub const RECIPES: &str = "recipes";

    /// Data that is not on disk.
    pub fn new(files: Files) -> Self {
        Self { files, folder: None, revision: None, overlays: Vec::new(), detached: false }
    }

    /// Reads the data folders in `root`.
    pub fn read(root: &Path) -> Result<Self> {
        if !root.join("manifests").is_dir() {
            return Err(Error::bad_input(format!("{} has no `manifests` folder", root.display()))
                .hint("`--data` takes a rocsmith checkout, or a copy of its data folders"));
        }
        let mut files = Files::new();
        let folders = Self::FOLDERS.into_iter().chain([Self::RECIPES]);
        for folder in folders.filter(|folder| root.join(folder).exists()) {
            collect(root, folder, &mut files)?;
        }
        Ok(Self { folder: Some(root.to_owned()), ..Self::new(files) })
    }

    /// Lays the manifests and patches in `root` over these.
    pub fn lay_over(&mut self, root: &Path) -> Result<()> {
        let unusable = format!("cannot use {} as an overlay", root.display());
        fs::read_dir(root).at("list", root).map_err(|error| {
            Error::bad_input(&unusable).reason(error.reasons().join("; ")).hint(OVERLAY_LAYOUT)
        })?;
        let folders = ["manifests", "patches", Self::RECIPES]
            .into_iter()
            .filter(|folder| root.join(folder).is_dir());
        if folders.clone().next().is_none() {
            let error = Error::bad_input(unusable)
                .reason("it has no `manifests`, `patches` or `recipes` folder");
            return Err(error.hint(OVERLAY_LAYOUT));
        }
        let mut files = Files::new();
        for folder in folders {
            collect(root, folder, &mut files)?;
        }
        // Locks and recipes are read later, from `files`.
        let is_late =
            |name: &str| name.starts_with("manifests/locks/") || name.starts_with("recipes/");
        let late = files.iter().filter(|(name, _)| is_late(name));
        self.files.extend(late.map(|(name, bytes)| (name.clone(), bytes.clone())));
        self.overlays.push(Overlay::new(root, files));
        Ok(())
    }

    /// The manifests and patches, with the overlays.
    pub fn catalog(&self) -> Result<Catalog> {
        Catalog::load_with(&self.files, &self.overlays)
    }

    /// Where the file `name`, such as `patches/llvm/a.patch`, was read from, if from a folder.
    pub fn origin(&self, name: &str) -> Option<PathBuf> {
        let overlay = self.overlays.iter().rfind(|overlay| overlay.files.contains_key(name));
        Some(overlay.map(|overlay| &overlay.folder).or(self.folder.as_ref())?.join(name))
    }

    /// `location`, a URL or a path that these data name, if it may be opened. Data from a package
    /// may name only `http` and `https` URLs.
    pub(crate) fn reachable<'a>(&self, location: &'a str) -> Option<&'a str> {
        let scheme = location.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let is_remote = matches!(scheme.as_deref(), Some("http" | "https"));
        (is_remote || !self.detached).then_some(location)
    }

    /// The files in `folder`, with paths relative to it.
    pub(crate) fn within<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a [u8])> {
        self.files.iter().filter_map(move |(path, bytes)| {
            let name = path.strip_prefix(folder)?.strip_prefix('/')?;
            (!is_stray(name)).then_some((name, bytes.as_slice()))
        })
    }

    /// The components that have a recipe.
    pub fn recipe_names(&self) -> Vec<&str> {
        let files =
            self.within(Self::RECIPES).map(|(name, _)| name).filter(|name| !name.contains('/'));
        files.filter_map(|name| name.strip_suffix(".toml")).collect()
    }

    /// The files in `folder`, in the store.
    pub fn tree(&self, store: &Store, folder: &str) -> Result<Tree> {
        let mut tree = Tree::new();
        for (name, bytes) in self.within(folder) {
            tree.insert_bytes(store, name, bytes)?;
        }
        Ok(tree)
    }
}

/// Hidden files and editors' backups are no input, and must not make anything build again.
pub(crate) fn is_stray(name: &str) -> bool {
    name.starts_with(['.', '#']) || name.ends_with('~')
}

fn collect(root: &Path, name: &str, files: &mut Files) -> Result<()> {
    let path = root.join(name);
    let refused =
        |why: String| Error::bad_input(format!("cannot read {}", path.display())).reason(why);
    let metadata = fs::metadata(&path).at("read", &path)?;
    if name.split('/').count() > MAX_DEPTH {
        return Err(refused(format!("it is more than {MAX_DEPTH} folders deep")));
    } else if metadata.is_dir() {
        for entry in fs::read_dir(&path).at("list", &path)? {
            let child = entry.at("list", &path)?.file_name();
            let child = child.to_str().ok_or_else(|| refused(format!("{child:?} is not UTF-8")))?;
            if !is_stray(child) {
                collect(root, &format!("{name}/{child}"), files)?;
            }
        }
    } else if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(refused(format!("it is not a file of up to {} MiB", MAX_FILE_BYTES >> 20)));
    } else {
        files.insert(name.to_owned(), fs::read(&path).at("read", &path)?);
    }
    Ok(())
}
