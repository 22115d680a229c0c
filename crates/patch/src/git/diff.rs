//! Takes the diff of an upstream commit from its git repository.

use git2::{DiffFindOptions, DiffFormat, DiffOptions, ErrorCode, Oid, Repository};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Hasher};

use super::changes::Changes;
use super::repository::{WITH_PARENT, find_commit, full_hash, git_error, with_commit};
use crate::read::MAX_PATCH_BYTES;

/// What `commit` changes below `folder`, against its first parent, as a patch for `-p1`.
///
/// `repository` is an `https`, `http` or `file` URL, or an absolute path. With none, a bundle
/// must have supplied the commit. `commit` is a full hash, which pins the result, so that is
/// cached and the repository is needed only once.
pub fn commit_diff(
    engine: &Engine,
    repository: Option<&str>,
    commit: &str,
    folder: &str,
) -> Result<Vec<u8>> {
    let id = full_hash(commit)?;
    let key = Hasher::key("commit").part(id.as_bytes()).part(folder).digest();
    if let Some(diff) =
        engine.store().record(&key).and_then(|digest| engine.store().read(&digest).ok())
    {
        return Ok(diff);
    }
    let diff = with_commit(engine, repository, id, WITH_PARENT, |opened| diff(opened, id, folder));
    let diff =
        diff.map_err(|error| error.default_hint("check the patch's `Repository` and `Commit`"))?;
    engine.store().put_record(&key, &engine.store().put(&diff)?)?;
    Ok(diff)
}

fn diff(repository: &Repository, id: Oid, folder: &str) -> Result<Vec<u8>> {
    let commit = find_commit(repository, id)?;
    // A shallow clone shows its oldest commit as one that adds every file.
    if commit.parent_count() == 0 && repository.is_shallow() {
        return Err(Error::failed("the repository is a shallow clone, which lacks its parent")
            .hint("run `git fetch --deepen=1` there"));
    }
    let start = if folder.is_empty() {
        String::new()
    } else {
        format!("{}/", folder.trim_end_matches('/'))
    };
    let changed = Changes::of(repository, id, |_| Ok(()))?.paths;
    let paths =
        Vec::from_iter(changed.iter().filter_map(|path| path.strip_prefix(start.as_bytes())));
    if paths.is_empty() {
        return Err(Error::failed(format!("it changes nothing in `{folder}/`"))
            .hint("check the patch's `Commit` and `Folder`"));
    }
    let mut text = Vec::new();
    let mut write = || {
        let side = |commit: &git2::Commit| {
            let top = repository.find_tree(commit.tree_id())?;
            match top.get_path(folder.as_ref()) {
                _ if folder.is_empty() => Ok(Some(top)),
                Ok(entry) => repository.find_tree(entry.id()).map(Some),
                Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
                Err(error) => Err(error),
            }
        };
        let old = if commit.parent_count() == 0 { None } else { side(&commit.parent(0)?)? };
        // Whatever the user's git configuration says.
        let mut options = DiffOptions::new();
        options.old_prefix("a/").new_prefix("b/").id_abbrev(12);
        // The repository may lack every other folder.
        options.disable_pathspec_match(true);
        for path in &paths {
            options.pathspec(*path);
        }
        let mut diff = repository.diff_tree_to_tree(
            old.as_ref(),
            side(&commit)?.as_ref(),
            Some(&mut options),
        )?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        diff.print(DiffFormat::Patch, |_, _, line| {
            if let sign @ (' ' | '-' | '+') = line.origin() {
                text.push(sign as u8);
            }
            text.extend(line.content());
            text.len() <= MAX_PATCH_BYTES
        })
    };
    let written = write();
    if text.len() > MAX_PATCH_BYTES {
        return Err(Error::failed(format!(
            "its diff is over the limit of {MAX_PATCH_BYTES} bytes"
        )));
    }
    written.map_err(git_error)?;
    Ok(text)
}
