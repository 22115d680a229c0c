//! What a lock pins, as the engine takes it.

use rocsmith_catalog::{Host, Lock, LockedFile, LockedPackage, Stack as Manifest};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Layer, Pinned, Sysroot};

use crate::Stack;
use crate::stack::ROCBLAS;

/// The sysroot that has `layer` of `stack`, and those below it.
pub fn locked_sysroot(stack: &Manifest, lock: &Lock, host: Host, layer: &str) -> Result<Sysroot> {
    let chain = stack.layer_chain(layer)?;
    let layers = chain.iter().map(|each| {
        let packages = lock.packages(stack, host, &each.name)?.iter().map(|it| pinned(&it.file));
        Ok(Layer::new(&each.name, packages.collect::<Result<Vec<_>>>()?))
    });
    let sysroot = Sysroot::new(layers.collect::<Result<Vec<_>>>()?);
    let links = chain.iter().flat_map(|each| each.links(host));
    Ok(links.fold(sysroot, |sysroot, (path, target)| sysroot.link(&path, target)))
}

pub(crate) fn pinned(file: &LockedFile) -> Result<Pinned> {
    let digest = Digest::from_hex(&file.sha256, file.size)?;
    Ok(Pinned { path: file.path.clone(), digest, index_dates: file.index_dates.clone() })
}

impl Stack<'_> {
    /// The distro's own build of rocBLAS.
    pub(crate) fn rocblas_package(&self) -> Result<Pinned> {
        self.locked_package(self.rocblas_package_name()?)
    }

    pub(crate) fn rocblas_package_name(&self) -> Result<&str> {
        let name = self.manifest.components.get(ROCBLAS).and_then(|it| it.package.as_deref());
        let stack = &self.manifest.name;
        name.ok_or_else(|| Error::failed(format!("the stack {stack} has no rocBLAS package")))
    }

    /// The packages of `layer`, and of those below it.
    pub fn layer_files(&self, layer: &str) -> Result<Vec<Pinned>> {
        self.files_of((self.manifest, &self.lock), layer)
    }

    pub(crate) fn files_of(&self, from: (&Manifest, &Lock), top: &str) -> Result<Vec<Pinned>> {
        self.packages_of(from, top)?.iter().map(|package| pinned(&package.file)).collect()
    }

    pub(crate) fn packages_of(
        &self,
        (manifest, lock): (&Manifest, &Lock),
        top: &str,
    ) -> Result<Vec<LockedPackage>> {
        let mut packages = Vec::new();
        for layer in manifest.layer_chain(top)? {
            packages.extend_from_slice(lock.packages(manifest, self.host, &layer.name)?);
        }
        Ok(packages)
    }

    /// The binary package `name`, from whichever layer has it.
    pub fn locked_package(&self, name: &str) -> Result<Pinned> {
        pinned(&self.find_package(name)?.1.file)
    }

    /// The first layer that has the package `name`, and the package. A fault of the lock in
    /// another layer matters only if none has it.
    pub(crate) fn find_package(&self, name: &str) -> Result<(&str, &LockedPackage)> {
        let mut fault = None;
        for layer in &self.manifest.layers {
            match self.lock.packages(self.manifest, self.host, &layer.name) {
                Ok(packages) => {
                    if let Some(package) = packages.iter().find(|package| package.name == name) {
                        return Ok((&layer.name, package));
                    }
                }
                Err(error) => fault = fault.or(Some(error)),
            }
        }
        Err(fault.unwrap_or_else(|| {
            Error::failed(format!("the stack {} has no package {name}", self.manifest.name))
                .hint("add it to a layer, and run `update`")
        }))
    }
}
