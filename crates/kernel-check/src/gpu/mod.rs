//! Where kernels run: the simulator, or a GPU through the HIP runtime.

mod client;
mod hardware;
mod machine;
mod pci;
mod settings;
mod simulated;
mod sparse;
mod topology;

use std::fmt;
use std::ops::AddAssign;
use std::sync::Arc;

use rocsmith_diagnostic::Result;
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::KernelLaunch;
use rocsmith_sim::{Disassembler, Stats};

pub use self::client::client_action;
pub use self::hardware::Hardware;
pub use self::machine::{GpuError, HostGpu, Machine, Visibility};
pub use self::settings::{OVERRIDE_VARIABLE, Override, RuntimeSettings};
use self::simulated::{Executables, Simulated};
pub(crate) use self::sparse::SparseGpu;
use crate::Library;
use crate::failure::RunError;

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

/// What launches took. The simulator counts, and hardware times.
#[derive(Debug, Default)]
pub(crate) struct Cost {
    pub counts: Stats,
    pub microseconds: f64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.counts.add(other.counts);
        self.microseconds += other.microseconds;
    }
}

/// What a GPU is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Checking results, beside others that do the same.
    Test,
    /// Counting all that can be counted, on every core.
    Measure,
}

pub(crate) trait Gpu {
    /// Whether exact arithmetic gives exact results.
    fn is_exact(&self) -> bool;
    /// As the runtime reports them to rocBLAS.
    fn compute_units(&self) -> u32;
    fn alloc(&mut self, bytes: u64, label: &str) -> Result<u64>;
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()>;
    fn read(&mut self, address: u64, length: usize) -> Result<Vec<u8>>;
    fn free_all(&mut self) -> Result<()>;
    /// Runs a kernel from the library's code object `file` once.
    fn launch(&mut self, file: &str, launch: &KernelLaunch) -> Result<Cost, RunError>;
    /// Warms up and times a kernel. The simulator has no times to give, and does nothing.
    fn time(&mut self, file: &str, launch: &KernelLaunch) -> Result<Cost>;
    /// This GPU, if it can run a part of a problem.
    fn sparse(&mut self) -> Option<&mut dyn SparseGpu> {
        None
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
            Runner::Hardware(hardware) => work(&mut hardware.borrow_for(self.library)),
        }
    }
}
