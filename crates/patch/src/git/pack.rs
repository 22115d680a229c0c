//! Commits as pack files in the store, where a bundle puts them for a machine with no network.

use std::io::Write;

use git2::{Oid, Repository};
use rocsmith_diagnostic::{IoContext, Result};
use rocsmith_engine::{Digest, Engine, Hasher};

/// The key of the record that names the pack with the commit `id` and `depth` commits of history.
///
/// That pack need not be trusted: git names objects by their hashes, so a wrong one only lacks the
/// commit.
pub(super) fn pack_key(id: Oid, depth: i32) -> Digest {
    Hasher::key("pack").part(id.as_bytes()).part(depth.to_le_bytes()).digest()
}

/// What `read` gives from a pack in the store, if there is one and `read` succeeds on it.
pub(super) fn read_pack<T>(
    engine: &Engine,
    id: Oid,
    depth: i32,
    read: impl Fn(&Repository) -> Result<T>,
) -> Option<T> {
    let store = engine.store();
    let pack: Digest = store.record(&pack_key(id, depth))?;
    let scratch = store.scratch_folder().ok()?;
    let repository = Repository::init_bare(scratch.path()).ok()?;
    let objects = repository.odb().ok()?;
    let mut writer = objects.packwriter().ok()?;
    store.stream(&pack, |bytes| writer.write_all(bytes).at("write to", scratch.path())).ok()?;
    writer.commit().ok()?;
    read(&repository).ok()
}
