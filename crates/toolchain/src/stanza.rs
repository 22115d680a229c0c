//! Reads the fields of a package's stanza in an index.

use deb822_fast::Paragraph;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Pinned, check_relative};

pub(crate) fn field<'a>(stanza: &'a Paragraph, name: &str) -> Result<&'a str> {
    stanza.get(name).ok_or_else(|| {
        let package = stanza.get("Package").unwrap_or("a package");
        Error::failed(format!("the index gives no `{name}` for {package}"))
    })
}

/// The library that compares versions takes only ASCII, as Debian's policy does.
pub(crate) fn version_of(stanza: &Paragraph) -> Result<&str> {
    let version = field(stanza, "Version")?;
    if !version.is_ascii() {
        return Err(Error::failed(format!("the index has `{version}`, which is not a version")));
    }
    Ok(version)
}

pub(crate) fn pinned(path: &str, digest: Digest) -> Result<Pinned> {
    let path = path.trim_start_matches("./");
    check_relative(path)?;
    Ok(Pinned::new(path, digest))
}
