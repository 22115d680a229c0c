//! Runs HIP programs in a stack's sysroot, on the simulator or on the real runtime.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rocsmith_catalog::{TargetId, Version};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_formats::tensile::{Folder, ProblemType};
use rocsmith_hip_sim::suite::{Report, SOURCE_FOLDERS, Suite};
use rocsmith_hip_sim::{Gpu, Invocation, Setup, Simulator, StandIn};

use crate::stack::{HIP, ROCBLAS, ROCBLAS_TESTS};
use crate::{LibraryFolder, Stack};

/// A few `quick` cases fill 13 GB, which costs the host twice that. With this much, they skip.
const SUITE_MEMORY: u64 = 1 << 30;
/// The first whose headers `runtime/` compiles with.
const OLDEST_HIP: Version = Version::new(5, 7, 0);

impl Stack<'_> {
    /// For running programs in the sysroot of `layer` on a simulated `target`.
    pub fn hip_setup(
        &self,
        target: &TargetId,
        layer: &str,
        library: Option<&LibraryFolder>,
    ) -> Result<Setup> {
        if let Some(hip) = self.manifest.components.get(HIP).filter(|it| it.version < OLDEST_HIP) {
            let (stack, version) = (&self.manifest.name, &hip.version);
            return Err(Error::failed(format!("cannot simulate {stack}'s HIP {version}"))
                .reason(format!("the stand-in for the runtime needs HIP {OLDEST_HIP} or later"))
                .hint(
                    "use another stack's HIP: name only the compiler, with `--with llvm=VERSION`",
                ));
        }
        let gpu = Gpu::new(target, self.catalog.targets())?;
        let sources = self.data.tree(self.engine.store(), "runtime")?;
        let mut stand_ins = Vec::new();
        for (stand_in, home) in [(StandIn::Hip, HIP), (StandIn::Smi, ROCBLAS)] {
            if home == HIP || self.has_rocblas(layer)? {
                let (sysroot, llvm_bin) = self.runtime(home)?;
                stand_ins.push(stand_in.action(&sysroot, &llvm_bin, &sources));
            }
        }
        let disassembler = Arc::new(self.disassembler()?);
        let mut setup = Setup::new(&self.runtime(layer)?.0, stand_ins, gpu, disassembler);
        setup.library = library.and_then(LibraryFolder::present).map(Path::to_owned);
        setup.prefix = library.and_then(|folder| folder.prefix.clone());
        Ok(setup)
    }

    /// Runs a suite of the distro's `rocblas-test` on `library` and a simulated `target`.
    pub fn run_suite(
        &self,
        target: &TargetId,
        library: &LibraryFolder,
        suite: &Suite,
    ) -> Result<Report> {
        if !self.has_rocblas_source() {
            return Err(Error::failed(format!("cannot pick cases for {}'s rocblas-test", self.manifest.name))
                .reason("the layout of its data file is in rocBLAS's source, which the stack has of another release")
                .hint("pass `--bench`, or run `rocblas-test` under `exec`"));
        }
        // One clear error is better than the same crash in every case.
        self.tables(target, library)?;
        let mut setup = self.hip_setup(target, ROCBLAS_TESTS, Some(library))?;
        setup.device.memory_bytes = SUITE_MEMORY;
        Simulator::new(&self.engine, setup)?
            .run_suite(suite, &self.source(ROCBLAS, &SOURCE_FOLDERS)?)
    }

    /// The same for the distro's `rocblas-bench`, with every GEMM function in each of `problems`.
    pub fn run_bench(
        &self,
        target: &TargetId,
        library: &LibraryFolder,
        problems: &[ProblemType],
    ) -> Result<Report> {
        let tables = self.tables(target, library)?;
        let source = self.source(ROCBLAS, &SOURCE_FOLDERS)?;
        let setup = self.hip_setup(target, ROCBLAS, Some(library))?;
        let simulator = Simulator::new(&self.engine, setup)?;
        match self.has_rocblas_source() {
            true => simulator.run_bench(&tables, problems, &source),
            false => simulator.run_bench_by_flags(&tables, problems, &source),
        }
    }

    /// Whether the source of rocBLAS is of the release that the distro's programs were built from.
    fn has_rocblas_source(&self) -> bool {
        let rocblas = self.manifest.components.get(ROCBLAS);
        rocblas
            .is_none_or(|it| it.source.as_ref().is_none_or(|source| source.version == it.version))
    }

    /// What rocBLAS selects from in `library`.
    pub fn tables(&self, target: &TargetId, library: &LibraryFolder) -> Result<Folder> {
        let processor = self.loader_name(target);
        let folder = library.for_processor(processor);
        let read = |name: &str| fs::read(folder.join(name)).at("read", folder.join(name));
        Folder::open(self.loader, processor, |name| folder.join(name).exists(), read)
            .map(|tables| tables.with_compute_units(target.processor().multiprocessors()))
            .map_err(|error| error.context(format!("rocBLAS cannot load the library for {target}")))
    }

    /// Runs a program in the sysroot of `layer` on a real GPU for `target`, and returns its exit code.
    pub fn exec_on_gpu(
        &self,
        target: &TargetId,
        layer: &str,
        library: Option<&LibraryFolder>,
        invocation: &Invocation,
    ) -> Result<u8> {
        let invocation =
            invocation.with_prefix(library.and_then(|folder| folder.prefix.as_deref()));
        let program =
            invocation.program(&self.runtime(layer)?.0, library.and_then(LibraryFolder::present));
        self.engine.attach(&self.on_gpu(program, target, &invocation.env)?)
    }
}
