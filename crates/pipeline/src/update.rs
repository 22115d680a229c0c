//! Refreshes a stack's lock from signed indexes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Host, Lock, LockedFile, LockedPackage, Stack};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{AptIndex, AptRequest, Engine, Pinned};
use serde::Serialize;

use crate::{Data, replace_file};

/// What [`update`] did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Update {
    /// The lock's file.
    pub path: PathBuf,
    /// How many of its lines are new.
    pub lines_added: usize,
    /// How many of its lines are gone.
    pub lines_removed: usize,
}

/// Locks `stack` for `host`, keeping the other hosts. On failure the file is as it was.
pub fn update(
    engine: &Engine,
    data: &Data,
    stack: &Stack,
    host: Host,
    keyring: Option<&Path>,
) -> Result<Update> {
    let top = data.overlays.last().map(|overlay| &overlay.folder);
    let folder = stack.overlay.as_ref().or(data.folder.as_ref()).or(top).ok_or_else(|| {
        Error::bad_input("the locks inside an installed rocsmith cannot be changed")
            .hint("pass `--data DIR` with a checkout, or run `cargo xtask update` in one")
            .hint("or pass `--overlay DIR`, to keep a lock of your own there")
    })?;
    let name = Lock::path(stack);
    let mut lock = Lock::load(&data.files, stack)
        .map_err(|error| error.hint(format!("restore {name}, or delete it to lock anew")))?;
    let index = read_indexes(engine, stack, &stack.suites, host, keyring)?;
    lock.update_host(stack, host, |names| {
        let names = names.iter().map(|name| index.pin(name)).collect::<Result<Vec<_>>>()?;
        let packages = index.resolve(&names)?.into_iter();
        packages.map(|it| LockedPackage::new(&it.name, &it.version, locked(&it.file)?)).collect()
    })?;
    let sources = || stack.components.values().filter_map(|supply| supply.source.as_ref());
    let mut other_indexes = BTreeMap::new();
    for suite in BTreeSet::from_iter(sources().filter_map(|source| source.suite.as_ref())) {
        let index = read_indexes(engine, stack, std::slice::from_ref(suite), host, keyring)?;
        other_indexes.insert(suite, index);
    }
    lock.update_sources(stack, |package| {
        let suite = sources().find(|it| it.package == package).and_then(|it| it.suite.as_ref());
        let index = suite.map_or(&index, |suite| &other_indexes[suite]);
        let supplies = |version: &str| {
            let mut users = stack.components.iter();
            users.all(|(name, supply)| {
                supply.source.as_ref().is_none_or(|source| source.package != package)
                    || stack.check_source_version(name, version).is_ok()
            })
        };
        // If none has the manifest's version, the lock says so of whichever it is given.
        let mut sources = index.sources(package)?;
        sources.sort_by_key(|source| (supplies(&source.version), source.version.clone()));
        let missing = || Error::failed(format!("the indexes have no source package {package}"));
        let source = sources.pop().ok_or_else(missing)?;
        Ok((source.version, source.files.iter().map(locked).collect::<Result<_>>()?))
    })?;

    let (path, new) = (folder.join(&name), lock.to_string());
    replace_file(&path, new.as_bytes())?;
    let old = data.files.get(&name).map(|bytes| String::from_utf8_lossy(bytes)).unwrap_or_default();
    let [old, new] = [&*old, &new].map(|text| text.lines().collect::<BTreeSet<_>>());
    let (lines_added, lines_removed) = (new.difference(&old).count(), old.difference(&new).count());
    Ok(Update { path, lines_added, lines_removed })
}

/// From the first mirror that gives indexes with good signatures.
fn read_indexes<'a>(
    engine: &'a Engine,
    stack: &Stack,
    suites: &[String],
    host: Host,
    keyring: Option<&Path>,
) -> Result<AptIndex<'a>> {
    let mut error = Error::failed("no Debian mirror is known")
        .hint("name one with `--mirror URL` or `ROCSMITH_MIRROR`");
    if engine.config().offline {
        return Err(Error::bad_input("`update` needs the network").hint("drop `--offline`"));
    }
    for mirror in &engine.config().mirrors {
        let strict = stack.allow_expired_indexes.is_none();
        let mut request = AptRequest::new(mirror.clone(), suites, host.name(), strict);
        if let Some(keyring) = keyring {
            request.keyring = keyring.to_owned();
        }
        match engine.apt_update(&request) {
            Ok(index) => return Ok(index),
            Err(failure) => error = failure,
        }
        engine.progress().message(format!("{mirror}: {}", error.headline()));
    }
    Err(error)
}

fn locked(file: &Pinned) -> Result<LockedFile> {
    LockedFile::new(&file.path, file.digest.size(), &file.digest.hex())
}
