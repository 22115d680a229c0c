//! Locks: every file of a stack, pinned by path, size and SHA-256.

pub(crate) mod changes;
pub(crate) mod dates;
pub(crate) mod file;
pub(crate) mod new_version;
pub(crate) mod update;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use rocsmith_diagnostic::{Error, Result};
use semver::Version;
use serde::Serialize;

use self::dates::IndexDates;
use crate::host::Host;
use crate::stack::{Layer, Stack, is_tarball};
use crate::version::upstream_version;

/// The size of the largest file that can be locked: 1 TiB.
const MAX_SIZE: u64 = 1 << 40;

/// One file `manifests/locks/STACK.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lock {
    /// By component.
    sources: BTreeMap<String, LockedSource>,
    /// By host, then by layer.
    hosts: BTreeMap<Host, BTreeMap<String, LockedLayer>>,
}

/// A file on a Debian mirror.
#[derive(Debug, Clone, Serialize)]
pub struct LockedFile {
    /// Its path below the mirror's root.
    pub path: String,
    /// Its size in bytes.
    pub size: u64,
    /// Its SHA-256, in lower-case hexadecimal.
    pub sha256: String,
    /// The dates of the indexes that it was locked from. Two pins that differ only in these are of
    /// the same file, and are equal.
    #[serde(skip)]
    pub index_dates: Vec<DateTime<Utc>>,
}

impl Ord for LockedFile {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.path, self.size, &self.sha256).cmp(&(&other.path, other.size, &other.sha256))
    }
}

impl PartialOrd for LockedFile {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for LockedFile {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for LockedFile {}

/// A binary package.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct LockedPackage {
    /// The package's name.
    pub name: String,
    /// Its Debian version.
    pub version: String,
    /// Its `.deb` file.
    #[serde(flatten)]
    pub file: LockedFile,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct LockedSource {
    package: String,
    version: String,
    dates: IndexDates,
    files: Vec<LockedFile>,
}

/// A layer's packages, with the request that they answer.
#[derive(Debug, Clone, PartialEq, Eq)]
struct LockedLayer {
    suites: Vec<String>,
    dates: IndexDates,
    extends: Option<String>,
    requested: Vec<String>,
    packages: Vec<LockedPackage>,
}

impl Lock {
    /// The path of a stack's lock, relative to the folder that holds `manifests/`.
    pub fn path(stack: &Stack) -> String {
        format!("manifests/locks/{}.toml", stack.name)
    }

    /// The hosts that are locked.
    pub fn hosts(&self) -> impl Iterator<Item = Host> {
        self.hosts.keys().copied()
    }

    /// The packages that `layer` adds to the layers below it, sorted by name.
    ///
    /// Fails if the host is not locked, or if the stack's manifest has changed since.
    pub fn packages(&self, stack: &Stack, host: Host, layer: &str) -> Result<&[LockedPackage]> {
        let layers = self.hosts.get(&host).ok_or_else(|| self.no_such_host(stack, host))?;
        let mut packages: &[LockedPackage] = &[];
        for layer in stack.layer_chain(layer)? {
            if !layer.is_for(host) {
                let why = format!("{} has no layer `{}` on {host} hosts", stack.name, layer.name);
                return Err(Error::failed(why).reason("Debian does not build its packages there"));
            }
            let locked = layers.get(&layer.name);
            let locked = locked.ok_or_else(|| {
                stale(stack, format!("it has no layer `{}` for {host}", layer.name))
            })?;
            if let Some(change) = locked.change(stack, layer) {
                return Err(stale(
                    stack,
                    format!("in the layer `{}` for {host}, {change}", layer.name),
                ));
            }
            packages = &locked.packages;
        }
        Ok(packages)
    }

    /// The source tarballs of `component`, in the order of the stack's `tarballs`.
    ///
    /// Fails if the stack's manifest has changed since they were locked.
    pub fn source(&self, stack: &Stack, component: &str) -> Result<&[LockedFile]> {
        let wanted = stack.source(component)?;
        let locked = self.sources.get(component);
        let locked =
            locked.ok_or_else(|| stale(stack, format!("it has no source for {component}")))?;
        let same_files = locked.files.len() == wanted.tarballs.len()
            && locked
                .files
                .iter()
                .zip(&wanted.tarballs)
                .all(|(file, kind)| is_tarball(&file.path, kind));
        if locked.package != wanted.package || !same_files {
            return Err(stale(
                stack,
                format!("the stack asks for other source files for {component}"),
            ));
        }
        match version_change(component, &wanted.version, &locked.package, &locked.version) {
            Some(change) => Err(stale(stack, change)),
            None => Ok(&locked.files),
        }
    }

    /// The name and the Debian version of the source package that `component` is from.
    pub fn source_package(&self, component: &str) -> Option<(&str, &str)> {
        self.sources.get(component).map(|source| (&*source.package, &*source.version))
    }

    /// Whether some layer for `host` has the binary package `name`.
    pub fn has_package(&self, host: Host, name: &str) -> bool {
        let mut layers = self.hosts.get(&host).into_iter().flat_map(BTreeMap::values);
        layers.any(|layer| layer.packages.iter().any(|package| package.name == name))
    }

    /// The hosts that have a layer which was locked for another state of `stack`.
    pub fn stale_hosts(&self, stack: &Stack) -> Vec<Host> {
        let is_stale = |host: &Host| {
            stack.layers.iter().any(|layer| {
                let locked = self.hosts[host].get(&layer.name);
                locked.is_some_and(|locked| locked.change(stack, layer).is_some())
            })
        };
        self.hosts().filter(is_stale).collect()
    }

    /// The same lock for `host` alone, with only those of its layers that are `wanted`.
    #[must_use]
    pub fn narrowed(&self, host: Host, wanted: impl Fn(&str) -> bool) -> Self {
        let mut layers = self.hosts.get(&host).cloned().unwrap_or_default();
        layers.retain(|name, _| wanted(name));
        Self { sources: self.sources.clone(), hosts: [(host, layers)].into() }
    }

    fn no_such_host(&self, stack: &Stack, host: Host) -> Error {
        let hosts: Vec<_> = self.hosts().map(Host::name).collect();
        let coverage = if hosts.is_empty() {
            "is missing, or covers no host".to_owned()
        } else {
            format!("covers {}", hosts.join(", "))
        };
        Error::failed(format!("the stack {} has no lock for {host} hosts", stack.name))
            .reason(format!("{} {coverage}", Self::path(stack)))
            .hint(format!("run `rocsmith update --stack {} --host {host}` to add it", stack.name))
    }
}

impl LockedLayer {
    /// How the manifest differs from what was locked.
    fn change(&self, stack: &Stack, layer: &Layer) -> Option<String> {
        if self.suites != layer.suites {
            return Some(format!("the suites were {}", self.suites.join(", ")));
        }
        if self.extends != layer.extends {
            return Some("`extends` has changed".to_owned());
        }
        if let Some(name) = layer.packages.iter().find(|name| !self.requested.contains(name)) {
            return Some(format!("the stack now asks for `{name}`"));
        }
        if let Some(name) = self.requested.iter().find(|name| !layer.packages.contains(name)) {
            return Some(format!("the stack no longer asks for `{name}`"));
        }
        stack.components.iter().find_map(|(component, supply)| {
            let package = self
                .packages
                .iter()
                .find(|package| Some(&package.name) == supply.package.as_ref())?;
            version_change(component, &supply.version, &package.name, &package.version)
        })
    }
}

fn version_change(
    component: &str,
    wanted: &Version,
    package: &str,
    version: &str,
) -> Option<String> {
    if upstream_version(version).is_ok_and(|locked| locked == *wanted) {
        return None;
    }
    Some(format!("{package} is locked at {version}, but the stack says {component} {wanted}"))
}

fn stale(stack: &Stack, reason: String) -> Error {
    Error::failed(format!("{} does not match {}", Lock::path(stack), stack.path()))
        .reason(reason)
        .hint(format!("run `rocsmith update --stack {}`", stack.name))
}
