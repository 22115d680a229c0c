//! A commit as an input of a build, which a bundle carries as a pack file.

use git2::{Buf, Oid, Repository};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Attachment, Digest, Engine};

use super::changes::Changes;
use super::pack::pack_key;
use super::repository::{WITH_PARENT, find_commit, full_hash, git_error, with_commit};

/// A commit that a build reads.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Commit {
    /// A URL or an absolute path. With none, only a bundle can supply the commit.
    pub repository: Option<String>,
    /// Its full hash.
    pub hash: String,
    /// Whether only its diff against its first parent is read.
    pub with_parent: bool,
}

impl Attachment for Commit {
    fn fetch(&self, engine: &Engine) -> Result<(String, Digest)> {
        let id = full_hash(&self.hash)?;
        let depth = if self.with_parent { WITH_PARENT } else { 1 };
        let pack = with_commit(engine, self.repository.as_deref(), id, depth, |repository| {
            engine.store().put(&write_pack(repository, id, self.with_parent)?)
        })?;
        engine.store().put_record(&pack_key(id, depth), &pack)?;
        Ok((format!("commits/{id}-{depth}.pack"), pack))
    }

    fn record_key(name: &str) -> Option<Digest> {
        let (hash, depth) =
            name.strip_prefix("commits/")?.strip_suffix(".pack")?.split_once('-')?;
        Some(pack_key(full_hash(hash).ok()?, depth.parse().ok()?))
    }
}

fn write_pack(repository: &Repository, id: Oid, with_parent: bool) -> Result<Buf> {
    let mut builder = repository.packbuilder().map_err(git_error)?;
    if with_parent {
        for object in Changes::of(repository, id, |_| Ok(()))?.objects {
            builder.insert_object(object, None).map_err(git_error)?;
        }
    } else {
        builder.insert_commit(find_commit(repository, id)?.id()).map_err(git_error)?;
    }
    let mut bytes = Buf::new();
    builder.write_buf(&mut bytes).map_err(git_error)?;
    Ok(bytes)
}
