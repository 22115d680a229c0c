//! The data and the matrix as an earlier commit had them.

use std::path::{Path, PathBuf};

use git2::{DiffOptions, Repository};
use rocsmith_build::Data;
use rocsmith_catalog::{Catalog, Files, MatrixCell};
use rocsmith_diagnostic::{Error, IoContext, Result};

/// In a checkout, these are the program itself, which is an input of every cell.
const PROGRAM: [&str; 4] = ["crates", "Cargo.toml", "Cargo.lock", "xtask/src/main.rs"];

/// What `--changed-since` compares with.
pub struct Baseline {
    /// An error says why no cell can be taken for unchanged.
    pub(crate) then: Result<(Data, Catalog, Vec<MatrixCell>), &'static str>,
}

/// A file that differs from the commit's, and its bytes there if it had any.
type Change = (PathBuf, Option<Vec<u8>>);

impl Baseline {
    /// Goes back to `revision` of the repository that has the matrix `file`. Data that is not in
    /// that repository is taken to be as it was.
    pub fn at(revision: &str, file: &Path, data: &Data) -> Result<Self> {
        let file = file.canonicalize().at("find", file)?;
        let changes = changes(revision, &file).map_err(|error| {
            Error::bad_input(format!("cannot compare with `{revision}`"))
                .reason(error.message())
                .hint("name a commit of the repository that has the matrix; a shallow clone may lack it")
        })?;
        let mut then = data.clone();
        let top = data.folder.as_deref().and_then(|folder| folder.canonicalize().ok());
        if top.as_deref().is_some_and(|top| changes.iter().any(|(path, _)| is_program(top, path))) {
            return Ok(Self { then: Err("rocsmith itself has changed") });
        }
        if let Some(top) = &top {
            undo(&changes, top, &mut then.files, |_| true);
        }
        for overlay in &mut then.overlays {
            let top = overlay.folder.canonicalize().at("find", &overlay.folder)?;
            undo(&changes, &top, &mut overlay.files, |_| true);
            // An overlay's recipes and locks are among the data's own files too.
            undo(&changes, &top, &mut then.files, |name| {
                name.starts_with("recipes/") || name.starts_with("manifests/locks/")
            });
        }
        let matrix = match changes.into_iter().find(|(path, _)| *path == file) {
            Some((_, bytes)) => bytes.unwrap_or_default(),
            None => std::fs::read(&file).at("read", &file)?,
        };
        let read = then
            .catalog()
            .and_then(|catalog| Ok((MatrixCell::read_all("", &matrix, &catalog)?, catalog)));
        Ok(Self {
            then: read
                .map(|(cells, catalog)| (then, catalog, cells))
                .map_err(|_| "that commit has no matrix and manifests that can be read"),
        })
    }
}

/// Whether `path` is part of rocsmith, and not of its tests, in the checkout at `top`.
fn is_program(top: &Path, path: &Path) -> bool {
    path.strip_prefix(top).is_ok_and(|inside| {
        PROGRAM.iter().any(|part| inside.starts_with(part))
            && !inside.iter().any(|component| component == "tests")
    })
}

/// Between `revision` and the files as they are, committed or not.
fn changes(revision: &str, file: &Path) -> Result<Vec<Change>, git2::Error> {
    let repository = Repository::discover(file.parent().unwrap_or(file))?;
    let tree = repository.revparse_single(revision.trim())?.peel_to_tree()?;
    let mut options = DiffOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true);
    let diff = repository.diff_tree_to_workdir_with_index(Some(&tree), Some(&mut options))?;
    let top =
        repository.workdir().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
    let each = diff.deltas().filter_map(|delta| {
        let old = delta.old_file();
        Some((
            top.join(old.path()?),
            repository.find_blob(old.id()).ok().map(|blob| blob.content().to_vec()),
        ))
    });
    Ok(each.collect())
}

/// Gives `files`, which were read from `top`, their earlier bytes where their names are `wanted`.
fn undo(changes: &[Change], top: &Path, files: &mut Files, wanted: impl Fn(&str) -> bool) {
    let is_data = |name: &&str| {
        Data::FOLDERS
            .iter()
            .chain([&Data::RECIPES])
            .any(|folder| Path::new(name).starts_with(folder))
    };
    for (path, bytes) in changes {
        let name = path
            .strip_prefix(top)
            .ok()
            .and_then(Path::to_str)
            .filter(is_data)
            .filter(|name| wanted(name));
        match (name, bytes) {
            (Some(name), Some(bytes)) => drop(files.insert(name.to_owned(), bytes.clone())),
            (Some(name), None) => drop(files.remove(name)),
            (None, _) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_above_a_checkout_do_not_decide_what_is_its_program() {
        for top in ["/ci/rocsmith", "/ci/tests/rocsmith"].map(Path::new) {
            assert!(is_program(top, &top.join("crates/gemm/src/lib.rs")));
            assert!(!is_program(top, &top.join("crates/cli/tests/e2e/main.rs")));
            assert!(!is_program(top, &top.join("README.md")));
            assert!(!is_program(top, Path::new("/ci/crates/lib.rs")));
        }
    }
}
