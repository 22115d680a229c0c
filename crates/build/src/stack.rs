//! A resolved set of components.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rocsmith_catalog::{Catalog, Host, Lock, Request, Resolution, Supplied, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Sysroot};
use rocsmith_formats::tensile::Loader;

use crate::locked::locked_sysroot;
use crate::members::with_those_that_work;
use crate::release::loader_of;
use crate::{Data, InstalledCompiler};

/// The layer that compiles.
pub const TOOLCHAIN: &str = "toolchain";
/// The layer with the HIP runtime.
pub(crate) const HIP: &str = "hip";
/// The layer with the distro's rocBLAS.
pub(crate) const ROCBLAS: &str = "rocblas";
/// The layer with that and all its test programs.
pub const ROCBLAS_TESTS: &str = "rocblas-tests";
/// The components whose sources a GEMM library is made from.
pub(crate) const GEMM_SOURCES: [&str; 2] = ["device-libs", ROCBLAS];

/// Everything that a build draws on.
pub struct Stack<'a> {
    pub(crate) engine: Arc<Engine>,
    pub(crate) data: &'a Data,
    pub(crate) catalog: &'a Catalog,
    pub(crate) manifest: &'a rocsmith_catalog::Stack,
    pub(crate) request: Request,
    pub(crate) resolution: Resolution,
    pub(crate) host: Host,
    pub(crate) loader: Loader,
    pub(crate) installed: Option<&'a InstalledCompiler>,
    /// The folders and tarballs that take the place of these components' sources.
    pub(crate) local_sources: BTreeMap<String, PathBuf>,
    pub(crate) lock: Lock,
    pub(crate) lenders: BTreeMap<&'static str, (&'a rocsmith_catalog::Stack, Lock)>,
}

impl<'a> Stack<'a> {
    /// Resolves `request` against the locked stacks. Nothing is downloaded yet.
    pub fn resolve(
        engine: Arc<Engine>,
        data: &'a Data,
        catalog: &'a Catalog,
        request: &Request,
    ) -> Result<Self> {
        let Supplied { resolution, stack: manifest, other_stacks: lenders, .. } = (catalog
            .supply(request))
        .map_err(|error| with_those_that_work(error, catalog, request))?;
        let (loader, host) = (loader_of(manifest)?, Host::current()?);
        let lock = Lock::load(&data.files, manifest)?;
        let lenders =
            lenders.into_iter().map(|(name, it)| Ok((name, (it, Lock::load(&data.files, it)?))));
        let (lenders, installed) = (lenders.collect::<Result<_>>()?, None);
        let stack = Self {
            engine,
            data,
            catalog,
            manifest,
            request: request.clone(),
            resolution,
            host,
            loader,
            installed,
            local_sources: BTreeMap::new(),
            lock,
            lenders,
        };
        stack.sysroot(TOOLCHAIN).map(|_| stack)
    }

    /// The set for another `component`, with the features in `need`, on the same stack.
    pub(crate) fn for_component(&self, component: &str, need: &[String]) -> Result<Self> {
        let mut request = self.request.clone();
        (request.component, request.need) = (Some(component.to_owned()), need.to_vec());
        request.stack = Some(self.manifest.name.clone());
        let stack = Self::resolve(self.engine.clone(), self.data, self.catalog, &request)?;
        let (host, installed) = (self.host, self.installed);
        Ok(Self { host, installed, local_sources: self.local_sources.clone(), ..stack })
    }

    /// The same with the files that are locked for `host`. They can be fetched, though not run.
    pub fn for_host(self, host: Host) -> Result<Self> {
        let stack = Self { host, ..self };
        stack.sysroot(TOOLCHAIN).map(|_| stack)
    }

    /// The manifest of the stack that supplies what is built.
    pub fn manifest(&self) -> &rocsmith_catalog::Stack {
        self.manifest
    }

    /// The stack that `component` comes from, and its lock.
    pub(crate) fn supplier(&self, component: &str) -> (&rocsmith_catalog::Stack, &Lock) {
        self.lenders.get(component).map_or((self.manifest, &self.lock), |(it, lock)| (*it, lock))
    }

    /// The name of the other stack that each borrowed component comes from.
    pub(crate) fn borrowed(&self) -> BTreeMap<&'static str, String> {
        self.lenders.iter().map(|(name, (lender, _))| (*name, lender.name.clone())).collect()
    }

    /// The engine that does its work.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The targets that it was resolved for.
    pub fn targets(&self) -> &[TargetId] {
        &self.resolution.targets
    }

    /// LLVM's program folder in the sysroots of the HIP runtime and of rocBLAS.
    pub(crate) fn runtime_llvm_bin(&self) -> String {
        format!("{}/bin", self.manifest.llvm_prefix)
    }

    /// The highest code object version that both the compiler and the runtime support.
    pub(crate) fn code_object_version(&self) -> Result<u8> {
        self.resolution.code_object_version.ok_or_else(|| {
            Error::failed("the manifests do not say which code object versions this set supports")
        })
    }

    /// The sysroot that has `layer` and those below it.
    pub fn sysroot(&self, layer: &str) -> Result<Sysroot> {
        match layer {
            TOOLCHAIN => self.compiler_sysroot(layer),
            _ => locked_sysroot(self.manifest, &self.lock, self.host, layer),
        }
    }

    /// Whether the sysroot of `layer` has the distro's rocBLAS.
    pub fn has_rocblas(&self, layer: &str) -> Result<bool> {
        Ok(self.manifest.layer_chain(layer)?.iter().any(|each| each.name == ROCBLAS))
    }
}
