//! The keys that `update` trusts.

use std::path::Path;

use rocsmith_catalog::{Catalog, Lock};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Engine;
use rocsmith_toolchain::Keyring;

use crate::Data;
use crate::locked::pinned;

/// The package that has Debian's keys, and the layer of a stack that pins it.
const PACKAGE: &str = "debian-archive-keyring";
const LAYER: &str = "keyring";

/// Reads the keyring in `file`. With none, it takes Debian's from the package that a lock pins, so
/// that the keys are as trusted as the toolchain is.
pub(super) fn load(
    engine: &Engine,
    data: &Data,
    catalog: &Catalog,
    file: Option<&Path>,
) -> Result<Keyring> {
    if let Some(file) = file {
        let bytes = std::fs::read(file).at("read the keyring", file)?;
        return Keyring::parse(file.display().to_string(), &bytes);
    }
    locked_keyring(engine, data, catalog).map_err(|error| {
        error.context("cannot get Debian's keys, to check the indexes with").hint(format!(
            "name a keyring with `--keyring FILE`, such as {PACKAGE}.gpg from your distro's package"
        ))
    })
}

fn locked_keyring(engine: &Engine, data: &Data, catalog: &Catalog) -> Result<Keyring> {
    let missing = || Error::failed(format!("no stack has {PACKAGE} in a layer `{LAYER}`"));
    let stack = catalog.stacks().iter().find(|stack| stack.layer_chain(LAYER).is_ok());
    let stack = stack.ok_or_else(missing)?;
    let lock = Lock::load(&data.files, stack)?;
    // The package is the same for every architecture.
    let packages = lock.hosts().flat_map(|host| lock.packages(stack, host, LAYER));
    let package = packages.flatten().find(|package| package.name == PACKAGE).ok_or_else(missing)?;

    // One of the two names is a link to the other.
    let is_keyring =
        |name: &str| [".gpg", ".pgp"].iter().any(|end| name == format!("{PACKAGE}{end}"));
    let tree =
        engine.unpack_deb(&pinned(&package.file)?, "usr/share/keyrings", PACKAGE, is_keyring)?;
    let digest = tree.iter().find_map(|(_, entry)| entry.digest());
    let digest = digest.ok_or_else(|| Error::failed(format!("{PACKAGE} has no keyring")))?;
    Keyring::parse(format!("{PACKAGE} {}", package.version), &engine.store().read(digest)?)
}
