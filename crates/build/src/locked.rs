//! What a stack's lock pins, as the engine takes it, and the names of the layers and components that
//! builds rely on.

use rocsmith_catalog::{Host, Lock, LockedFile, LockedPackage, Stack as Manifest};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine, Layer, Pinned, Sysroot, Tree};

use crate::data::Data;

/// The layer that compiles.
pub const TOOLCHAIN: &str = "toolchain";
/// The layer with the HIP runtime.
pub(crate) const HIP: &str = "hip";
/// The layer with the HSA runtime, in GCC's stacks.
pub(crate) const HSA: &str = "hsa";
/// The layer with the distro's rocBLAS.
pub(crate) const ROCBLAS: &str = "rocblas";
/// The layer with that and all its test programs.
pub const ROCBLAS_TESTS: &str = "rocblas-tests";
/// The component that the GEMM builder makes. It is the only one that needs no recipe.
pub const GEMM: &str = "gemm";
/// The component that is hipBLASLt's folder of kernels.
pub const HIPBLASLT: &str = "hipblaslt";
pub(crate) const GCC: &str = "gcc";
pub(crate) const DEVICE_LIBS: &str = "device-libs";
/// The components whose sources a GEMM library is made from.
pub(crate) const GEMM_SOURCES: [&str; 2] = ["device-libs", ROCBLAS];

/// The sysroot that has `layer` of `stack`, and those below it.
pub fn locked_sysroot(stack: &Manifest, lock: &Lock, host: Host, layer: &str) -> Result<Sysroot> {
    locked_sysroot_without(stack, lock, host, layer, &[])
}

/// The same, without the packages in `left_out`.
pub(crate) fn locked_sysroot_without(
    stack: &Manifest,
    lock: &Lock,
    host: Host,
    layer: &str,
    left_out: &[LockedPackage],
) -> Result<Sysroot> {
    let chain = stack.layer_chain(layer)?;
    let layers = chain.iter().map(|each| {
        let packages = lock.packages(stack, host, &each.name)?.iter();
        let packages = packages.filter(|package| !left_out.contains(package));
        let packages = packages.map(|package| pinned(&package.file));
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

/// A stack's manifest with its lock, as a machine of one architecture sees them.
#[derive(Clone)]
pub struct LockedStack<'a> {
    pub(crate) manifest: &'a Manifest,
    pub(crate) lock: Lock,
    pub(crate) host: Host,
}

impl<'a> LockedStack<'a> {
    pub(crate) fn load(data: &Data, manifest: &'a Manifest, host: Host) -> Result<Self> {
        Ok(Self { manifest, lock: Lock::load(&data.files, manifest)?, host })
    }

    /// The sysroot that has `layer` and those below it.
    pub(crate) fn sysroot(&self, layer: &str) -> Result<Sysroot> {
        locked_sysroot(self.manifest, &self.lock, self.host, layer)
    }

    /// The packages of the layer `top`, and of those below it.
    pub(crate) fn packages_of(&self, top: &str) -> Result<Vec<LockedPackage>> {
        let mut packages = Vec::new();
        for layer in self.manifest.layer_chain(top)? {
            packages.extend_from_slice(self.lock.packages(
                self.manifest,
                self.host,
                &layer.name,
            )?);
        }
        Ok(packages)
    }

    /// The distro's version of its rocBLAS package, if the lock has that.
    pub fn rocblas_package_version(&self) -> Option<&str> {
        let (_, package) = self.find_package(self.package_name(ROCBLAS).ok()?).ok()?;
        Some(&package.version)
    }

    /// The distro's own build of rocBLAS.
    pub(crate) fn rocblas_package(&self) -> Result<Pinned> {
        self.locked_package(self.package_name(ROCBLAS)?)
    }

    /// The name of the distro's own build of `component`.
    pub(crate) fn package_name(&self, component: &str) -> Result<&str> {
        let name =
            self.manifest.components.get(component).and_then(|supply| supply.package.as_deref());
        let stack = &self.manifest.name;
        name.ok_or_else(|| {
            Error::failed(format!("the stack {stack} has no package of {component}"))
        })
    }

    /// The packages of `layer`, and of those below it.
    pub fn layer_files(&self, layer: &str) -> Result<Vec<Pinned>> {
        self.packages_of(layer)?.iter().map(|package| pinned(&package.file)).collect()
    }

    /// The binary package `name`, from whichever layer has it.
    pub fn locked_package(&self, name: &str) -> Result<Pinned> {
        pinned(&self.find_package(name)?.1.file)
    }

    /// The first layer that has the package `name`, and the package. A fault of the lock in
    /// another layer matters only if none has it.
    pub(crate) fn find_package(&self, name: &str) -> Result<(&str, &LockedPackage)> {
        let mut fault = None;
        for layer in self.manifest.layers.iter().filter(|layer| layer.is_for(self.host)) {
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

    /// Whether the sysroot of `layer` has the distro's rocBLAS.
    pub fn has_rocblas(&self, layer: &str) -> Result<bool> {
        Ok(self.manifest.layer_chain(layer)?.iter().any(|each| each.name == ROCBLAS))
    }
}

/// The control files of a binary package.
pub fn package_control(engine: &Engine, package: &LockedPackage) -> Result<Tree> {
    rocsmith_toolchain::control_files(engine, &pinned(&package.file)?)
}
