//! Putting what apt resolved into a lock.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use super::text::MAX_SIZE;
use super::{IndexDates, Lock, LockedFile, LockedLayer, LockedPackage, LockedSource};
use crate::host::Host;
use crate::read::words;
use crate::stack::{Stack, is_tarball};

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

impl Lock {
    /// Replaces one host's packages, and keeps those of the others.
    ///
    /// `resolve` is called for each layer with the names that it and the layers below it ask for,
    /// and returns all that installing them takes. On failure the lock is unchanged.
    pub fn update_host(
        &mut self,
        stack: &Stack,
        host: Host,
        mut resolve: impl FnMut(&[String]) -> Result<Vec<LockedPackage>>,
    ) -> Result<()> {
        let mut layers = BTreeMap::<String, LockedLayer>::new();
        for layer in &stack.layers {
            let chain = stack.layer_chain(&layer.name)?;
            let names: Vec<_> = chain.iter().flat_map(|layer| layer.packages.clone()).collect();
            let mut all = resolve(&names)?;
            let below = chain.iter().filter_map(|layer| layers.get(&layer.name));
            let below: Vec<_> = below.flat_map(|layer| layer.packages.clone()).collect();
            all.extend(below.iter().cloned());
            all.sort();
            all.dedup();
            check_packages(stack, &names, &all).map_err(|error| {
                error.context(format!("cannot lock the layer `{}`", layer.name))
            })?;
            all.retain(|package| !below.contains(package));
            let locked = LockedLayer {
                suites: stack.suites.clone(),
                dates: IndexDates::new(),
                extends: layer.extends.clone(),
                requested: layer.packages.clone(),
                packages: all,
            };
            layers.insert(layer.name.clone(), locked);
        }
        self.hosts.insert(host, layers);
        Ok(())
    }

    /// Replaces the sources, which all hosts share.
    ///
    /// `look_up` is called with the name of each source package, and returns its Debian version and
    /// all of its files. Only the tarballs that the stack names are kept. On failure the lock is
    /// unchanged.
    pub fn update_sources(
        &mut self,
        stack: &Stack,
        mut look_up: impl FnMut(&str) -> Result<(String, Vec<LockedFile>)>,
    ) -> Result<()> {
        let mut sources = BTreeMap::new();
        for (component, supply) in &stack.components {
            let Some(source) = &supply.source else { continue };
            let package = source.package.clone();
            let (version, offered) = look_up(&package)?;
            let version = words::package_version(&version).map_err(unusable)?;
            stack.check_source_version(component, &version)?;
            let tarball = |kind: &String| {
                offered.iter().find(|file| is_tarball(&file.path, kind)).cloned().ok_or_else(|| {
                    Error::failed(format!("the source package {package} has no `{kind}` tarball"))
                        .hint(format!("correct `tarballs` in {}", stack.path()))
                })
            };
            let files = source.tarballs.iter().map(tarball).collect::<Result<_>>()?;
            sources.insert(
                component.clone(),
                LockedSource { package, version, dates: IndexDates::new(), files },
            );
        }
        self.sources = sources;
        Ok(())
    }
}

/// `sorted` is everything in one sysroot.
fn check_packages(stack: &Stack, requested: &[String], sorted: &[LockedPackage]) -> Result<()> {
    let find = |name: &String| sorted.iter().find(|it| name.split('/').next() == Some(&it.name));
    if let Some([a, b]) = sorted.windows(2).find(|pair| pair[0].name == pair[1].name) {
        return Err(Error::failed(format!("it needs both {} and {}", a.file.path, b.file.path)));
    }
    if let Some(name) = requested.iter().find(|name| find(name).is_none()) {
        return Err(Error::failed(format!("no package `{name}` was resolved"))
            .hint(format!("if it is virtual, name a real one in {}", stack.path())));
    }
    for (component, supply) in &stack.components {
        if let Some(package) = supply.package.as_ref().and_then(find) {
            stack.check_version(component, &package.version)?;
        }
    }
    Ok(())
}
