//! Runs a library's upstream test suite in a stack's sysroot, on the simulator.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rocsmith_catalog::{HarnessKind, TargetId, UpstreamSuite, matches_any};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_hip_sim::Simulator;
use rocsmith_hip_sim::suite::{BenchCases, Programs, Report, SOURCE_FOLDERS, Suite};
use serde::Serialize;

use crate::exec::{borrow_clients_code, hip_setup};
use crate::folder::LibraryFolder;
use crate::locked::{HIPBLASLT, ROCBLAS};
use crate::resolved::Resolved;
use crate::source::Sources;

/// A suite, and what to run it on.
pub struct SuiteRun<'a> {
    /// The suite's manifest.
    pub upstream: &'a UpstreamSuite,
    /// Which of its cases.
    pub suite: &'a Suite,
    /// The GPU to simulate.
    pub target: &'a TargetId,
    /// The GEMM library and the prefix that take the place of the distro's, if any do.
    pub library: Option<&'a LibraryFolder>,
    /// The problem types for `rocblas-bench` to check, if that is to run in place of `rocblas-test`.
    pub bench: Option<&'a [ProblemType]>,
}

/// Whose build of a library a suite runs on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tested {
    /// The packages in the sysroot.
    Packages,
    /// Those packages, with other kernels for hipBLASLt.
    Kernels,
    /// The one in the prefix.
    Prefix,
}

impl SuiteRun<'_> {
    /// The layer that has the programs.
    pub fn layer(upstream: &UpstreamSuite, is_bench: bool) -> &str {
        if is_bench { ROCBLAS } else { &upstream.layer }
    }

    /// Whose build the programs will load, or be.
    pub fn tested(&self) -> Tested {
        let has_library = |prefix: &Path| match &self.upstream.library {
            Some(name) => prefix.join("lib").join(name).exists(),
            None => !self.programs_in(&prefix.join("bin")).is_empty(),
        };
        let has_kernels = self.upstream.name == HIPBLASLT
            && self.library.is_some_and(|library| library.of_hipblaslt().is_some());
        if self.prefix().is_some_and(has_library) {
            Tested::Prefix
        } else if has_kernels {
            Tested::Kernels
        } else {
            Tested::Packages
        }
    }

    /// Runs the suite. A case that fails is in the report, and is no error.
    pub fn run(&self, engine: &Arc<Engine>, resolved: &Resolved<'_>) -> Result<Report> {
        let Self { upstream, suite, target, library, bench } = *self;
        self.check(resolved)?;
        let layer = Self::layer(upstream, bench.is_some());
        // One clear error is better than the same crash in every case.
        let gemm = library.filter(|library| library.of_rocblas().is_some() || bench.is_some());
        let tables = match gemm {
            Some(library) if resolved.stack.has_rocblas(layer)? => {
                Some(resolved.rocblas.tables(target, library)?)
            }
            _ => None,
        };
        let by_flags = !has_rocblas_source(resolved);
        let programs = Programs {
            names: self.programs(engine, resolved)?,
            rocblas_source: match upstream.harness {
                HarnessKind::Rocblas => {
                    Sources::new(engine, resolved).source(ROCBLAS, &SOURCE_FOLDERS)?
                }
                _ => Tree::new(),
            },
            bench: (tables.as_ref().zip(bench)).map(|(library, problems)| BenchCases {
                library,
                problems,
                by_flags,
            }),
        };

        let mut setup = hip_setup(engine, resolved, target, layer, library)?;
        let has_own_kernels =
            bench.is_some() || upstream.has_own_kernels && self.tested() == Tested::Prefix;
        if has_own_kernels && let Some(rocblas) = resolved.manifest().components.get(ROCBLAS) {
            borrow_clients_code(engine, resolved, target, &rocblas.device_code, &mut setup.gpu);
        }
        setup.device.memory_bytes = upstream.gpu_memory(suite.memory_limit);
        let upstream = &upstream.on(&target.processor().name);
        Simulator::new(engine, setup)?.run_suite(upstream, &programs, suite)
    }

    /// Refuses what cannot work, before anything is downloaded.
    fn check(&self, resolved: &Resolved<'_>) -> Result<()> {
        let UpstreamSuite { name, harness, library, device_code, program, .. } = self.upstream;
        let stack = &resolved.manifest().name;
        if *harness == HarnessKind::Rocblas && self.bench.is_none() && !has_rocblas_source(resolved)
        {
            return Err(Error::failed(format!("cannot pick cases for {stack}'s rocblas-test"))
                .reason("the layout of its data file is in rocBLAS's source, which the stack has of another release")
                .hint("pass `--bench`, or run `rocblas-test` under `exec`"));
        }
        if self.tested() != Tested::Packages {
            return Ok(());
        }
        if let Some(prefix) = self.prefix().filter(|_| library.is_none()) {
            return Err(Error::bad_input(format!("{} has no tests of {name}", prefix.display()))
                .reason(format!(
                    "{name} is compiled into its tests, so Debian's would not use this one"
                ))
                .hint(format!("build the tests with it, and install them as bin/{program}")));
        }
        let has_own_packages = resolved.installed.is_some()
            || resolved.added.as_ref().is_some_and(|added| !added.from_files.is_empty());
        let processor = &self.target.processor().name;
        if !device_code.is_empty() && !device_code.contains(processor) && !has_own_packages {
            return Err(Error::failed(format!("{stack}'s {name} is not built for {processor}"))
                .hint(format!("it is for {}", device_code.join(", "))));
        }
        Ok(())
    }

    fn prefix(&self) -> Option<&Path> {
        self.library?.prefix.as_deref()
    }

    fn programs(&self, engine: &Engine, resolved: &Resolved<'_>) -> Result<Vec<String>> {
        let upstream = self.upstream;
        let Some(folder) = upstream.folder.as_ref().filter(|_| upstream.has_several_programs())
        else {
            return Ok(vec![upstream.program.clone()]);
        };
        let mut names = Vec::from_iter(
            self.prefix().into_iter().flat_map(|prefix| self.programs_in(&prefix.join("bin"))),
        );
        if names.is_empty() {
            let root = match resolved.installed {
                Some(_) => "/".into(),
                None => engine.sysroot_folder(&resolved.program_sysroot(&upstream.layer)?)?,
            };
            names = self.programs_in(&root.join(folder.trim_start_matches('/')));
        }
        if names.is_empty() {
            let why = format!("{folder} has no program `{}`", upstream.program);
            return Err(Error::failed(why).hint(format!("install the tests of {}", upstream.name)));
        }
        Ok(names)
    }

    /// The names of the suite's programs in a folder of the host, which need not exist.
    fn programs_in(&self, folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut names =
            Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
        names.retain(|name| matches_any(std::slice::from_ref(&self.upstream.program), name));
        names.sort();
        names
    }
}

/// Whether the source of rocBLAS is of the release that the distro's programs were built from.
fn has_rocblas_source(resolved: &Resolved<'_>) -> bool {
    let rocblas = resolved.stack.manifest.components.get(ROCBLAS);
    rocblas.is_none_or(|supply| {
        supply.source.as_ref().is_none_or(|source| source.version == supply.version)
    })
}
