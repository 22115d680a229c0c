//! Putting what an index lists into a lock.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};

use super::dates::{self, IndexDates};
use super::new_version::NewVersion;
use super::{Lock, LockedFile, LockedLayer, LockedPackage, LockedSource, MAX_SIZE};
use crate::host::Host;
use crate::stack::{Stack, is_tarball};
use crate::version::upstream_version;
use crate::words;

fn unusable(reason: String) -> Error {
    Error::failed("the package index has an entry that cannot be locked").reason(reason)
}

impl LockedFile {
    /// Checks that the path stays below the mirror's root, and that the digest is one.
    pub fn new(path: &str, size: u64, sha256: &str) -> Result<Self> {
        if size > MAX_SIZE {
            return Err(unusable(format!("{size} bytes is more than the limit of {MAX_SIZE}")));
        }
        Ok(Self {
            path: words::relative_path(path).map_err(unusable)?,
            size,
            sha256: words::sha256(&sha256.to_ascii_lowercase()).map_err(unusable)?,
            index_dates: Vec::new(),
        })
    }
}

impl LockedPackage {
    /// Checks the name and the version.
    pub fn new(name: &str, version: &str, file: LockedFile) -> Result<Self> {
        let name = words::name(name).map_err(unusable)?;
        Ok(Self { name, version: words::package_version(version).map_err(unusable)?, file })
    }
}

/// A layer whose packages are to be found.
#[derive(Debug)]
pub struct Unresolved<'a> {
    /// What it asks for, each as `NAME` or `NAME/SUITE`.
    pub requested: &'a [String],
    /// The suites to find those in.
    pub suites: &'a [String],
    /// The packages of the layers below it.
    pub below: Vec<&'a LockedPackage>,
    /// The packages that it had until now.
    pub previous: &'a [LockedPackage],
}

impl Lock {
    /// Locks layers of one host anew from indexes of `dates`, and returns their names.
    ///
    /// With none `named` that is all layers. Otherwise it is those, any layer below them that is not
    /// locked as the stack now has it, and any on top of a layer whose packages change. `resolve`
    /// returns the packages that a layer adds to those below. On failure the lock is unchanged.
    pub fn update_layers(
        &mut self,
        stack: &Stack,
        host: Host,
        named: &[String],
        dates: &IndexDates,
        mut resolve: impl FnMut(&Unresolved<'_>) -> Result<Vec<LockedPackage>>,
    ) -> Result<Vec<String>> {
        let mut needed = BTreeSet::new();
        for name in named {
            needed.extend(stack.layer_chain(name)?.into_iter().map(|layer| &layer.name));
        }
        let mut layers = self.hosts.get(&host).cloned().unwrap_or_default();
        layers.retain(|name, _| stack.layers.iter().any(|layer| layer.name == *name));
        let mut refreshed = Vec::new();
        let mut changed = BTreeSet::new();
        for layer in &stack.layers {
            let old = layers.get(&layer.name);
            let is_stale = old.is_none_or(|old| old.change(stack, layer).is_some());
            let has_new_base = layer.extends.as_ref().is_some_and(|base| changed.contains(base));
            let is_wanted = named.is_empty()
                || named.contains(&layer.name)
                || is_stale && needed.contains(&layer.name)
                || has_new_base && old.is_some();
            if !is_wanted || !layer.is_for(host) {
                continue;
            }

            let lower = stack.layer_chain(&layer.name)?;
            let lower = lower.iter().filter(|lower| lower.name != layer.name);
            let lower = Vec::from_iter(lower.filter_map(|lower| layers.get_key_value(&lower.name)));
            let previous = old.map_or(&[][..], |old| &old.packages);
            let below = lower.iter().flat_map(|(_, locked)| &locked.packages).collect();
            let unresolved =
                Unresolved { requested: &layer.packages, suites: &layer.suites, below, previous };
            let mut packages = resolve(&unresolved).map_err(|error| {
                let kept =
                    lower.iter().map(|(name, _)| *name).find(|name| !refreshed.contains(*name));
                let error = error.context(format!("cannot lock the layer `{}`", layer.name));
                match kept {
                    Some(kept) => error.hint(format!(
                        "the layers below stay as they are locked; if it needs newer packages \
                         there, add `--layer {kept}`"
                    )),
                    None => error.hint(format!("its packages are listed in {}", stack.path())),
                }
            })?;
            packages.sort();
            let mut dates = dates.clone();
            dates.retain(|suite, _| layer.suites.contains(suite));
            for package in &mut packages {
                package.file.index_dates = dates::for_file(&dates);
            }

            if has_new_base || packages != previous {
                changed.insert(&layer.name);
            }
            let locked = LockedLayer {
                suites: layer.suites.clone(),
                dates,
                extends: layer.extends.clone(),
                requested: layer.packages.clone(),
                packages,
            };
            layers.insert(layer.name.clone(), locked);
            refreshed.push(layer.name.clone());
        }
        self.hosts.insert(host, layers);
        Ok(refreshed)
    }

    /// The components whose binary package, in one of `layers`, is newer than `stack` says.
    pub fn new_versions(
        &self,
        stack: &Stack,
        host: Host,
        layers: &[String],
    ) -> Result<Vec<NewVersion>> {
        let mut new_versions = BTreeMap::new();
        for (component, package) in self.component_packages(stack, host, layers) {
            let from = stack.components[component].version.clone();
            let to = upstream_version(&package.version)?;
            if to > from {
                let new =
                    NewVersion { component: component.to_owned(), is_source: false, from, to };
                new_versions.insert(component, new);
            }
        }
        Ok(new_versions.into_values().collect())
    }

    /// Fails if a component's binary package, in one of `layers`, is not of the stack's version.
    pub fn check_versions(&self, stack: &Stack, host: Host, layers: &[String]) -> Result<()> {
        for (component, package) in self.component_packages(stack, host, layers) {
            stack.check_version(component, &package.version)?;
        }
        Ok(())
    }

    /// The packages in `layers` that supply a component of `stack`, each with its component.
    fn component_packages<'a>(
        &'a self,
        stack: &'a Stack,
        host: Host,
        layers: &[String],
    ) -> Vec<(&'a str, &'a LockedPackage)> {
        let layers = layers.iter().filter_map(|name| self.hosts.get(&host)?.get(name));
        let mut found = Vec::new();
        for package in layers.flat_map(|layer| &layer.packages) {
            for (component, supply) in &stack.components {
                if supply.package.as_ref() == Some(&package.name) {
                    found.push((component.as_str(), package));
                }
            }
        }
        found
    }

    /// Locks the source of `component`, which all hosts share, at the Debian `version`.
    ///
    /// Of the source package's files, which are `offered`, only the tarballs that the stack names
    /// are kept. On failure the lock is unchanged.
    pub fn update_source(
        &mut self,
        stack: &Stack,
        component: &str,
        version: &str,
        offered: &[LockedFile],
        dates: IndexDates,
    ) -> Result<()> {
        let source = stack.source(component)?;
        let package = source.package.clone();
        let version = words::package_version(version).map_err(unusable)?;
        stack.check_source_version(component, &version)?;
        let mut files = Vec::new();
        for kind in &source.tarballs {
            let file =
                offered.iter().find(|file| is_tarball(&file.path, kind)).ok_or_else(|| {
                    Error::failed(format!("the source package {package} has no `{kind}` tarball"))
                        .hint(format!("correct `tarballs` in {}", stack.path()))
                })?;
            files.push(LockedFile { index_dates: dates::for_file(&dates), ..file.clone() });
        }
        self.sources.insert(component.to_owned(), LockedSource { package, version, dates, files });
        Ok(())
    }

    /// Drops the sources of components for which `stack` no longer has one.
    pub fn drop_unused_sources(&mut self, stack: &Stack) {
        self.sources.retain(|component, _| stack.source(component).is_ok());
    }
}
