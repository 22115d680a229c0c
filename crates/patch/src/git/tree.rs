//! The files of a commit.

use git2::{FileMode, Oid, Repository};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Entry, Hasher, Tree, check_relative};

use super::repository::{find_commit, full_hash, git_error, with_commit};

/// Folders count too, since a few objects can name one another very many times.
const MAX_ENTRIES: usize = 1_000_000;
const MAX_BYTES: usize = 32 << 30;

/// The files of `commit`, without those of its submodules.
///
/// `repository` and `commit` are as for [`commit_diff`](crate::commit_diff), and the result is
/// cached too.
pub fn commit_tree(engine: &Engine, repository: Option<&str>, commit: &str) -> Result<Tree> {
    let id = full_hash(commit)?;
    let key = Hasher::key("checkout").part(id.as_bytes()).digest();
    let read = || with_commit(engine, repository, id, 1, |opened| files_of(engine, opened, id));
    engine.store().cached_tree(&key, read)
}

fn files_of(engine: &Engine, repository: &Repository, commit: Oid) -> Result<Tree> {
    let mut tree = Tree::new();
    let mut entries = 0;
    let mut bytes = 0;
    let mut pending = vec![(String::new(), find_commit(repository, commit)?.tree_id())];
    while let Some((above, id)) = pending.pop() {
        for entry in &repository.find_tree(id).map_err(git_error)? {
            let path = format!("{above}{}", String::from_utf8_lossy(entry.name_bytes()));
            check_relative(&path)?;
            let is = |mode: FileMode| entry.filemode() == i32::from(mode);
            entries += 1;
            if is(FileMode::Tree) {
                pending.push((path + "/", entry.id()));
            } else if !is(FileMode::Commit) {
                let blob = repository.find_blob(entry.id()).map_err(git_error)?;
                bytes += blob.size();
                let entry = if is(FileMode::Link) {
                    Entry::Symlink(String::from_utf8_lossy(blob.content()).into_owned())
                } else {
                    Entry::File {
                        digest: engine.store().put(blob.content())?,
                        executable: is(FileMode::BlobExecutable),
                    }
                };
                tree.insert(path, entry)?;
            }
            if entries > MAX_ENTRIES || bytes > MAX_BYTES {
                return Err(Error::failed(format!(
                    "it is over the limit of {MAX_ENTRIES} files and {} GiB",
                    MAX_BYTES >> 30
                )));
            }
        }
    }
    Ok(tree)
}
