//! The project's data folders, from a checkout or from inside the program.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Catalog, Files, Overlay, Recipe};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Store, Tree};
use walkdir::{DirEntry, WalkDir};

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
    /// Why each of these files in `recipes/` could not be read. That stops only what needs it.
    unreadable: BTreeMap<String, Error>,
}

impl Data {
    /// The folders that hold data.
    pub const FOLDERS: [&str; 6] =
        ["manifests", "patches", "kernels", "tuning", "runtime", "client"];
    /// One more, with the recipes.
    pub const RECIPES: &str = "recipes";

    /// Data that is not on disk.
    pub fn new(files: Files) -> Self {
        Self {
            files,
            folder: None,
            revision: None,
            overlays: Vec::new(),
            detached: false,
            unreadable: BTreeMap::new(),
        }
    }

    /// Reads the data folders in `root`.
    pub fn read(root: &Path) -> Result<Self> {
        if !root.join("manifests").is_dir() {
            return Err(Error::bad_input(format!("{} has no `manifests` folder", root.display()))
                .hint("`--data` takes a rocsmith checkout, or a copy of its data folders"));
        }
        let mut data = Self { folder: Some(root.to_owned()), ..Self::new(Files::new()) };
        let folders = Self::FOLDERS.into_iter().chain([Self::RECIPES]);
        for folder in folders.filter(|folder| root.join(folder).exists()) {
            collect(root, folder, &mut data.files, &mut data.unreadable)?;
        }
        Ok(data)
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
            collect(root, folder, &mut files, &mut self.unreadable)?;
        }
        self.unreadable.retain(|name, _| !files.contains_key(name));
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

    /// The components that have a recipe, even one that cannot be read.
    pub fn recipe_names(&self) -> Vec<&str> {
        let mut names = BTreeSet::new();
        for path in self.files.keys().chain(self.unreadable.keys()) {
            let name = path.strip_prefix("recipes/").and_then(|file| file.strip_suffix(".toml"));
            names.extend(name.filter(|name| !name.contains('/') && !is_stray(name)));
        }
        Vec::from_iter(names)
    }

    /// The recipe of `component`, if it has one. It fails if any of its files could not be read.
    pub fn recipe(&self, catalog: &Catalog, component: &str) -> Result<Option<Recipe>> {
        if !self.recipe_names().contains(&component) {
            return Ok(None);
        }
        match self.unreadable.iter().find(|(path, _)| is_recipe_file(component, path)) {
            Some((_, error)) => {
                Err(error.clone().context(format!("cannot use the recipe of {component}")))
            }
            None => Recipe::load(&self.files, catalog, component),
        }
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

/// Whether the recipe of `component` reads the data file at `path`. All recipes share `_smoke`.
pub(crate) fn is_recipe_file(component: &str, path: &str) -> bool {
    let Some(below) = path.strip_prefix("recipes/") else { return false };
    let top = below.split('/').next().unwrap_or(below);
    top == component || top == "_smoke" || below.strip_suffix(".toml") == Some(component)
}

/// Reads the files in and below the folder `top` of `root`, following links. A recipe's file that
/// cannot be read goes into `unreadable`, and any other is an error.
fn collect(
    root: &Path,
    top: &str,
    files: &mut Files,
    unreadable: &mut BTreeMap<String, Error>,
) -> Result<()> {
    let is_stray_file =
        |path: &Path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_stray);
    let walk = WalkDir::new(root.join(top)).follow_links(true).max_depth(MAX_DEPTH).into_iter();
    for entry in walk.filter_entry(|entry| !is_stray_file(entry.path())) {
        let path = match &entry {
            Ok(entry) => entry.path(),
            // An editor's lock file is a link that leads nowhere.
            Err(error) if error.path().is_some_and(is_stray_file) => continue,
            Err(error) => error.path().unwrap_or(root),
        };
        let relative = path.strip_prefix(root).unwrap_or(path);
        let name = relative.to_string_lossy().into_owned();
        let bytes = match &entry {
            Ok(_) if relative.to_str().is_none() => {
                let why = format!("{:?} is not UTF-8", path.file_name().unwrap_or_default());
                Err(refused(path.parent().unwrap_or(path), why))
            }
            Ok(entry) => read_entry(entry),
            Err(error) => Err(match error.io_error() {
                Some(cause) => Error::io("read", path, cause),
                None => refused(path, "it is a loop of links".to_owned()),
            }),
        };
        match bytes {
            Ok(bytes) => files.extend(bytes.map(|bytes| (name, bytes))),
            Err(error) if name.starts_with("recipes/") => {
                unreadable.insert(name, error);
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The bytes of a file, or `None` for a folder.
fn read_entry(entry: &DirEntry) -> Result<Option<Vec<u8>>> {
    let path = entry.path();
    if entry.depth() >= MAX_DEPTH {
        return Err(refused(path, format!("it is more than {MAX_DEPTH} folders deep")));
    }
    if entry.file_type().is_dir() {
        return Ok(None);
    }
    let metadata = fs::metadata(path).at("read", path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(refused(
            path,
            format!("it is not a file of up to {} MiB", MAX_FILE_BYTES >> 20),
        ));
    }
    fs::read(path).at("read", path).map(Some)
}

fn refused(path: &Path, why: String) -> Error {
    Error::bad_input(format!("cannot read {}", path.display())).reason(why)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn read(prepare: impl Fn(&Path)) -> Result<Vec<String>> {
        let root = tempfile::tempdir().unwrap();
        let manifests = root.path().join("manifests");
        fs::create_dir(&manifests).unwrap();
        fs::write(manifests.join("a.toml"), "").unwrap();
        prepare(&manifests);
        Ok(Data::read(root.path())?.files.into_keys().collect())
    }

    #[test]
    fn links_are_followed_and_what_editors_leave_is_not_read() {
        let names = read(|folder| {
            symlink("a.toml", folder.join("b.toml")).unwrap();
            symlink("user@host.1", folder.join(".#a.toml")).unwrap();
            fs::write(folder.join("a.toml~"), "").unwrap();
        });
        assert_eq!(names.unwrap(), ["manifests/a.toml", "manifests/b.toml"]);
    }

    #[test]
    fn a_link_that_loops_or_leads_nowhere_is_named() {
        for target in [".", "missing"] {
            let error = read(|folder| symlink(target, folder.join("link")).unwrap()).unwrap_err();
            assert_eq!(error.to_string().matches("manifests/link").count(), 1, "{error}");
        }
    }

    #[test]
    fn folders_may_be_only_so_deep() {
        let nested =
            |path: &'static str| read(|folder| fs::create_dir_all(folder.join(path)).unwrap());
        assert!(nested("2/3/4/5/6/7/8").is_ok());
        assert!(nested("2/3/4/5/6/7/8/9").unwrap_err().to_string().contains("folders deep"));
    }
}
