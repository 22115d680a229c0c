//! The first stage: versions, patches and pinned files for a request. Nothing here does I/O.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rocsmith_catalog::{Catalog, Host, Recipe, Request, Resolution, Source, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Pinned;

use crate::data::Data;
use crate::install::Installed;
use crate::locked::{LockedStack, TOOLCHAIN, pinned};
use crate::options::{Kernels, LibraryOptions};
use crate::release::{NOT_SIMULATED, RocblasRelease, can_build, loader_of};
use crate::toolchain::{InstalledCompiler, LLVM, Toolchain};

/// The answer to a request, with the locks that pin its files.
#[derive(Clone)]
pub struct Resolved<'a> {
    pub(crate) data: &'a Data,
    pub(crate) catalog: &'a Catalog,
    pub(crate) request: Request,
    pub(crate) resolution: Resolution,
    /// The stack that supplies what is built.
    pub stack: LockedStack<'a>,
    /// The components that `--with` takes from other stacks, and those stacks.
    pub(crate) other_stacks: BTreeMap<&'static str, LockedStack<'a>>,
    /// The release of rocBLAS that will load a GEMM library.
    pub rocblas: RocblasRelease<'a>,
    pub(crate) installed: Option<&'a InstalledCompiler>,
    /// The folders and tarballs that take the place of these components' sources.
    pub(crate) local_sources: BTreeMap<String, PathBuf>,
    /// The packages that the user's programs get beyond the locked ones.
    pub(crate) added: Option<Installed>,
}

impl<'a> Resolved<'a> {
    /// Resolves `request` against the locked stacks.
    pub fn new(data: &'a Data, catalog: &'a Catalog, request: &Request) -> Result<Self> {
        let supplied = catalog
            .supply(request)
            .map_err(|error| with_those_that_work(error, catalog, request))?;
        let manifest = supplied.stack;
        let rocblas = RocblasRelease { catalog, manifest, loader: loader_of(manifest)? };
        let host = Host::current()?;
        let stack = LockedStack::load(data, manifest, host)?;
        let mut other_stacks = BTreeMap::new();
        for (component, other) in supplied.other_stacks {
            other_stacks.insert(component, LockedStack::load(data, other, host)?);
        }
        let resolved = Self {
            data,
            catalog,
            request: request.clone(),
            resolution: supplied.resolution,
            stack,
            other_stacks,
            rocblas,
            installed: None,
            local_sources: BTreeMap::new(),
            added: None,
        };
        // A lock that does not match its stack is found here, before anything is downloaded.
        resolved.toolchain().sysroot(TOOLCHAIN)?;
        Ok(resolved)
    }

    /// The set for another `component`, with the features in `need`, on the same stack.
    pub(crate) fn for_component(&self, component: &str, need: &[String]) -> Result<Self> {
        let request = Request {
            component: Some(component.to_owned()),
            need: need.to_vec(),
            stack: Some(self.stack.manifest.name.clone()),
            ..self.request.clone()
        };
        let resolved = Self::new(self.data, self.catalog, &request)?;
        Ok(Self {
            installed: self.installed,
            local_sources: self.local_sources.clone(),
            ..resolved
        })
    }

    /// Takes the files that are locked for `host`. They can be fetched, though not run.
    pub(crate) fn set_host(&mut self, host: Host) -> Result<()> {
        self.stack.host = host;
        for other in self.other_stacks.values_mut() {
            other.host = host;
        }
        self.toolchain().sysroot(TOOLCHAIN)?;
        Ok(())
    }

    /// The manifest of the stack that supplies what is built.
    pub fn manifest(&self) -> &'a rocsmith_catalog::Stack {
        self.stack.manifest
    }

    /// The compiler, and the sysroots that programs are built and run in.
    pub fn toolchain(&self) -> Toolchain<'_> {
        Toolchain { stack: &self.stack, compiler: self.supplier(LLVM), installed: self.installed }
    }

    /// The stack that `component` comes from.
    pub(crate) fn supplier(&self, component: &str) -> &LockedStack<'a> {
        self.other_stacks.get(component).unwrap_or(&self.stack)
    }

    /// The name of the other stack that each borrowed component comes from.
    pub(crate) fn borrowed(&self) -> BTreeMap<&'static str, String> {
        self.other_stacks
            .iter()
            .map(|(component, other)| (*component, other.manifest.name.clone()))
            .collect()
    }

    pub(crate) fn compiler_lacks(&self, capability: &str) -> bool {
        let version = self.resolution.versions.get(LLVM);
        version.is_some_and(|version| self.catalog.has(LLVM, version, capability) == Some(false))
    }

    /// The compiler is used as it is, so a set that needs it patched must not pass for built.
    pub(crate) fn require_unpatched_compiler(&self) -> Result<()> {
        match self.patches_of(LLVM).first() {
            Some(id) => {
                Err(Error::failed(format!("this set needs a compiler with the patch {id}"))
                    .hint("build and install that compiler, and name it with `--toolchain`"))
            }
            None => Ok(()),
        }
    }

    /// In the catalog's order, which has each after its prerequisites.
    pub(crate) fn patches_for(&self, recipe: &Recipe) -> Vec<String> {
        let mut wanted = [self.patches_of(&recipe.component), recipe.patches.clone()].concat();
        for patch in self.catalog.patches().iter().rev() {
            if wanted.contains(&patch.id) {
                wanted.extend_from_slice(&patch.prerequisites);
            }
        }
        let all = self.catalog.patches().iter().map(|patch| patch.id.clone());
        all.filter(|id| wanted.contains(id)).collect()
    }

    /// Where the source of `component` is, in the stack that supplies it.
    pub(crate) fn source_of(&self, component: &str) -> Result<&Source> {
        self.supplier(component).manifest.source(component)
    }

    pub(crate) fn tarballs(&self, component: &str) -> Result<Vec<Pinned>> {
        let LockedStack { manifest, lock, .. } = self.supplier(component);
        lock.source(manifest, component)?.iter().map(pinned).collect()
    }

    /// The patches that the resolver chose for `component`.
    pub(crate) fn patches_of(&self, component: &str) -> Vec<String> {
        let own = self.resolution.patches.iter().filter(|patch| patch.component == component);
        own.map(|patch| patch.id.clone()).collect()
    }

    /// The targets that it was resolved for.
    pub fn targets(&self) -> &[TargetId] {
        &self.resolution.targets
    }

    /// The highest code object version that both the compiler and the runtime support.
    pub(crate) fn code_object_version(&self) -> Result<u8> {
        self.resolution.code_object_version.ok_or_else(|| {
            Error::failed("the manifests do not say which code object versions this set supports")
        })
    }
}

/// Adds to the `error` for a list of targets, such as a family, those of them that do resolve.
fn with_those_that_work(error: Error, catalog: &Catalog, request: &Request) -> Error {
    let works = |target: &&TargetId| {
        let mut alone = request.clone();
        alone.targets = vec![(*target).clone()];
        catalog.supply(&alone).is_ok()
    };
    let (good, bad): (Vec<_>, Vec<_>) = request.targets.iter().partition(works);
    if good.is_empty() || bad.is_empty() {
        return error;
    }
    let list = |all: Vec<&TargetId>| Vec::from_iter(all.iter().map(ToString::to_string)).join(",");
    let hint = format!("to do without {}, pass `--target {}`", list(bad), list(good));
    error.hint(hint)
}

/// Refuses what cannot be made, before anything is downloaded.
pub(crate) fn check_library_options(
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &LibraryOptions,
) -> Result<()> {
    if options.kernels == Kernels::Distro && options.logic.is_some() {
        return Err(Error::bad_input("`--logic` has no effect on `--kernels distro`"));
    }
    resolved.rocblas.check_layout(options)?;
    resolved.require_unpatched_compiler()?;
    if options.kernels == Kernels::Distro || can_build(target.processor()) {
        return Ok(());
    }
    let others = resolved.catalog.targets().processors().filter(|other| can_build(other));
    let others: Vec<_> = others.map(|processor| processor.name.as_str()).collect();
    Err(Error::failed(format!("rocsmith cannot make a GEMM library for {target}"))
        .reason(NOT_SIMULATED)
        .hint(format!("it can for {}", others.join(", "))))
}
