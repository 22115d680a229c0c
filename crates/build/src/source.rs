//! Sources, with their patches applied: a stack's, a package, a tarball, a commit or a folder.

use std::path::{Path, PathBuf};

use rocsmith_catalog::{Origin, Recipe};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine, Entry, Pinned, Store, Tree};

use crate::folder::{is_among, is_kept, store_folder, store_tarball};
use crate::locked::{package_control, pinned};
use crate::part::{Part, PartOrigin};
use crate::patches::patch_file;
use crate::resolved::Resolved;

type Unpack = fn(&Engine, &Pinned, &[&str]) -> Result<Tree>;

/// Gets the sources of a resolved set into the store.
pub struct Sources<'a> {
    engine: &'a Engine,
    resolved: &'a Resolved<'a>,
}

impl<'a> Sources<'a> {
    /// Nothing is read until a source is asked for.
    pub fn new(engine: &'a Engine, resolved: &'a Resolved<'a>) -> Self {
        Self { engine, resolved }
    }

    /// The source that `--source` names for `component`, if it names one. What `keep` lists need
    /// not be there.
    pub(crate) fn local_source(
        &self,
        component: &str,
        keep: &[&str],
        omit: &[&str],
    ) -> Result<Option<Tree>> {
        let Some(path) = self.resolved.local_sources.get(component) else { return Ok(None) };
        // The component may be one folder of its release. Either that or the whole can be named.
        let inner = self.resolved.source_of(component).map_or("", |source| &source.folder);
        if path.is_dir() {
            let top =
                Some(path.join(inner)).filter(|folder| folder.is_dir()).unwrap_or(path.clone());
            return store_folder(self.engine, &top, keep, omit, |name| !NOT_SOURCE.contains(&name))
                .map(Some);
        }
        let (keep, omit) = if inner.is_empty() { (keep, omit) } else { (&[][..], &[][..]) };
        let all =
            self.engine.unpack_source_without(&store_tarball(self.engine, path)?, keep, omit)?;
        Ok(Some(Some(all.subtree(inner)).filter(|subtree| !subtree.is_empty()).unwrap_or(all)))
    }

    /// The stack's source of `component`, of which the files in `read` were used.
    pub(crate) fn source_part(&self, component: &str, texts: Tree, read: &Tree) -> Result<Part> {
        let locked = self.resolved.supplier(component).lock.source_package(component);
        let origin = match locked {
            Some((package, version)) if !self.resolved.local_sources.contains_key(component) => {
                let package = package.to_owned();
                let version = version.to_owned();
                PartOrigin::Debian { package, version, files: self.resolved.tarballs(component)? }
            }
            _ => PartOrigin::of_files(read),
        };
        Ok(Part {
            name: component.to_owned(),
            version: Some(self.resolved.source_of(component)?.version.to_string()),
            license: self.resolved.catalog.license(component).map(str::to_owned),
            texts,
            origin,
        })
    }

    /// The binary package `name`, as a part of what has its files.
    pub(crate) fn package_part(
        &self,
        name: &str,
        license: Option<String>,
        texts: Tree,
    ) -> Result<Part> {
        let locked = self.resolved.stack.find_package(name)?.1;
        let file = pinned(&locked.file)?;
        let control = package_control(self.engine, locked)?.read(self.engine.store(), "control")?;
        let control = String::from_utf8_lossy(&control);
        // `Source: NAME (VERSION)` has each only where it is not the binary's own.
        let source = control.lines().find_map(|line| line.strip_prefix("Source:")).unwrap_or(name);
        let mut words = source.split([' ', '(', ')']).filter(|word| !word.is_empty());
        let [package, version] =
            [name, &locked.version].map(|own| words.next().unwrap_or(own).to_owned());
        Ok(Part {
            name: name.to_owned(),
            version: Some(locked.version.clone()),
            license,
            texts,
            origin: PartOrigin::Debian { package, version, files: vec![file] },
        })
    }

    /// Of those of `patches` that are for one of `parts`.
    pub(crate) fn patch_digests(
        &self,
        patches: impl IntoIterator<Item = String>,
        parts: &[Part],
    ) -> Result<Vec<(String, Digest)>> {
        let mut digests = Vec::new();
        for id in patches {
            let patch = self.resolved.catalog.patch(&id)?;
            let is_applied = patch.component == self.resolved.resolution.component
                || parts.iter().any(|part| part.name == patch.component);
            if is_applied && digests.iter().all(|(known, _)| *known != id) {
                digests.push((
                    id,
                    Digest::of(
                        &patch_file(self.engine, self.resolved.data, patch)?.bytes
                            [patch.header.len()..],
                    ),
                ));
            }
        }
        Ok(digests)
    }

    /// The source that `recipe` builds, with its patches and the resolver's applied.
    pub fn recipe_source(&self, recipe: &Recipe) -> Result<Tree> {
        recipe.check_stack(self.resolved.stack.manifest)?;
        let source = self.unpatched_source(recipe).map_err(|error| {
            error.context(format!("cannot get the source of {}", recipe.component))
        })?;
        self.patched(source, &self.resolved.patches_for(recipe))
    }

    pub(crate) fn unpatched_source(&self, recipe: &Recipe) -> Result<Tree> {
        let Recipe { component, subfolder, .. } = recipe;
        let inside = |path: &String| format!("{subfolder}/{path}").trim_matches('/').to_owned();
        let mut keep = Vec::from_iter(recipe.keep.iter().map(inside));
        keep.extend((keep.is_empty() && !subfolder.is_empty()).then(|| subfolder.clone()));
        let keep = Vec::from_iter(keep.iter().map(String::as_str));
        let omit = Vec::from_iter(recipe.omit.iter().map(inside));
        let omit = Vec::from_iter(omit.iter().map(String::as_str));
        let whole = match &recipe.origin {
            _ if self.resolved.local_sources.contains_key(component) => {
                self.local_source(component, &keep, &omit)?.unwrap_or_default()
            }
            Origin::Stack => {
                let root = Path::new(&self.resolved.source_of(component)?.folder);
                let omit = Vec::from_iter(omit.iter().map(|path| root.join(path)));
                let omit = Vec::from_iter(omit.iter().filter_map(|path| path.to_str()));
                self.unpacked_by(component, &keep, |engine, tarball, keep| {
                    engine.unpack_source_without(tarball, keep, &omit)
                })?
            }
            Origin::Packages(names) => {
                let mut all = Tree::new();
                for name in names {
                    let package = self.resolved.stack.locked_package(name)?;
                    let wanted = |path: &str| is_kept(&keep, path);
                    all.merge("", &self.engine.unpack_deb(&package, "", &keep.join(":"), wanted)?)?;
                }
                all
            }
            Origin::Tarball { location, sha256, size } => {
                let tarball = self.pinned_file(recipe, location, sha256, *size)?;
                self.engine.unpack_source_without(&tarball, &keep, &omit)?
            }
            Origin::Files(files) => {
                let mut all = Tree::new();
                for file in files {
                    let pinned =
                        self.pinned_file(recipe, &file.url, &file.sha256, Some(file.size))?;
                    all.insert(&file.name, Entry::file(pinned.digest))?;
                }
                all
            }
            Origin::Git { repository, commit } => rocsmith_patch::commit_tree(
                self.engine,
                repository_location(self.resolved, recipe, repository)?.as_deref(),
                commit,
            )?,
            Origin::Folder { sha256, .. } if self.resolved.data.detached => {
                read_listing(self.engine.store(), &self.kept_blob(recipe, sha256.as_deref())?)?
            }
            Origin::Folder { path, sha256 } => {
                self.pinned_folder(recipe, path, sha256.as_deref(), &keep, &omit)?
            }
            _ => return Ok(Tree::new()),
        };
        if let Some(absent) =
            keep.iter().find(|kept| !whole.iter().any(|(path, _)| is_among(&[kept], path)))
        {
            return Err(Error::failed(format!("it has no `{absent}`")));
        }
        let mut kept = Tree::new();
        let entries =
            whole.iter().filter(|(path, _)| is_kept(&keep, path) && !is_among(&omit, path));
        for (path, entry) in entries {
            kept.insert(path, entry.clone())?;
        }
        Ok(kept.subtree(subfolder))
    }

    /// Stores the source of `recipe`, if no mirror and no repository has it, and gives its blobs.
    pub(crate) fn recipe_blobs(&self, recipe: &Recipe) -> Result<Vec<Digest>> {
        match &recipe.origin {
            _ if self.resolved.local_sources.contains_key(&recipe.component) => Ok(Vec::new()),
            Origin::Tarball { location, sha256, size } => {
                Ok(vec![self.pinned_file(recipe, location, sha256, *size)?.digest])
            }
            Origin::Files(_) => {
                let files = self.unpatched_source(recipe)?;
                Ok(files.iter().filter_map(|(_, entry)| entry.digest().copied()).collect())
            }
            Origin::Folder { sha256, .. } => {
                self.unpatched_source(recipe)?;
                let listing = self.kept_blob(recipe, sha256.as_deref())?;
                let files = read_listing(self.engine.store(), &listing)?;
                let mut blobs = vec![listing];
                blobs.extend(files.iter().filter_map(|(_, entry)| entry.digest()));
                Ok(blobs)
            }
            _ => Ok(Vec::new()),
        }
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

    fn pinned_file(
        &self,
        recipe: &Recipe,
        location: &str,
        sha256: &str,
        size: Option<u64>,
    ) -> Result<Pinned> {
        let url =
            self.resolved.data.reachable(location).filter(|location| location.contains("://"));
        if let (Some(url), Some(size)) = (url, size) {
            return self.engine.fetch_url(url, Digest::from_hex(sha256, size)?);
        }
        if self.resolved.data.detached {
            let digest = self.kept_blob(recipe, Some(sha256))?;
            return Ok(Pinned::new(format!("{}.tar", recipe.component), digest));
        }
        let path = beside_recipe(self.resolved, recipe, location)?;
        if !path.is_file() {
            return Err(Error::bad_input(format!("{} is not a file", path.display()))
                .hint("name a folder with `folder`"));
        }
        let tarball = store_tarball(self.engine, &path)?;
        require_pin(recipe, &path, &tarball.digest.hex(), Some(sha256))?;
        Ok(tarball)
    }

    fn pinned_folder(
        &self,
        recipe: &Recipe,
        path: &str,
        sha256: Option<&str>,
        keep: &[&str],
        omit: &[&str],
    ) -> Result<Tree> {
        let folder = beside_recipe(self.resolved, recipe, path)?;
        if !folder.is_dir() {
            return Err(Error::bad_input(format!("{} is not a folder", folder.display()))
                .hint("name an archive with `tarball`"));
        }
        // The recipe may be in the folder, and cannot hold its own digest.
        let own = beside_recipe(self.resolved, recipe, &format!("{}.toml", recipe.component)).ok();
        let is_source = |name: &str| name != ".git" && Some(folder.join(name)) != own;
        let tree = store_folder(self.engine, &folder, keep, omit, is_source)?;
        let listing = self.engine.store().put(listing(&tree).as_bytes())?;
        require_pin(recipe, &folder, &listing.hex(), sha256)?;
        Ok(tree)
    }

    /// The source of `component`, with its patches applied. Only the folders in `keep` are sure
    /// to be there, unless that is empty.
    pub(crate) fn source(&self, component: &str, keep: &[&str]) -> Result<Tree> {
        self.source_by(component, keep, Engine::unpack_source)
    }

    /// As [`Self::source`], but the release may lack what `keep` lists.
    pub(crate) fn source_if_present(&self, component: &str, keep: &[&str]) -> Result<Tree> {
        self.source_by(component, keep, Engine::unpack_source_if_present)
    }

    fn source_by(&self, component: &str, keep: &[&str], unpack: Unpack) -> Result<Tree> {
        let patches = self.resolved.patches_of(component);
        // A patch may touch any file.
        let keep = if patches.is_empty() { keep } else { &[] };
        let source = match self.local_source(component, keep, &[])? {
            Some(local) => local,
            None => self.unpacked_by(component, keep, unpack)?,
        };
        self.patched(source, &patches)
    }

    /// What `keep` lists of the source of `component`, or all of it. A `debian` tarball is put in
    /// `debian/`, and its patches are not applied.
    pub(crate) fn unpacked_by(
        &self,
        component: &str,
        keep: &[&str],
        unpack: impl Fn(&Engine, &Pinned, &[&str]) -> Result<Tree>,
    ) -> Result<Tree> {
        let root = &self.resolved.source_of(component)?.folder;
        let keep = if keep.is_empty() { &[""] } else { keep };
        let paths: Vec<_> = keep.iter().map(|folder| format!("{root}/{folder}")).collect();
        let paths = paths.iter().map(|path| path.trim_matches('/')).filter(|path| !path.is_empty());
        let paths: Vec<_> = paths.collect();

        let mut tree = Tree::new();
        for tarball in self.resolved.tarballs(component)? {
            if tarball.name().contains(".debian.tar.") {
                tree.merge("debian", &self.engine.unpack_source(&tarball, &[])?)?;
            } else {
                tree.merge("", &unpack(self.engine, &tarball, &paths)?.subtree(root))?;
            }
        }
        Ok(tree)
    }

    pub(crate) fn patched(&self, source: Tree, patches: &[String]) -> Result<Tree> {
        patches.iter().try_fold(source, |tree, id| {
            let file =
                patch_file(self.engine, self.resolved.data, self.resolved.catalog.patch(id)?)?;
            let file = rocsmith_patch::PatchFile::new(format!("patches/{}", file.name), file.bytes);
            rocsmith_patch::apply(self.engine.store(), &tree, &[file])
        })
    }
}

/// The URL or the absolute path of the repository at `location`, if it may be opened.
pub(crate) fn repository_location(
    resolved: &Resolved<'_>,
    recipe: &Recipe,
    location: &str,
) -> Result<Option<String>> {
    match resolved.data.reachable(location) {
        None => Ok(None),
        Some(url) if url.contains("://") => Ok(Some(url.to_owned())),
        Some(path) => Ok(Some(beside_recipe(resolved, recipe, path)?.display().to_string())),
    }
}

/// What `path` means in the recipe's file.
fn beside_recipe(resolved: &Resolved<'_>, recipe: &Recipe, path: &str) -> Result<PathBuf> {
    let file = resolved.data.origin(&format!("recipes/{}.toml", recipe.component));
    let path = file.as_deref().and_then(Path::parent).unwrap_or(Path::new(".")).join(path);
    path.canonicalize().map_err(|error| {
        Error::bad_input(format!("cannot find {}", path.display()))
            .reason(error)
            .hint("a path is relative to the folder that has the recipe's file")
    })
}

/// What version control and a distro's build keep in a source's top folder.
const NOT_SOURCE: [&str; 3] = [".git", ".pc", "debian"];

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
    let bytes = store.read(listing)?;
    let mut tree = Tree::new();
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
