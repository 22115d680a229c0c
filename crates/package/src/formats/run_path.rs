//! Has programs and libraries find the libraries of the conda environment that they are installed in.
//!
//! The dynamic loader knows no such folder by itself, and would take the host's libraries.

use object_rewrite::Rewriter;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Entry, Store, Tree};

use crate::layout::relative;
use crate::linked::links_with_libraries;

/// `files`, with the way to `libdir` at the end of the run path of each that links with a library.
pub(super) fn with_run_path(store: &Store, files: &Tree, libdir: &str) -> Result<Tree> {
    let mut changed = files.clone();
    for (path, entry) in files.iter() {
        let Entry::File { digest, executable } = entry else { continue };
        let bytes = store.read(digest)?;
        if !links_with_libraries(&bytes) {
            continue;
        }
        let folder = path.rsplit_once('/').unwrap_or_default().0;
        let way = format!("$ORIGIN/{}", relative(folder, libdir));
        let bytes = add_to_run_path(&bytes, way).map_err(|error| {
            Error::failed(format!("cannot set the run path of {path}")).reason(error)
        })?;
        changed.remove(path);
        changed
            .insert(path, Entry::File { digest: store.put(&bytes)?, executable: *executable })?;
    }
    Ok(changed)
}

fn add_to_run_path(bytes: &[u8], folder: String) -> object_rewrite::Result<Vec<u8>> {
    let mut file = Rewriter::read(bytes)?;
    file.elf_add_runpath(&[folder.into_bytes()])?;
    let mut written = Vec::new();
    file.write(&mut written)?;
    Ok(written)
}
