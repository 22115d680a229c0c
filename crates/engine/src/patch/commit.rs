//! Takes the diff of an upstream commit from its git repository.

use std::path::Path;

use git2::{
    AutotagOption, DiffFindOptions, DiffFormat, DiffOptions, ErrorClass, ErrorCode, FetchOptions,
    Oid, RemoteCallbacks, Repository,
};
use rocsmith_diagnostic::{Error, Result};

use super::http;
use super::read::MAX_PATCH_BYTES;
use crate::fetch::redact;
use crate::store::Hasher;
use crate::{Engine, Mirror};

const MAX_FETCH_BYTES: usize = 4 << 30;

impl Engine {
    /// What `commit` changes below `folder`, against its first parent, as a patch for `-p1`.
    ///
    /// `repository` is an `https`, `http` or `file` URL, or an absolute path. `commit` is a full
    /// hash, which pins the result, so that is cached and the repository is needed only once.
    pub fn commit_diff(&self, repository: &str, commit: &str, folder: &str) -> Result<Vec<u8>> {
        let id = Oid::from_str(commit).ok().filter(|_| commit.len() == 40).ok_or_else(|| {
            Error::bad_input(format!("{commit:?} is not a full hash of 40 hexadecimal digits"))
        })?;
        let key = Hasher::key("commit").part(id.as_bytes()).part(folder).digest();
        if let Some(diff) = self.store.record(&key).and_then(|it| self.store.read(&it).ok()) {
            return Ok(diff);
        }
        let diff = self.uncached_diff(repository, id, folder).map_err(|error| {
            error.context(format!("cannot take the commit {id} from {}", redact(repository)))
        })?;
        self.store.put_record(&key, &self.store.put(&diff)?)?;
        Ok(diff)
    }

    fn uncached_diff(&self, location: &str, id: Oid, folder: &str) -> Result<Vec<u8>> {
        let local = |path: &Path| diff(&Repository::open(path).map_err(failed)?, id, folder);
        if location.starts_with('/') {
            return local(location.as_ref());
        }
        let url: Mirror = location.parse()?;
        if let ("file", Ok(path)) = (url.secret_url().scheme(), url.secret_url().to_file_path()) {
            return local(&path);
        }
        if self.config.offline {
            return Err(Error::failed("cannot work offline: the cache lacks it")
                .hint("run `fetch` with the same options while online, or drop `--offline`"));
        }
        let scratch = self.store.scratch().folder()?;
        let repository = Repository::init_bare(scratch.path()).map_err(failed)?;
        let stage = self.progress().byte_stage(format!("fetch {id}"), 0);
        let fetch = |wanted: &[&str], depth| {
            let (mut callbacks, mut counted) = (RemoteCallbacks::new(), 0);
            let stage = &stage;
            callbacks.transfer_progress(move |progress| {
                stage.tick(progress.received_bytes().saturating_sub(counted) as u64);
                counted = progress.received_bytes();
                counted <= MAX_FETCH_BYTES
            });
            let mut options = FetchOptions::new();
            options.remote_callbacks(callbacks).depth(depth).download_tags(AutotagOption::None);
            let mut remote = repository.remote_anonymous(url.secret_url().as_str())?;
            remote.fetch(wanted, Some(&mut options), None)
        };
        let fetched = http::with_client(&self.config, &url, || {
            // The commit and its parent are enough, but not every server hands out a bare hash.
            fetch(&[&id.to_string()], 2).or_else(|error| match error.class() {
                ErrorClass::Invalid => {
                    fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"], 0)
                }
                _ => Err(error),
            })
        })?;
        fetched.map_err(|error| match error.code() {
            ErrorCode::User => {
                Error::failed(format!("it is over the limit of {} GiB", MAX_FETCH_BYTES >> 30))
            }
            _ => failed(error),
        })?;
        diff(&repository, id, folder)
    }
}

fn failed(error: git2::Error) -> Error {
    Error::failed(redact(error.message())).hint("check the patch's `Repository` and `Commit`")
}

fn diff(repository: &Repository, id: Oid, folder: &str) -> Result<Vec<u8>> {
    let commit = repository.find_commit(id).map_err(|error| match error.code() {
        ErrorCode::NotFound => failed(git2::Error::from_str("the repository has no such commit")),
        _ => failed(error),
    })?;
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
        let mut diff = repository.diff_tree_to_tree(
            old.as_ref(),
            side(&commit)?.as_ref(),
            Some(&mut options),
        )?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        diff.print(DiffFormat::Patch, |_, _, line| {
            text.extend(matches!(line.origin(), ' ' | '-' | '+').then(|| line.origin() as u8));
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
    written.map_err(failed)?;
    // A shallow clone shows its oldest commit as one that adds every file.
    if commit.parent_count() == 0 && repository.is_shallow() {
        return Err(Error::failed("the repository is a shallow clone, which lacks its parent")
            .hint("run `git fetch --deepen=1` there"));
    }
    if text.is_empty() {
        return Err(Error::failed(format!("it changes nothing in `{folder}/`"))
            .hint("check the patch's `Commit` and `Folder`"));
    }
    Ok(text)
}
