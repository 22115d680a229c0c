//! Source packages.

use chrono::{DateTime, Utc};
use deb_version::compare_versions;
use deb822_fast::Paragraph;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Pinned};

use crate::archive::{Trust, read_index};
use crate::release;
use crate::stanza::{field, pinned, version_of};

/// A source package in an index.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourcePackage {
    /// Its name.
    pub name: String,
    /// Its Debian version.
    pub version: String,
    /// Its `.dsc` and tarballs, sorted by path.
    pub files: Vec<Pinned>,
    /// The suite whose index lists it.
    pub suite: String,
    /// The date of that index.
    pub index_date: DateTime<Utc>,
    /// Whether it is the suite's own version. The others are from a suite such as experimental, or
    /// are kept only because some binary package was built with them.
    pub is_current: bool,
}

/// Every version of the source packages `names` in `main` of `suites`, the newest first.
pub fn source_packages(
    engine: &Engine,
    trust: &Trust,
    suites: &[String],
    names: &[&str],
) -> Result<Vec<SourcePackage>> {
    let mut packages = Vec::new();
    for suite in suites {
        let mut stanzas = Vec::new();
        let release = read_index(engine, trust, suite, "main/source/Sources", |stanza| {
            if names.contains(&field(&stanza, "Package")?) {
                stanzas.push(stanza);
            }
            Ok(())
        })?;
        for stanza in &stanzas {
            packages.push(source_package(stanza, &release)?);
        }
    }
    packages.sort_by(|a, b| compare_versions(&b.version, &a.version));
    Ok(packages)
}

fn source_package(stanza: &Paragraph, release: &release::Release) -> Result<SourcePackage> {
    let folder = field(stanza, "Directory")?;
    let mut files = Vec::new();
    for (name, digest) in release::checksums(field(stanza, "Checksums-Sha256")?)? {
        files.push(pinned(&format!("{folder}/{name}"), digest)?);
    }
    files.sort();
    Ok(SourcePackage {
        name: field(stanza, "Package")?.into(),
        version: version_of(stanza)?.into(),
        files,
        suite: release.suite.clone(),
        index_date: release.date,
        is_current: !release.is_opt_in() && stanza.get("Extra-Source-Only") != Some("yes"),
    })
}
