//! The flags that put this machine's files in the place of downloads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use rocsmith_build::{Data, InstalledCompiler, Resolver};
use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Progress};
use rocsmith_probe::{Toolchain, probe_toolchain};

use crate::Context;

/// Which compiler and which sources.
#[derive(Args)]
pub(crate) struct LocalFlags {
    /// Compile with the LLVM that is installed in this folder, and this machine's CMake and Ninja
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// Read a component's source from this folder or tarball; repeatable
    #[arg(long, value_name = "COMPONENT=PATH")]
    source: Vec<String>,
}

impl LocalFlags {
    pub(crate) fn resolver<'a>(
        &self,
        data: &'a Data,
        catalog: &'a Catalog,
    ) -> Result<Resolver<'a>> {
        let sources = self.sources()?;
        let resolver =
            installed(data, catalog, self.toolchain.as_deref(), |compiler, toolchain| {
                // Who brings the compiler and the sources is a distro, which has built these already.
                if !sources.is_empty() && !sources.contains_key("device-libs") {
                    compiler.bitcode = toolchain.bitcode();
                    compiler.builds_device_libs = compiler.bitcode.is_none();
                }
            })?;
        Ok(resolver.with_sources(sources))
    }

    fn sources(&self) -> Result<BTreeMap<String, PathBuf>> {
        let mut sources = BTreeMap::new();
        for setting in &self.source {
            let refused = |why: &str| Error::bad_input(format!("`--source {setting}` {why}"));
            let pair =
                setting.split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
            let (name, path) = pair.ok_or_else(|| {
                refused("is not COMPONENT=PATH")
                    .hint("write it as in `--source rocblas=../rocBLAS`")
            })?;
            let path = Path::new(path).canonicalize().map_err(|error| {
                let error = refused("names no folder or tarball").reason(error);
                if path.starts_with('~') {
                    error.hint("a shell leaves this `~` alone; write $HOME")
                } else {
                    error
                }
            })?;
            if sources.insert(name.trim().to_ascii_lowercase(), path).is_some() {
                return Err(refused("is the second for that component"));
            }
        }
        Ok(sources)
    }
}

/// For a verb that runs kernels and builds none, with the LLVM that is installed in `toolchain`.
pub(crate) fn for_running<'a>(
    context: &'a Context,
    toolchain: Option<&Path>,
) -> Result<Resolver<'a>> {
    installed(&context.data, &context.catalog, toolchain, |compiler, toolchain| {
        compiler.builds_device_libs = false;
        compiler.bitcode = toolchain.bitcode();
    })
}

/// A resolver with the LLVM in `folder`, if one is named. `choose_bitcode` says whose device libraries it uses.
fn installed<'a>(
    data: &'a Data,
    catalog: &'a Catalog,
    folder: Option<&Path>,
    choose_bitcode: impl FnOnce(&mut InstalledCompiler, &Toolchain),
) -> Result<Resolver<'a>> {
    let resolver = Resolver::new(data, catalog);
    let Some(folder) = folder else { return Ok(resolver) };
    let toolchain = probe_toolchain(catalog, folder, &Progress::stderr())?;
    let mut compiler = toolchain.compiler()?;
    choose_bitcode(&mut compiler, &toolchain);
    Ok(resolver.with_compiler(toolchain.catalog(catalog), toolchain.findings.compiler, compiler))
}

/// Inputs that came in a file.
#[derive(Args)]
pub(crate) struct BundleFlags {
    /// Take inputs from this file, which `fetch --bundle` wrote; repeatable
    #[arg(long, value_name = "FILE")]
    bundle: Vec<PathBuf>,
}

impl BundleFlags {
    /// An engine whose cache has them.
    pub(crate) fn engine(&self, context: &Context) -> Result<Arc<Engine>> {
        let engine = context.engine()?;
        for path in &self.bundle {
            engine.read_bundle::<rocsmith_patch::Commit>(path)?;
        }
        Ok(engine.into())
    }
}
