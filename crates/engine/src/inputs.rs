//! All that a build takes from outside, and how that gets into another cache.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use rocsmith_diagnostic::{Error, IoContext, Result};

use crate::git::full_hash;
use crate::unpack::{Member, limit_for, read_tar};
use crate::{Config, Content, Digest, Engine, OutputFile, Pinned, files};

/// A bundle's first member, and what it holds.
const MARK: &str = "rocsmith-bundle";
const FORMAT: &str = "format = 1\n";

/// A commit that a build reads.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Commit {
    /// A URL or an absolute path. With none, only a bundle can supply the commit.
    pub repository: Option<String>,
    /// Its full hash.
    pub hash: String,
    /// Whether its first parent is read too, as for a diff.
    pub with_parent: bool,
}

/// What a build needs, and no earlier result can stand in for.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// The files of a mirror.
    pub files: BTreeSet<Pinned>,
    /// What came from elsewhere, and is in the store already.
    pub blobs: BTreeSet<Digest>,
    /// The commits of sources and of backports.
    pub commits: BTreeSet<Commit>,
}

impl Engine {
    /// Packs `inputs` into a tar file, in which the mirror's files have their own paths.
    /// Returns its size.
    pub fn write_bundle(&self, inputs: &Inputs, path: &Path) -> Result<u64> {
        let members = self.gather(inputs)?;
        let _stage = self.progress().stage(format!("write {}", path.display()), 0);
        let content = Content::generated(|sink| self.pack_bundle(&members, sink, path))?;
        let size = content.size();
        self.bundle_file(path).write(content)?;
        Ok(size)
    }

    /// Fails if a bundle at `path` would replace anything of the user's.
    pub fn may_write_bundle(&self, path: &Path) -> Result<()> {
        self.bundle_file(path).check()
    }

    fn bundle_file(&self, path: &Path) -> OutputFile {
        OutputFile {
            path: path.to_owned(),
            cache: Some(self.config.cache.clone()),
            owner: "bundle",
            writer: "the bundle",
            // A tar file starts with the name of its first member.
            is_ours: |start| start.starts_with(format!("{MARK}\0").as_bytes()),
        }
    }

    /// Writes the tar file to `sink`. Errors name `path`.
    fn pack_bundle(
        &self,
        members: &BTreeMap<String, Digest>,
        sink: &mut dyn Write,
        path: &Path,
    ) -> Result<()> {
        let mut tar = tar::Builder::new(sink);
        let mut add = |name: &str, size: u64, contents: &mut dyn Read| {
            let mut header = tar::Header::new_gnu();
            header.set_size(size);
            header.set_mode(files::file_mode(false));
            header.set_mtime(files::EPOCH.cast_unsigned());
            tar.append_data(&mut header, name, contents).at("write", path)
        };
        add(MARK, FORMAT.len() as u64, &mut FORMAT.as_bytes())?;
        for (name, digest) in members {
            add(name, digest.size(), &mut self.open_pinned(&Pinned::new(name, *digest))?)?;
        }
        tar.finish().at("write", path)
    }

    /// Takes a bundle's files into the store. Each is kept under its own digest, so a build uses
    /// only those that it pins.
    pub fn read_bundle(&self, path: &Path) -> Result<()> {
        let _stage = self.progress().stage(format!("read {}", path.display()), 0);
        let mut is_bundle = false;
        let visit = &mut |name: &str, member: Member<'_>| {
            let Member::File { contents, .. } = member else { return Ok(()) };
            if !is_bundle && name != MARK {
                return Err(Error::bad_input(format!("it does not start with `{MARK}`")));
            }
            let mut blob = self.store.writer()?;
            contents.copy(|bytes| blob.write(bytes))?;
            if std::mem::replace(&mut is_bundle, true) {
                return self.take(name, &blob.commit()?);
            }
            (blob.digest() == Digest::of(FORMAT.as_bytes())).then_some(()).ok_or_else(|| {
                Error::bad_input("its format is newer than this rocsmith; upgrade rocsmith")
            })
        };
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let opened = opened.map_err(|error| Error::bad_input(error.to_string()));
        opened.and_then(|(size, file)| read_tar(file, limit_for(size), visit)).map_err(|error| {
            let error = error.context(format!("cannot read the bundle {}", path.display()));
            if error.exit_code() == 2 {
                error.hint("`fetch --bundle FILE` writes one")
            } else {
                error
            }
        })
    }

    /// An engine with these settings, as `change` leaves them, whose cache has `inputs` and no
    /// result. That cache goes when this engine does.
    pub fn afresh(&self, inputs: &Inputs, change: impl FnOnce(&mut Config)) -> Result<Self> {
        let (members, parent) = (self.gather(inputs)?, self.store.temporary_folder());
        let cache = tempfile::tempdir_in(parent).at("create a folder in", parent)?.keep();
        let mut config = Config { cache, farm: None, ..self.config.clone() };
        change(&mut config);
        let fresh = Self::open(config)?;
        for (name, digest) in members {
            let mut blob = fresh.store.writer()?;
            self.store.stream(&digest, |bytes| blob.write(bytes))?;
            fresh.take(&name, &blob.commit()?)?;
        }
        Ok(fresh)
    }

    /// Fetches the commits of `inputs`, so that they can be read offline.
    pub fn fetch_commits(&self, inputs: &Inputs) -> Result<()> {
        inputs.commits.iter().try_for_each(|commit| self.pack_of(commit).map(drop))
    }

    /// The pack that has `commit`, and its name in a bundle.
    fn pack_of(&self, commit: &Commit) -> Result<(String, Digest)> {
        let (id, depth) = (full_hash(&commit.hash)?, 1 + i32::from(commit.with_parent));
        let pack = self.pack(commit.repository.as_deref(), id, depth)?;
        Ok((format!("commits/{id}-{depth}.pack"), pack))
    }

    /// Brings all of `inputs` into the store, and gives each its name in a bundle.
    fn gather(&self, inputs: &Inputs) -> Result<BTreeMap<String, Digest>> {
        self.fetch(&Vec::from_iter(inputs.files.iter().cloned()))?;
        let mut members =
            BTreeMap::from_iter(inputs.files.iter().map(|it| (it.path.clone(), it.digest)));
        members.extend(inputs.blobs.iter().map(|it| (format!("blobs/{}", it.hex()), *it)));
        for commit in &inputs.commits {
            members.extend([self.pack_of(commit)?]);
        }
        Ok(members)
    }

    /// Notes what the blob is, where its `name` in a bundle says more than its digest does.
    fn take(&self, name: &str, blob: &Digest) -> Result<()> {
        let pack =
            name.strip_prefix("commits/").and_then(|it| it.strip_suffix(".pack")?.split_once('-'));
        match pack.and_then(|(hash, depth)| Some((full_hash(hash).ok()?, depth.parse().ok()?))) {
            Some((id, depth)) => self.keep_pack(id, depth, blob),
            None => Ok(()),
        }
    }
}
