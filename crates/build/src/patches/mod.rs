//! Joins the catalog's patches to the engine: their diffs, and the sources to try them on.

mod locked;
mod refresh;

use rocsmith_catalog::{Backport, Patch};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_patch::PatchFile;

pub use self::locked::LockedSource;
pub use self::refresh::refresh_into;
use crate::Data;

/// One of the catalog's patches, named `COMPONENT/NAME.patch`, with its diff. That is fetched if
/// the header only names a commit, and it is an error if it only says where to look.
pub fn patch_file(engine: &Engine, data: &Data, patch: &Patch) -> Result<PatchFile> {
    let name = format!("{}.patch", patch.id);
    let diff = match &patch.backport {
        _ if !patch.diff.is_empty() => patch.diff.clone(),
        Some(Backport { repository: Some(repository), commit: Some(commit), folder, .. }) => {
            rocsmith_patch::commit_diff(engine, data.reachable(repository), commit, folder)
                .map_err(|error| {
                    error.context(format!("cannot get the diff of the patch {name}"))
                })?
        }
        _ => {
            let place = patch.elsewhere().unwrap_or_default();
            return Err(Error::failed(format!("the patch {name} has no diff to apply"))
                .reason(format!("it only names {place}"))
                .hint("give its header a `Repository` and a `Commit`, or put the diff below it"));
        }
    };
    Ok(PatchFile::new(name, [patch.header.as_bytes(), &diff].concat()))
}
