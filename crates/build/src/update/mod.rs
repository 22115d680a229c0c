//! Refreshes a stack's lock from signed indexes, and follows its suites to new versions.

mod keyring;
mod manifests;
mod sources;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rocsmith_catalog::{
    Catalog, Host, IndexDates, Lock, LockedFile, LockedPackage, NewVersion, PackageChange, Stack,
    Unresolved,
};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Pinned, edit_file};
use rocsmith_toolchain::{BinaryPackage, Installation, PackageIndex, Trust};

pub use self::verdicts::{Outcome, Verdicts};
use crate::Data;

/// What [`update`] is to lock.
#[derive(Debug, Clone)]
pub struct UpdateRequest<'a> {
    /// The stack.
    pub stack: &'a Stack,
    /// The architecture to lock for. The lock keeps the others.
    pub host: Host,
    /// The layers to refresh. With none, all are, and the sources too.
    pub layers: &'a [String],
    /// The keys that may have signed the indexes. By default the locked copy of Debian's.
    pub keyring: Option<&'a Path>,
    /// Find out what would change, and write nothing.
    pub dry_run: bool,
}

/// What [`update`] did.
#[derive(Debug, Clone)]
pub struct Update {
    /// The lock's file.
    pub path: PathBuf,
    /// How many of its lines are new.
    pub lines_added: usize,
    /// How many of its lines are gone.
    pub lines_removed: usize,
    /// The date of each suite's index.
    pub dates: IndexDates,
    /// The layers that were refreshed.
    pub layers: Vec<String>,
    /// The packages that are new, gone or of another version.
    pub changes: Vec<PackageChange>,
    /// The components that have moved to a new upstream version.
    pub new_versions: Vec<NewVersion>,
    /// The manifests that were edited to follow them.
    pub manifests: Vec<PathBuf>,
    /// What the resolver says of the stack with them. Empty if there are none.
    pub verdicts: Vec<Verdicts>,
    /// The hosts for which some locked layer does not match the stack, and needs an update too.
    pub stale_hosts: Vec<Host>,
}

/// Locks a stack anew. No file is written until the new lock and manifests are known to agree.
pub fn update(
    engine: &Engine,
    data: &Data,
    catalog: &Catalog,
    request: &UpdateRequest<'_>,
) -> Result<Update> {
    let UpdateRequest { stack, host, .. } = *request;
    let folder = lock_folder(data, stack)?;
    let name = Lock::path(stack);
    let old = Lock::load(&data.files, stack)
        .map_err(|error| error.hint(format!("restore {name}, or delete it to lock anew")))?;
    for layer in request.layers {
        stack.layer_chain(layer)?;
    }
    if engine.config().offline {
        return Err(Error::bad_input("`update` needs the network").hint("drop `--offline`"));
    }
    let trust = trust(engine, data, catalog, stack, request.keyring)?;

    let mut lock = old.clone();
    let mut indexes = BTreeMap::new();
    let mut dates = IndexDates::new();
    for suites in BTreeSet::from_iter(stack.layers.iter().map(|layer| &layer.suites[..])) {
        let index = rocsmith_toolchain::package_index(engine, &trust, suites, host.name())?;
        dates.extend(index.dates().clone());
        indexes.insert(suites, index);
    }
    let resolve = |layer: &Unresolved<'_>| resolve_layer(&indexes[layer.suites], layer);
    let layers = lock.update_layers(stack, host, request.layers, &dates, resolve)?;
    let mut new_versions = lock.new_versions(stack, host, &layers)?;
    let sources = sources::choose(engine, &trust, request, &lock, &mut new_versions)?;

    let edited = manifests::follow(data, stack, folder, &new_versions)?;
    let new_stack = edited.catalog.lockable(Some(&stack.name))?;
    lock.check_versions(new_stack, host, &layers)?;
    sources::pin(&mut lock, new_stack, &sources)?;
    let mut verdicts = Vec::new();
    if !new_versions.is_empty() {
        verdicts = verdicts::compare(catalog, &edited.catalog, new_stack)?;
    }

    let path = folder.join(&name);
    let new_text = lock.to_string();
    if !request.dry_run {
        for (path, text) in &edited.files {
            edit_file(path, text.as_bytes())?;
        }
        edit_file(&path, new_text.as_bytes())?;
    }
    let old_text = String::from_utf8_lossy(data.files.get(&name).map_or(&[], Vec::as_slice));
    let old_lines = BTreeSet::from_iter(old_text.lines());
    let new_lines = BTreeSet::from_iter(new_text.lines());
    Ok(Update {
        path,
        lines_added: new_lines.difference(&old_lines).count(),
        lines_removed: old_lines.difference(&new_lines).count(),
        dates,
        layers,
        changes: lock.changes_since(&old, host),
        new_versions,
        manifests: edited.files.iter().map(|(path, _)| path.clone()).collect(),
        verdicts,
        stale_hosts: lock.stale_hosts(new_stack),
    })
}

/// Which indexes of `stack` are trusted: those signed by a key in `keyring`, or else by Debian.
pub(crate) fn trust(
    engine: &Engine,
    data: &Data,
    catalog: &Catalog,
    stack: &Stack,
    keyring: Option<&Path>,
) -> Result<Trust> {
    Ok(Trust {
        keyring: keyring::load(engine, data, catalog, keyring)?,
        check_valid_until: stack.allow_expired_indexes.is_none(),
    })
}

/// The folder whose `manifests/locks/` gets the lock.
fn lock_folder<'a>(data: &'a Data, stack: &'a Stack) -> Result<&'a Path> {
    let top = data.overlays.last().map(|overlay| &overlay.folder);
    let folder = stack.overlay.as_ref().or(data.folder.as_ref()).or(top);
    folder.map(PathBuf::as_path).ok_or_else(|| {
        Error::bad_input("the locks inside an installed rocsmith cannot be changed")
            .hint("pass `--data DIR` with a checkout, or run `cargo xtask update` in one")
            .hint("or pass `--overlay DIR`, to keep a lock of your own there")
    })
}

fn resolve_layer(index: &PackageIndex, layer: &Unresolved<'_>) -> Result<Vec<LockedPackage>> {
    let installation = Installation {
        requested: layer.requested,
        files: &[],
        installed: layer.below.iter().map(|package| (&*package.name, &*package.version)).collect(),
        preferred: layer.previous.iter().map(|package| &*package.name).collect(),
    };
    locked_packages(&index.resolve(&installation)?)
}

pub(crate) fn locked_packages(chosen: &[BinaryPackage]) -> Result<Vec<LockedPackage>> {
    let mut packages = Vec::new();
    for package in chosen {
        packages.push(LockedPackage::new(&package.name, &package.version, locked(&package.file)?)?);
    }
    Ok(packages)
}

fn locked(file: &Pinned) -> Result<LockedFile> {
    LockedFile::new(&file.path, file.digest.size(), &file.digest.hex())
}
