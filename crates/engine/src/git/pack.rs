//! Commits as pack files, in which they travel to a machine with no network.

use std::io::Write;

use git2::{Buf, Oid, Repository};
use rocsmith_diagnostic::{Error, Result};

use super::{failed, find_commit};
use crate::store::Hasher;
use crate::{Digest, Engine};

fn key(id: Oid, depth: i32) -> Digest {
    Hasher::key("pack").part(id.as_bytes()).part(depth.to_le_bytes()).digest()
}

impl Engine {
    /// A pack in the store with the commit `id`, and for a `depth` of 2 its first parent.
    pub(crate) fn pack(&self, location: Option<&str>, id: Oid, depth: i32) -> Result<Digest> {
        let pack = self.with_commit(location, id, depth, |repository| {
            let parent = find_commit(repository, id)?.parent_ids().next().filter(|_| depth > 1);
            let (mut builder, mut bytes) = (repository.packbuilder().map_err(failed)?, Buf::new());
            [id].into_iter()
                .chain(parent)
                .try_for_each(|it| builder.insert_commit(it))
                .map_err(failed)?;
            builder.write_buf(&mut bytes).map_err(failed)?;
            self.store.put(&bytes)
        })?;
        self.keep_pack(id, depth, &pack).map(|()| pack)
    }

    /// Has `pack` tried before any repository. It need not be trusted: git names objects by their
    /// hashes, so a wrong one only lacks the commit.
    pub(crate) fn keep_pack(&self, id: Oid, depth: i32, pack: &Digest) -> Result<()> {
        self.store.put_record(&key(id, depth), pack)
    }

    /// What `read` gives from a pack that was kept, if there is one that serves.
    pub(super) fn read_pack<T>(
        &self,
        id: Oid,
        depth: i32,
        read: impl Fn(&Repository) -> Result<T>,
    ) -> Option<T> {
        let pack: Digest = self.store.record(&key(id, depth))?;
        let scratch = self.store.scratch().folder().ok()?;
        let repository = Repository::init_bare(scratch.path()).ok()?;
        let objects = repository.odb().ok()?;
        let mut writer = objects.packwriter().ok()?;
        let write =
            |bytes: &[u8]| writer.write_all(bytes).map_err(|it| Error::failed(it.to_string()));
        self.store.stream(&pack, write).ok()?;
        writer.commit().ok()?;
        read(&repository).ok()
    }
}
