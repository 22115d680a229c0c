//! What only the simulator can do: run a part of a problem that is too large to run whole.

use std::ops::Range;

use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::KernelLaunch;

use super::{Cost, Gpu};
use crate::failure::RunError;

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
