//! Reads Debian's signed indexes, to find what to pin, and the host's apt settings, to find
//! mirrors. It runs no program, so it works on a host without apt.

mod archive;
mod host;
mod openpgp;
mod packages;
mod relation;
mod release;
mod resolve;
mod sources;
#[cfg(test)]
mod tests;

use deb822_fast::Paragraph;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Pinned, check_relative};

pub use self::archive::Trust;
pub use self::host::HostSources;
pub use self::openpgp::Keyring;
pub use self::packages::{BinaryPackage, PackageIndex, package_index};
pub use self::resolve::Installation;
pub use self::sources::{SourcePackage, source_packages};

fn field<'a>(stanza: &'a Paragraph, name: &str) -> Result<&'a str> {
    stanza.get(name).ok_or_else(|| {
        let package = stanza.get("Package").unwrap_or("a package");
        Error::failed(format!("the index gives no `{name}` for {package}"))
    })
}

/// The library that compares versions takes only ASCII, as Debian's policy does.
fn version_of(stanza: &Paragraph) -> Result<&str> {
    let version = field(stanza, "Version")?;
    if !version.is_ascii() {
        return Err(Error::failed(format!("the index has `{version}`, which is not a version")));
    }
    Ok(version)
}

fn pinned(path: &str, digest: Digest) -> Result<Pinned> {
    let path = path.trim_start_matches("./");
    check_relative(path)?;
    Ok(Pinned::new(path, digest))
}
