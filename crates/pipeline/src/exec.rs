//! Runs HIP programs in a stack's sysroot, on the simulator or on the real runtime.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::sync::Arc;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{IoContext, Result};
use rocsmith_engine::Program;
use rocsmith_hip::suite::{Report, SOURCE_FOLDERS, Suite};
use rocsmith_hip::{Gpu, Invocation, Setup, Simulator, StandIn};

use crate::stack::{HIP, ROCBLAS};
use crate::{LibraryFolder, Stack};

impl Stack<'_> {
    /// For running programs in the sysroot of `layer` on a simulated `target`.
    pub fn hip_setup(
        &self,
        target: &TargetId,
        layer: &str,
        library: Option<&LibraryFolder>,
    ) -> Result<Setup> {
        let gpu = Gpu::new(target, self.catalog.targets())?;
        let sources = self.data.tree(self.engine.store(), "runtime")?;
        let mut stand_ins = Vec::new();
        for (stand_in, home) in [(StandIn::Hip, HIP), (StandIn::Smi, ROCBLAS)] {
            if home == HIP || self.has_rocblas(layer)? {
                stand_ins.push(stand_in.action(&self.sysroot(home)?, &self.llvm_bin(), &sources));
            }
        }
        let disassembler = Arc::new(self.disassembler()?);
        let mut setup = Setup::new(&self.sysroot(layer)?, stand_ins, gpu, disassembler);
        setup.library = library.map(|folder| folder.path().to_owned());
        Ok(setup)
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
