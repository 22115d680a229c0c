//! The choice between the simulator and a real GPU.

use std::fmt;
use std::sync::Arc;

use rocsmith_engine::Digest;
use rocsmith_sim::Disassembler;

use super::device::{Gpu, Purpose};
use super::hardware::Hardware;
use super::simulated::{Executables, Simulated};
use crate::failure::RunError;
use crate::library::Library;

/// What runs the kernels.
pub enum Runner<'a> {
    /// The simulator.
    Simulator {
        /// Decodes for it.
        disassembler: Arc<dyn Disassembler>,
        /// Names the disassembler in the keys of cached results.
        toolchain: Digest,
    },
    /// A GPU.
    Hardware(&'a Hardware),
}

impl fmt::Display for Runner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Simulator { .. } => "the simulator",
            Self::Hardware(hardware) => hardware.name(),
        })
    }
}

/// Hands out GPUs that share what has been decoded of a library's code objects.
pub(crate) struct Session<'a> {
    library: &'a Library<'a>,
    runner: &'a Runner<'a>,
    executables: Executables,
}

impl<'a> Session<'a> {
    pub(crate) fn new(library: &'a Library<'a>, runner: &'a Runner<'a>) -> Self {
        Self { library, runner, executables: Executables::default() }
    }

    /// Each caller gets a simulator of its own. They take turns on hardware.
    pub(crate) fn with_gpu<T>(
        &self,
        purpose: Purpose,
        work: impl FnOnce(&mut dyn Gpu) -> Result<T, RunError>,
    ) -> Result<T, RunError> {
        match self.runner {
            Runner::Simulator { disassembler, .. } => {
                work(&mut Simulated::new(self.library, &self.executables, disassembler, purpose)?)
            }
            Runner::Hardware(hardware) => work(&mut hardware.lock_for(self.library)),
        }
    }
}
