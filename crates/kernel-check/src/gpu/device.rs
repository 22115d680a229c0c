//! What the smoke test needs of a GPU, whether real or simulated.

use std::ops::{AddAssign, Range};

use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::KernelLaunch;
use rocsmith_sim::Stats;

use crate::failure::RunError;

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

/// A GPU that can run a part of a problem that is too large to run whole. Only the simulator can.
pub(crate) trait SparseGpu: Gpu {
    /// As [`rocsmith_sim::Memory::alloc_sparse`].
    fn alloc_sparse(
        &mut self,
        bytes: u64,
        pieces: &[Range<u64>],
        filler: u8,
        label: &str,
    ) -> Result<u64>;
    /// As [`Gpu::launch`], but only the workgroups with these `ids` run.
    fn launch_workgroups(
        &mut self,
        file: &str,
        launch: &KernelLaunch,
        ids: &[[u32; 3]],
    ) -> Result<Cost, RunError>;
}
