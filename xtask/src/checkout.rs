//! The checkout that `cargo xtask` was run in.

use std::path::{Path, PathBuf};

use cargo_metadata::MetadataCommand;
use git2::{Repository, StatusOptions};
use rocsmith_build::Data;
use rocsmith_diagnostic::{Error, Result};

/// The workspace's folder.
pub(crate) fn root() -> Result<PathBuf> {
    // Cargo sets this when it runs the program, so it is right for a checkout that has moved.
    let package =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    let metadata = MetadataCommand::new().current_dir(package).no_deps().exec();
    let metadata =
        metadata.map_err(|error| Error::failed("cannot find the checkout").reason(error))?;
    Ok(metadata.workspace_root.into())
}

/// Its data folders, and its commit.
pub(crate) fn data() -> Result<Data> {
    let root = root()?;
    let mut data = Data::read(&root)?;
    data.revision = revision(&root).ok();
    Ok(data)
}

fn revision(root: &Path) -> Result<String, git2::Error> {
    let repository = Repository::open(root)?;
    let commit = repository.head()?.peel_to_commit()?.id();
    let changes = repository.statuses(Some(StatusOptions::new().include_untracked(true)))?;
    Ok(format!("{commit}{}", if changes.is_empty() { "" } else { "-dirty" }))
}
