//! A recipe's source: the stack's, a package, a tarball, a commit or a folder.

use std::path::{Path, PathBuf};

use rocsmith_catalog::{Origin, Recipe};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Entry, Inputs, Pinned, Store, Tree};
use rocsmith_patch::Commit;

use crate::Stack;
use crate::local::{is_among, is_kept};

impl Stack<'_> {
    /// The source that `recipe` builds, with its patches and the resolver's applied.
    pub fn recipe_source(&self, recipe: &Recipe) -> Result<Tree> {
        recipe.check_stack(self.manifest)?;
        let source = self.unpatched_source(recipe).map_err(|error| {
            error.context(format!("cannot get the source of {}", recipe.component))
        })?;
        self.patched(source, &self.patches_for(recipe))
    }

    /// In the catalog's order, which has each after its prerequisites.
    pub(crate) fn patches_for(&self, recipe: &Recipe) -> Vec<String> {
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
            _ if self.local_sources.contains_key(component) => {
                self.local_source(component, &keep, &omit)?.unwrap_or_default()
            }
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
            Origin::Git { repository, commit } => rocsmith_patch::commit_tree(
                &self.engine,
                self.repository(recipe, repository)?.as_deref(),
                commit,
            )?,
            Origin::Folder { sha256, .. } if self.data.detached => {
                read_listing(self.engine.store(), &self.kept_blob(recipe, sha256.as_deref())?)?
            }
            Origin::Folder { path, sha256 } => {
                self.pinned_folder(recipe, path, sha256.as_deref(), &keep, &omit)?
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

    /// Adds what the source of `recipe` is read from.
    pub(crate) fn add_source_inputs(
        &self,
        recipe: &Recipe,
        inputs: &mut Inputs<Commit>,
    ) -> Result<()> {
        let store = self.engine.store();
        match &recipe.origin {
            _ if self.local_sources.contains_key(&recipe.component) => {}
            Origin::Stack => inputs.files.extend(self.tarballs(&recipe.component)?),
            Origin::Package(name) => inputs.files.extend([self.locked_package(name)?]),
            Origin::Tarball { location, sha256, size } => {
                inputs.blobs.insert(self.tarball(recipe, location, sha256, *size)?.digest);
            }
            Origin::Git { repository, commit } => {
                let (repository, hash) = (self.repository(recipe, repository)?, commit.clone());
                inputs.attachments.insert(Commit { repository, hash, with_parent: false });
            }
            Origin::Folder { sha256, .. } => {
                self.unpatched_source(recipe)?;
                let listing = self.kept_blob(recipe, sha256.as_deref())?;
                let files = read_listing(store, &listing)?;
                inputs
                    .blobs
                    .extend(files.iter().filter_map(|(_, it)| it.digest()).chain([&listing]));
            }
            _ => {}
        }
        Ok(())
    }

    /// A source on the packager's machine, as the store has it.
    fn kept_blob(&self, recipe: &Recipe, sha256: Option<&str>) -> Result<Digest> {
        let component = &recipe.component;
        sha256.and_then(|sha256| self.engine.store().find(sha256)).ok_or_else(|| {
            Error::failed(format!("the cache lacks the source of {component}"))
                .reason("it was on the packager's machine, and no mirror has it")
                .hint(format!("pass `--bundle FILE`, or `--source {component}=PATH`"))
        })
    }

    /// The URL or the absolute path of the repository at `location`, if it may be opened.
    fn repository(&self, recipe: &Recipe, location: &str) -> Result<Option<String>> {
        match self.data.reachable(location) {
            None => Ok(None),
            Some(url) if url.contains("://") => Ok(Some(url.to_owned())),
            Some(path) => Ok(Some(self.beside(recipe, path)?.display().to_string())),
        }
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
        let url = self.data.reachable(location).filter(|location| location.contains("://"));
        if let (Some(url), Some(size)) = (url, size) {
            return self.engine.fetch_url(url, Digest::from_hex(sha256, size)?);
        }
        if self.data.detached {
            let digest = self.kept_blob(recipe, Some(sha256))?;
            return Ok(Pinned::new(format!("{}.tar", recipe.component), digest));
        }
        let path = self.beside(recipe, location)?;
        if !path.is_file() {
            return Err(Error::bad_input(format!("{} is not a file", path.display()))
                .hint("name a folder with `folder`"));
        }
        let tarball = self.store_tarball(&path)?;
        require_pin(recipe, &path, &tarball.digest.hex(), Some(sha256)).map(|()| tarball)
    }

    fn pinned_folder(
        &self,
        recipe: &Recipe,
        path: &str,
        sha256: Option<&str>,
        keep: &[&str],
        omit: &[&str],
    ) -> Result<Tree> {
        let folder = self.beside(recipe, path)?;
        if !folder.is_dir() {
            return Err(Error::bad_input(format!("{} is not a folder", folder.display()))
                .hint("name an archive with `tarball`"));
        }
        // The recipe may be in the folder, and cannot hold its own digest.
        let own = self.beside(recipe, &format!("{}.toml", recipe.component)).ok();
        let is_source = |name: &str| name != ".git" && Some(folder.join(name)) != own;
        let tree = self.store_folder(&folder, keep, omit, is_source)?;
        let listing = self.engine.store().put(listing(&tree).as_bytes())?;
        require_pin(recipe, &folder, &listing.hex(), sha256).map(|()| tree)
    }
}

/// Recipes store its digest, so its form is fixed: see docs/recipes.md.
fn listing(tree: &Tree) -> String {
    let line = |(path, entry): (&str, &Entry)| match entry {
        Entry::File { digest, executable: true } => format!("{path}\0x\0{}\0", digest.hex()),
        Entry::File { digest, executable: false } => format!("{path}\0f\0{}\0", digest.hex()),
        Entry::Symlink(target) => format!("{path}\0l\0{target}\0"),
    };
    tree.iter().map(line).collect()
}

fn read_listing(store: &Store, listing: &Digest) -> Result<Tree> {
    let (bytes, mut tree) = (store.read(listing)?, Tree::new());
    let text = String::from_utf8_lossy(&bytes);
    for &[path, kind, value] in Vec::from_iter(text.split('\0')).as_chunks().0 {
        let lacking = || Error::failed(format!("the cache lacks its file {path}"));
        let entry = match kind {
            "l" => Entry::Symlink(value.to_owned()),
            _ => Entry::File {
                digest: store.find(value).ok_or_else(lacking)?,
                executable: kind == "x",
            },
        };
        tree.insert(path, entry)?;
    }
    Ok(tree)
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
