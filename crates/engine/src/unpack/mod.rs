//! Unpacks chosen parts of pinned archives into trees.

mod archive;
mod excerpts;
mod package;
mod rpm;
mod zip;

use std::collections::BTreeSet;

use rocsmith_diagnostic::{Error, Result};

pub(crate) use self::archive::{Format, Member, limit_for, read_tar};
pub use self::package::{Package, Packed};
use crate::store::Hasher;
use crate::{Engine, Entry, Pinned, Tree, files};

fn covers(kept: &str, path: &str) -> bool {
    path == kept || files::below(kept, path).is_some()
}

impl Engine {
    /// The contents of a source tarball, without its top folder.
    ///
    /// `keep` lists the folders and files to keep, which stay at their paths; an empty list keeps
    /// everything. Each must exist. Once the result is cached, the tarball is not needed.
    pub fn unpack_source(&self, tarball: &Pinned, keep: &[&str]) -> Result<Tree> {
        let tree = self.unpack_source_if_present(tarball, keep)?;
        match keep.iter().find(|kept| !tree.iter().any(|(path, _)| covers(kept, path))) {
            Some(absent) => Err(Error::failed(format!("{} has no `{absent}`", tarball.name()))),
            None => Ok(tree),
        }
    }

    /// As [`Engine::unpack_source`], but the tarball may lack what `keep` lists.
    pub fn unpack_source_if_present(&self, tarball: &Pinned, keep: &[&str]) -> Result<Tree> {
        let key = Hasher::key("source").part(tarball.digest.sha256()).list(keep).digest();
        self.store.cached_tree(&key, || {
            self.unpack_tarball(tarball, |path| {
                keep.is_empty() || keep.iter().any(|kept| covers(kept, path))
            })
        })
    }

    /// As [`Engine::unpack_source_if_present`], but what `omit` lists is left out.
    pub fn unpack_source_without(
        &self,
        tarball: &Pinned,
        keep: &[&str],
        omit: &[&str],
    ) -> Result<Tree> {
        let key = Hasher::key("part").part(tarball.digest.sha256()).list(keep).list(omit).digest();
        let among = |list: &[&str], path: &str| list.iter().any(|it| covers(it, path));
        let wanted = |path: &str| (keep.is_empty() || among(keep, path)) && !among(omit, path);
        self.store.cached_tree(&key, || self.unpack_tarball(tarball, wanted))
    }

    /// Those of `paths` that a source tarball has below its top folder, and any link above one.
    pub fn unpack_files(&self, tarball: &Pinned, paths: &[&str]) -> Result<Tree> {
        let key = Hasher::key("files").part(tarball.digest.sha256()).list(paths).digest();
        self.store.cached_tree(&key, || {
            let above = paths.iter().flat_map(|path| files::parent_folders(path));
            let wanted: BTreeSet<&str> = above.chain(paths.iter().copied()).collect();
            self.unpack_tarball(tarball, |path| wanted.contains(path))
        })
    }

    fn unpack_tarball(&self, tarball: &Pinned, wanted: impl Fn(&str) -> bool) -> Result<Tree> {
        let mut top = None;
        self.unpack(tarball, Format::Tarball, |path| {
            let (first, rest) = path.split_once('/').unwrap_or((path, ""));
            if rest.is_empty() || top.get_or_insert_with(|| first.to_owned()) != first {
                return Err(Error::bad_input(format!("`{path}` is not in one top folder")));
            }
            Ok(wanted(rest).then(|| rest.to_owned()))
        })
    }

    /// The files that a `.deb` installs inside `folder` and that `filter` accepts.
    ///
    /// Paths, those given to `filter` included, are relative to `folder`. `filter_key` stands for
    /// the filter in the cache key, so it must change whenever the filter's answers do.
    pub fn unpack_deb(
        &self,
        package: &Pinned,
        folder: &str,
        filter_key: &str,
        filter: impl Fn(&str) -> bool,
    ) -> Result<Tree> {
        let folder = folder.trim_matches('/');
        let key =
            Hasher::key("deb").part(package.digest.sha256()).list([folder, filter_key]).digest();
        self.store.cached_tree(&key, || {
            self.unpack(package, Format::Deb, |path| {
                Ok(files::below(folder, path).filter(|rest| filter(rest)).map(Into::into))
            })
        })
    }

    /// The files of a `.deb` that are for dpkg, such as `control` and `shlibs`.
    pub fn unpack_deb_control(&self, package: &Pinned) -> Result<Tree> {
        let key = Hasher::key("control").part(package.digest.sha256()).digest();
        let unpack = || self.unpack(package, Format::DebControl, |path| Ok(Some(path.into())));
        self.store.cached_tree(&key, unpack)
    }

    /// `place` gives a member's path in the tree, or none to leave the member out.
    fn unpack(
        &self,
        archive: &Pinned,
        format: Format,
        mut place: impl FnMut(&str) -> Result<Option<String>>,
    ) -> Result<Tree> {
        self.fetch(std::slice::from_ref(archive))?;
        let label = format!("unpack {}", archive.name());
        let stage = self.progress().byte_stage(label, archive.digest.size());
        let mut tree = Tree::new();
        self.read_archive(archive, format, &stage, &mut |path, member| {
            let placed = if matches!(member, Member::Folder) { None } else { place(path)? };
            let Some(placed) = placed else { return Ok(()) };
            let entry = match member {
                Member::Folder => return Ok(()),
                Member::Symlink(target) => Entry::Symlink(target),
                Member::HardLink(target) => place(&target)?
                    .and_then(|target| tree.get(&target).cloned())
                    .ok_or_else(|| dangling_link(path, &target))?,
                Member::File { executable, contents } => {
                    let mut blob = self.store.writer()?;
                    contents.copy(|bytes| blob.write(bytes))?;
                    Entry::File { digest: blob.commit()?, executable }
                }
            };
            tree.insert(placed, entry)
        })?;
        Ok(tree)
    }
}

pub(crate) fn dangling_link(path: &str, target: &str) -> Error {
    Error::bad_input(format!("`{path}` is a hard link to `{target}`, which was not unpacked"))
}
