//! Keeps the simulator's result for each shard.

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::{Shard, Solution, helper_file_name};

use super::result::SmokeResult;
use super::selection::Selection;
use crate::library::{Library, stored_name};

/// The result of `run` for `shard`, from the cache if nothing that it depends on has changed.
/// `toolchain` names the disassembler.
pub(super) fn cached(
    library: &Library<'_>,
    toolchain: &Digest,
    shard: &Shard,
    selection: Selection,
    run: impl FnOnce() -> Result<SmokeResult>,
) -> Result<SmokeResult> {
    let key = key(library, toolchain, shard, selection);
    let uncacheable = |error| Error::failed("cannot cache a smoke test's result").reason(error);
    let json = library
        .engine
        .memo("smoke", &[key.as_bytes()], || serde_json::to_vec(&run()?).map_err(uncacheable))?;
    serde_json::from_slice(&json).map_err(uncacheable)
}

/// The settings of the test, and the name and digest of each file that the shard's kernels need.
fn key(library: &Library<'_>, toolchain: &Digest, shard: &Shard, selection: Selection) -> String {
    let target = library.target;
    let is_portable = shard.file.solutions.iter().any(Solution::is_portable);
    let mut key = format!("{target} {toolchain} {selection:?} {:?}", library.defects);
    key += &format!(" {} {}", target.processor().multiprocessors(), library.folder.loader());
    key += &format!(" {} {is_portable}", library.seed);

    let table = stored_name(&shard.file_name(), |name| library.files.get(name).is_some());
    let mut names = Vec::from_iter(library.solutions_by_file(shard).into_keys());
    names.extend([table.unwrap_or_default(), helper_file_name(library.processor())]);
    for name in names {
        for (file, _) in library.code().builds_of(&name) {
            let digest = library.files.get(&file).and_then(|entry| entry.digest());
            key += &format!(" {file} {digest:?}");
        }
    }
    key
}
