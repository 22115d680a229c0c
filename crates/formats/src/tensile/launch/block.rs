//! A launch, and its argument block while that is being filled.

use crate::tensile::call::Call;
use crate::tensile::loader::Loader;
use crate::tensile::problem::Batching;

pub(super) const A: usize = 0;
pub(super) const B: usize = 1;
pub(super) const C: usize = 2;
pub(super) const D: usize = 3;

/// One launch of one kernel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KernelLaunch {
    /// The kernel's symbol.
    pub kernel: String,
    /// Whether the kernel is in the [helper file](crate::tensile::helper_file_name).
    pub helper: bool,
    /// Workgroups along x, y and z.
    pub groups: [u32; 3],
    /// Threads in a workgroup, which is one-dimensional.
    pub threads: u32,
    /// The argument block.
    pub arguments: Vec<u8>,
}

pub(super) struct Block<'a> {
    pub call: &'a Call,
    pub bytes: Vec<u8>,
    /// Whether the kernel applies the matrices' offsets. If not, the host does.
    passes_offsets: bool,
}

impl<'a> Block<'a> {
    pub(super) fn new(loader: Loader, call: &'a Call) -> Self {
        let passes_offsets = loader == Loader::V5_5 || call.problem.batching == Batching::Pointers;
        Self { call, bytes: Vec::new(), passes_offsets }
    }

    pub(super) fn bytes(&mut self, value: &[u8]) {
        let alignment = value.len().clamp(1, 8);
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
        self.bytes.extend(value);
    }

    pub(super) fn scalar(&mut self, which: usize) {
        self.bytes(&self.call.scalars[which]);
    }

    pub(super) fn words(&mut self, values: impl IntoIterator<Item = u32>) {
        for value in values {
            self.bytes(&value.to_le_bytes());
        }
    }

    pub(super) fn longs(&mut self, values: impl IntoIterator<Item = u64>) {
        for value in values {
            self.bytes(&value.to_le_bytes());
        }
    }

    pub(super) fn addresses<const N: usize>(&mut self, matrices: [usize; N]) {
        let call = self.call;
        let passes_offsets = self.passes_offsets;
        self.longs(matrices.map(|which| {
            let matrix = call.matrices[which];
            let skipped = if passes_offsets { 0 } else { matrix.offset };
            matrix.address + skipped * u64::from(call.element_bytes()[which])
        }));
    }

    pub(super) fn offsets<const N: usize>(&mut self, matrices: [usize; N]) {
        if self.passes_offsets {
            self.longs(matrices.map(|which| self.call.matrices[which].offset));
        }
    }

    pub(super) fn strides<const N: usize>(&mut self, matrices: [usize; N]) {
        for matrix in matrices.map(|which| self.call.matrices[which]) {
            self.words([matrix.leading, matrix.batch_stride]);
        }
    }
}
