//! Runs HIP programs in a stack's sysroot, on the simulator or on the real runtime.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::sync::Arc;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{IoContext, Result};
use rocsmith_engine::Program;
use rocsmith_hip::suite::{Report, SOURCE_FOLDERS, Suite};
use rocsmith_hip::{Gpu, Invocation, Setup, Simulator, plan_stand_in};

use crate::stack::{HIP, ROCBLAS};
use crate::{LibraryFolder, Stack};

impl Stack<'_> {
    /// Runs programs in the sysroot of `layer` on a simulated `target`, each on up to `threads`.
    pub fn hip_simulator(
        &self,
        target: &TargetId,
        layer: &str,
        library: Option<&LibraryFolder>,
        threads: usize,
    ) -> Result<Simulator<'_>> {
        let sources = self.data.within("runtime");
        let stand_in =
            plan_stand_in(self.engine.store(), &self.sysroot(HIP)?, &self.llvm_bin(), sources)?;
        let gpu = Gpu::new(target, self.catalog.targets())?;
        let mut setup =
            Setup::new(&self.sysroot(layer)?, stand_in, gpu, Arc::new(self.disassembler()?));
        setup.library = library.map(|folder| folder.path().to_owned());
        setup.device.threads = threads;
        Simulator::new(&self.engine, setup)
    }

    /// Runs a suite of the distro's `rocblas-test` on `simulator`.
    pub fn run_suite(&self, simulator: &Simulator<'_>, suite: &Suite) -> Result<Report> {
        simulator.run_suite(suite, &self.source(ROCBLAS, &SOURCE_FOLDERS)?)
    }

    /// Runs a program in the sysroot of `layer` on the real runtime, and returns its exit code.
    pub fn exec_on_gpu(
        &self,
        layer: &str,
        library: Option<&LibraryFolder>,
        invocation: &Invocation,
    ) -> Result<u8> {
        let program = invocation.program(&self.sysroot(layer)?, library.map(LibraryFolder::path));
        let status = self.engine.command(&with_gpus(program))?.status().at("run", "the sandbox")?;
        Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
    }
}

/// Gives `program` this machine's GPUs, if there are any.
pub(crate) fn with_gpus(program: Program) -> Program {
    let devices = ["/dev/kfd", "/dev/dri"].into_iter().filter(|path| Path::new(path).exists());
    // The runtime reads the GPUs' properties from the KFD topology.
    devices.fold(program.bind("/sys", "/sys"), Program::bind_device)
}
