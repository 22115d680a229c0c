//! The binary packages of some suites, for one architecture.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use deb_version::compare_versions;
use deb822_fast::Paragraph;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine, Pinned};
use serde::{Deserialize, Serialize};

use crate::archive::{Trust, download_index, read_index};
use crate::stanza::{field, pinned, version_of};
use crate::{relation, release};

/// A binary package in an index.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BinaryPackage {
    /// Its name.
    pub name: String,
    /// Its Debian version.
    pub version: String,
    /// Its `.deb`.
    pub file: Pinned,
}

/// What an index says of a binary package. The relations are read only if it is ever considered.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) package: BinaryPackage,
    /// `Pre-Depends` and `Depends`.
    pub(crate) depends: String,
    /// `Conflicts` and `Breaks`.
    pub(crate) conflicts: String,
    pub(crate) provides: String,
    /// Its `Priority`, as a number that is lowest for `required`.
    rank: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Suite {
    pub(crate) name: String,
    pub(crate) is_opt_in: bool,
    /// The newest version of each package.
    entries: BTreeMap<String, Entry>,
}

/// The binary packages in `main` of some suites, from signed indexes.
#[derive(Debug)]
pub struct PackageIndex {
    pub(crate) architecture: String,
    suites: Vec<Suite>,
    dates: BTreeMap<String, DateTime<Utc>>,
    /// For each virtual package, the real ones that provide it in some suite.
    providers: BTreeMap<String, BTreeSet<String>>,
}

/// Downloads and checks the indexes of `suites` for a Debian architecture, such as `amd64`.
pub fn package_index(
    engine: &Engine,
    trust: &Trust,
    suites: &[String],
    architecture: &str,
) -> Result<PackageIndex> {
    let mut index = PackageIndex::empty(architecture);
    let file = index_name(architecture);
    for name in suites {
        let mut suite = Suite { name: name.clone(), ..Suite::default() };
        let release = read_index(engine, trust, name, &file, |stanza| suite.add(&stanza))?;
        suite.is_opt_in = release.is_opt_in();
        index.dates.insert(name.clone(), release.date);
        index.add(suite)?;
    }
    Ok(index)
}

/// The digests of the same indexes, which are checked but not read. They tell whether one has changed.
pub fn index_digests(
    engine: &Engine,
    trust: &Trust,
    suites: &[String],
    architecture: &str,
) -> Result<Vec<Digest>> {
    let mut digests = Vec::new();
    for suite in suites {
        let (_, file, _) = download_index(engine, trust, suite, &index_name(architecture))?;
        digests.push(file.digest);
    }
    Ok(digests)
}

fn index_name(architecture: &str) -> String {
    format!("main/binary-{architecture}/Packages")
}

impl Entry {
    pub(crate) fn new(package: BinaryPackage, stanza: &Paragraph) -> Self {
        let joined =
            |keys: [&str; 2]| keys.map(|key| stanza.get(key).unwrap_or_default()).join(",");
        let priorities = ["required", "important", "standard"];
        let rank = priorities.iter().position(|name| stanza.get("Priority") == Some(name));
        Self {
            package,
            depends: joined(["Pre-Depends", "Depends"]),
            conflicts: joined(["Conflicts", "Breaks"]),
            provides: stanza.get("Provides").unwrap_or_default().to_owned(),
            rank: rank.unwrap_or(priorities.len()),
        }
    }
}

impl Suite {
    pub(crate) fn add(&mut self, stanza: &Paragraph) -> Result<()> {
        let name = field(stanza, "Package")?;
        let version = version_of(stanza)?;
        let known = self.entries.get(name);
        if known.is_some_and(|known| compare_versions(&known.package.version, version).is_ge()) {
            return Ok(());
        }
        let path = field(stanza, "Filename")?;
        let digest = release::digest(path, field(stanza, "SHA256")?, field(stanza, "Size")?)?;
        let file = pinned(path, digest)?;
        let package = BinaryPackage { name: name.to_owned(), version: version.to_owned(), file };
        let entry = Entry::new(package, stanza);
        self.entries.insert(name.to_owned(), entry);
        Ok(())
    }
}

impl PackageIndex {
    /// An index with no package, against which only what is installed or given as a file resolves.
    pub fn empty(architecture: &str) -> Self {
        Self {
            architecture: architecture.to_owned(),
            suites: Vec::new(),
            dates: BTreeMap::new(),
            providers: BTreeMap::new(),
        }
    }

    pub(crate) fn add(&mut self, suite: Suite) -> Result<()> {
        for (name, entry) in &suite.entries {
            for provided in relation::parse(&entry.provides, &self.architecture)?.concat() {
                self.providers.entry(provided.name.to_owned()).or_default().insert(name.clone());
            }
        }
        self.suites.push(suite);
        Ok(())
    }

    /// The date of each suite's index.
    pub fn dates(&self) -> &BTreeMap<String, DateTime<Utc>> {
        &self.dates
    }

    /// The version of `name` that apt would install: the newest, but from a suite such as
    /// experimental only if no other has the package.
    pub(crate) fn candidate(&self, name: &str) -> Option<&Entry> {
        let offers = self.suites.iter();
        let offers = offers.filter_map(|suite| Some((!suite.is_opt_in, suite.entries.get(name)?)));
        let best = offers.max_by(|(a_is_usual, a), (b_is_usual, b)| {
            let by_version = compare_versions(&a.package.version, &b.package.version);
            a_is_usual.cmp(b_is_usual).then(by_version)
        });
        Some(best?.1)
    }

    /// The entry for exactly this version, if some suite still has it.
    pub(crate) fn exact(&self, name: &str, version: &str) -> Option<&Entry> {
        let mut entries = self.suites.iter().filter_map(|suite| suite.entries.get(name));
        entries.find(|entry| entry.package.version == version)
    }

    /// The candidates that may provide the virtual package `name`, the most essential first.
    pub(crate) fn providers(&self, name: &str) -> Vec<&Entry> {
        let names = self.providers.get(name).into_iter().flatten();
        let mut entries = Vec::from_iter(names.filter_map(|name| self.candidate(name)));
        entries.sort_by_key(|entry| entry.rank);
        entries
    }

    /// The package that a layer asks for as `NAME` or `NAME/SUITE`.
    pub(crate) fn requested(&self, request: &str) -> Result<&Entry> {
        let suites = || Vec::from_iter(self.suites.iter().map(|suite| &*suite.name)).join(" or ");
        if let Some((name, wanted)) = request.split_once('/') {
            let suite = self.suites.iter().find(|suite| suite.name == wanted);
            let suite = suite.ok_or_else(|| {
                Error::bad_input(format!("`{request}` names a suite that the stack does not use"))
                    .hint(format!("its packages come from {}", suites()))
            })?;
            return suite.entries.get(name).ok_or_else(|| self.missing(name, wanted));
        }
        self.candidate(request).ok_or_else(|| self.missing(request, &suites()))
    }

    fn missing(&self, name: &str, suites: &str) -> Error {
        let error = Error::failed(format!("there is no package `{name}` in {suites}"));
        if let Some(providers) = self.providers.get(name) {
            let providers = Vec::from_iter(providers.iter().map(String::as_str)).join(", ");
            return error.hint(format!("it is virtual: name one of {providers}"));
        }
        // A new major version of a library or a compiler comes under a new name, and users mistype.
        let stem = |name: &str| {
            name.replace(|character: char| character.is_ascii_digit() || character == '.', "")
        };
        let all = self.suites.iter().flat_map(|suite| suite.entries.keys().map(String::as_str));
        let is_near =
            |other: &&str| stem(other) == stem(name) || strsim::osa_distance(other, name) == 1;
        let others = all.filter(|other| *other != name && other.len().abs_diff(name.len()) < 8);
        let renamed = BTreeSet::from_iter(others.filter(is_near));
        if renamed.is_empty() {
            return error;
        }
        error.hint(format!("the index has {}", Vec::from_iter(renamed).join(", ")))
    }
}
