//! The project's data folders, from a checkout or from inside the program.

use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Catalog, Files, Overlay};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Store, Tree};
use walkdir::WalkDir;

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

/// Reads the files in and below the folder `top` of `root`, following links.
fn collect(root: &Path, top: &str, files: &mut Files) -> Result<()> {
    let refused = |path: &Path, why: String| {
        Error::bad_input(format!("cannot read {}", path.display())).reason(why)
    };
    let is_stray_file =
        |path: &Path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_stray);
    let walk = WalkDir::new(root.join(top)).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| !is_stray_file(entry.path())) {
        let entry = match entry {
            Ok(entry) => entry,
            // An editor's lock file is a link that leads nowhere.
            Err(error) if error.path().is_some_and(is_stray_file) => continue,
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                return Err(match error.io_error() {
                    Some(cause) => Error::io("read", &path, cause),
                    None => refused(&path, "it is a loop of links".to_owned()),
                });
            }
        };
        let path = entry.path();
        let Some(name) = path.strip_prefix(root).unwrap_or(path).to_str() else {
            let why = format!("{:?} is not UTF-8", entry.file_name());
            return Err(refused(path.parent().unwrap_or(path), why));
        };
        if entry.depth() >= MAX_DEPTH {
            return Err(refused(path, format!("it is more than {MAX_DEPTH} folders deep")));
        }
        if entry.file_type().is_dir() {
            continue;
        }
        let metadata = fs::metadata(path).at("read", path)?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Err(refused(
                path,
                format!("it is not a file of up to {} MiB", MAX_FILE_BYTES >> 20),
            ));
        }
        files.insert(name.to_owned(), fs::read(path).at("read", path)?);
    }
    Ok(())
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
