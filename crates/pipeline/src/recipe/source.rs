//! A recipe's source: the stack's, a package, a tarball, a commit or a folder.

use std::path::{Path, PathBuf};

use rocsmith_catalog::{Origin, Recipe};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Digest, Entry, Pinned, Tree};

use crate::Stack;
use crate::folder::files_below;

const MAX_BYTES: u64 = 32 << 30;

impl Stack<'_> {
    /// The source that `recipe` builds, with its patches and the resolver's applied.
    pub fn recipe_source(&self, recipe: &Recipe) -> Result<Tree> {
        recipe.admit(self.manifest)?;
        let source = self.unpatched_source(recipe).map_err(|error| {
            error.context(format!("cannot get the source of {}", recipe.component))
        })?;
        self.patched(source, &self.patches_for(recipe))
    }

    /// In the catalog's order, which has each after its prerequisites.
    pub(super) fn patches_for(&self, recipe: &Recipe) -> Vec<String> {
        let mut wanted = [self.patches_of(&recipe.component), recipe.patches.clone()].concat();
        for patch in self.catalog.patches().iter().rev() {
            if wanted.contains(&patch.id) {
                wanted.extend_from_slice(&patch.prerequisites);
            }
        }
        let all = self.catalog.patches().iter().map(|patch| patch.id.clone());
        all.filter(|id| wanted.contains(id)).collect()
    }

    fn unpatched_source(&self, recipe: &Recipe) -> Result<Tree> {
        let Recipe { component, subfolder, .. } = recipe;
        let inside = |path: &String| format!("{subfolder}/{path}").trim_matches('/').to_owned();
        let mut keep = Vec::from_iter(recipe.keep.iter().map(inside));
        keep.extend((keep.is_empty() && !subfolder.is_empty()).then(|| subfolder.clone()));
        let keep = Vec::from_iter(keep.iter().map(String::as_str));
        let omit = Vec::from_iter(recipe.omit.iter().map(inside));
        let omit = Vec::from_iter(omit.iter().map(String::as_str));
        let whole = match &recipe.origin {
            Origin::Stack => {
                let root = Path::new(&self.source_of(component)?.folder);
                let omit = Vec::from_iter(omit.iter().map(|path| root.join(path)));
                let omit = Vec::from_iter(omit.iter().filter_map(|path| path.to_str()));
                self.unpacked_by(component, &keep, |engine, tarball, keep| {
                    engine.unpack_source_without(tarball, keep, &omit)
                })?
            }
            Origin::Package(name) => {
                let wanted = |path: &str| is_kept(&keep, path);
                self.engine.unpack_deb(&self.locked_package(name)?, "", &keep.join(":"), wanted)?
            }
            Origin::Tarball { location, sha256, size } => {
                let tarball = self.tarball(recipe, location, sha256, *size)?;
                self.engine.unpack_source_without(&tarball, &keep, &omit)?
            }
            Origin::Git { repository, commit } if repository.contains("://") => {
                self.engine.commit_tree(repository, commit)?
            }
            Origin::Git { repository, commit } => {
                let path = self.beside(recipe, repository)?;
                self.engine.commit_tree(&path.to_string_lossy(), commit)?
            }
            Origin::Folder { path, sha256 } => {
                let leads_to_kept =
                    |name: &str| keep.iter().any(|it| Path::new(it).starts_with(name));
                let wanted = |name: &str| {
                    (is_kept(&keep, name) || leads_to_kept(name)) && !is_among(&omit, name)
                };
                self.pinned_folder(recipe, path, sha256.as_deref(), wanted)?
            }
            _ => return Ok(Tree::new()),
        };
        if let Some(absent) =
            keep.iter().find(|it| !whole.iter().any(|(path, _)| is_among(&[it], path)))
        {
            return Err(Error::failed(format!("it has no `{absent}`")));
        }
        let mut kept = Tree::new();
        let mut entries =
            whole.iter().filter(|(path, _)| is_kept(&keep, path) && !is_among(&omit, path));
        entries.try_for_each(|(path, entry)| kept.insert(path, entry.clone()))?;
        Ok(kept.subtree(subfolder))
    }

    /// What `path` means in the recipe's file.
    fn beside(&self, recipe: &Recipe, path: &str) -> Result<PathBuf> {
        let file = self.data.origin(&format!("recipes/{}.toml", recipe.component));
        let path = file.as_deref().and_then(Path::parent).unwrap_or(Path::new(".")).join(path);
        path.canonicalize().map_err(|error| {
            Error::bad_input(format!("cannot find {}", path.display()))
                .reason(error)
                .hint("a path is relative to the folder that has the recipe's file")
        })
    }

    fn tarball(
        &self,
        recipe: &Recipe,
        location: &str,
        sha256: &str,
        size: Option<u64>,
    ) -> Result<Pinned> {
        if let Some(size) = size.filter(|_| location.contains("://")) {
            return self.engine.fetch_url(location, Digest::from_hex(sha256, size)?);
        }
        let path = self.beside(recipe, location)?;
        let metadata = path.metadata().at("read", &path)?;
        if !metadata.is_file() {
            return Err(Error::bad_input(format!("{} is not a file", path.display()))
                .hint("name a folder with `folder`"));
        } else if metadata.len() > MAX_BYTES {
            return Err(too_large(&path));
        }
        let digest = self.engine.store().put_file(&path)?;
        require_pin(recipe, &path, &digest.hex(), Some(sha256))?;
        Ok(Pinned { path: path.file_name().unwrap_or_default().to_string_lossy().into(), digest })
    }

    fn pinned_folder(
        &self,
        recipe: &Recipe,
        path: &str,
        sha256: Option<&str>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Tree> {
        let folder = self.beside(recipe, path)?;
        if !folder.is_dir() {
            return Err(Error::bad_input(format!("{} is not a folder", folder.display()))
                .hint("name an archive with `tarball`"));
        }
        // The recipe may be in the folder, and cannot hold its own digest.
        let own = self.beside(recipe, &format!("{}.toml", recipe.component)).ok();
        let is_source = |name: &str| name != ".git" && Some(folder.join(name)) != own;
        let names = files_below(&folder, |name| is_source(name) && wanted(name))?;
        let sizes = names.iter().filter_map(|name| folder.join(name).symlink_metadata().ok());
        if sizes.map(|it| it.len()).sum::<u64>() > MAX_BYTES {
            return Err(
                too_large(&folder).hint("leave out what the build does not need, with `omit`")
            );
        }
        let tree = Tree::from_files(self.engine.store(), &folder, &names)?;
        require_pin(recipe, &folder, &listing_digest(&tree).hex(), sha256).map(|()| tree)
    }
}

fn too_large(path: &Path) -> Error {
    Error::bad_input(format!("{} is over the limit of {} GiB", path.display(), MAX_BYTES >> 30))
}

fn is_kept(keep: &[&str], path: &str) -> bool {
    keep.is_empty() || is_among(keep, path)
}

fn is_among(list: &[&str], path: &str) -> bool {
    list.iter().any(|listed| Path::new(path).starts_with(listed))
}

/// Recipes store this, so its form is fixed: see docs/recipes.md.
fn listing_digest(tree: &Tree) -> Digest {
    let line = |(path, entry): (&str, &Entry)| match entry {
        Entry::File { digest, executable: true } => format!("{path}\0x\0{}\0", digest.hex()),
        Entry::File { digest, executable: false } => format!("{path}\0f\0{}\0", digest.hex()),
        Entry::Symlink(target) => format!("{path}\0l\0{target}\0"),
    };
    Digest::of(String::from_iter(tree.iter().map(line)).as_bytes())
}

fn require_pin(recipe: &Recipe, path: &Path, found: &str, pinned: Option<&str>) -> Result<()> {
    let headline = match pinned {
        Some(pinned) if pinned == found => return Ok(()),
        Some(_) => format!("{} is not what the recipe pins", path.display()),
        None => format!("the recipe does not pin {}", path.display()),
    };
    Err(Error::failed(headline).hint(format!(
        "if it is as it should be, put this under `[source]` in recipes/{}.toml:\nsha256 = \"{found}\"",
        recipe.component
    )))
}
