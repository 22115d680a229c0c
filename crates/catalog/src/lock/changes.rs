//! How one lock differs from another.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Lock;
use crate::host::Host;

/// A package that is in only one of two locks, or has other files in each.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PackageChange {
    /// The layer that has it. `None` for a source package.
    pub layer: Option<String>,
    /// Its name.
    pub package: String,
    /// Its Debian version in the old lock.
    pub from: Option<String>,
    /// Its Debian version in the new lock.
    pub to: Option<String>,
}

/// The version and the digests of each package, by layer and name.
type Contents<'a> = BTreeMap<(Option<&'a str>, &'a str), (&'a str, Vec<&'a str>)>;

impl Lock {
    /// What has changed since `old`, in the sources and in the layers of `host`.
    pub fn changes_since(&self, old: &Self, host: Host) -> Vec<PackageChange> {
        let old = old.contents(host);
        let new = self.contents(host);
        let mut changes = Vec::new();
        for key @ (layer, package) in BTreeSet::from_iter(old.keys().chain(new.keys())) {
            if old.get(key) != new.get(key) {
                changes.push(PackageChange {
                    layer: layer.map(str::to_owned),
                    package: (*package).to_owned(),
                    from: old.get(key).map(|(version, _)| (*version).to_owned()),
                    to: new.get(key).map(|(version, _)| (*version).to_owned()),
                });
            }
        }
        changes
    }

    fn contents(&self, host: Host) -> Contents<'_> {
        let mut contents = Contents::new();
        for source in self.sources.values() {
            let digests = source.files.iter().map(|file| &*file.sha256).collect();
            contents.insert((None, &source.package), (&source.version, digests));
        }
        for (name, layer) in self.hosts.get(&host).into_iter().flatten() {
            for package in &layer.packages {
                let digests = vec![&*package.file.sha256];
                contents.insert((Some(name), &package.name), (&package.version, digests));
            }
        }
        contents
    }
}
