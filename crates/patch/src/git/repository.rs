//! Opens the repository that has a commit, and fetches the commit if that is on a server.

use std::path::Path;

use git2::{
    AutotagOption, Commit, ErrorClass, ErrorCode, FetchOptions, Oid, RemoteCallbacks, Repository,
};
use rocsmith_diagnostic::{Cause, Error, Result};
use rocsmith_engine::{Engine, Mirror, redact};

use super::http::{self, Server};
use super::pack::read_pack;
use super::partial::fetch_changes;

/// The depth of history that a diff needs. Of those two commits it needs only what differs.
pub(super) const WITH_PARENT: i32 = 2;
pub(super) const MAX_FETCH_BYTES: usize = 4 << 30;

/// Calls `read` with a repository that has the commit `id`, and `depth` commits of its history.
/// With no `location`, only a pack in the store is tried.
pub(super) fn with_commit<T>(
    engine: &Engine,
    location: Option<&str>,
    id: Oid,
    depth: i32,
    read: impl Fn(&Repository) -> Result<T>,
) -> Result<T> {
    if let Some(packed) = read_pack(engine, id, depth, &read) {
        return Ok(packed);
    }
    let Some(location) = location else {
        return Err(Error::failed(format!("the cache lacks the commit {id}"))
            .reason("its repository is on the packager's machine, and a package may not name a path on this one")
            .hint(Cause::CommitNotBundled));
    };
    open_commit(engine, location, id, depth, read).map_err(|error| {
        error.context(format!("cannot take the commit {id} from {}", redact(location)))
    })
}

fn open_commit<T>(
    engine: &Engine,
    location: &str,
    id: Oid,
    depth: i32,
    read: impl Fn(&Repository) -> Result<T>,
) -> Result<T> {
    let local = |path: &Path| read(&Repository::open(path).map_err(git_error)?);
    if location.starts_with('/') {
        return local(location.as_ref());
    }
    let url: Mirror = location.parse()?;
    if let ("file", Ok(path)) = (url.secret_url().scheme(), url.secret_url().to_file_path()) {
        return local(&path);
    }
    if engine.config().offline {
        return Err(
            Error::failed("cannot work offline: the cache lacks it").hint(Cause::NotFetched)
        );
    }
    let scratch = engine.store().scratch_folder()?;
    let repository = Repository::init_bare(scratch.path()).map_err(git_error)?;
    let stage = engine.progress().byte_stage(format!("fetch {id}"), 0);
    let server = Server::new(engine, &url)?;
    if depth == WITH_PARENT && fetch_changes(&server, &repository, id, &stage)? {
        return read(&repository);
    }
    let fetch = |wanted: &[&str], depth| {
        let mut callbacks = RemoteCallbacks::new();
        let mut counted = 0;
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
    let fetched = http::with_client(&server, || {
        // Not every server hands out a bare hash.
        fetch(&[&id.to_string()], depth).or_else(|error| match error.class() {
            ErrorClass::Invalid => {
                fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"], 0)
            }
            _ => Err(error),
        })
    })?;
    fetched.map_err(|error| match error.code() {
        ErrorCode::User => too_large(),
        _ => git_error(error),
    })?;
    read(&repository)
}

pub(super) fn too_large() -> Error {
    Error::failed(format!("it is over the limit of {} GiB", MAX_FETCH_BYTES >> 30))
}

pub(super) fn full_hash(commit: &str) -> Result<Oid> {
    match Oid::from_str(commit) {
        Ok(id) if commit.len() == 40 => Ok(id),
        _ => {
            Err(Error::bad_input(format!("{commit:?} is not a full hash of 40 hexadecimal digits")))
        }
    }
}

pub(super) fn find_commit(repository: &Repository, id: Oid) -> Result<Commit<'_>> {
    repository.find_commit(id).map_err(|error| match error.code() {
        ErrorCode::NotFound => Error::failed("the repository has no such commit"),
        _ => git_error(error),
    })
}

pub(super) fn git_error(error: git2::Error) -> Error {
    Error::failed(redact(error.message()))
}
