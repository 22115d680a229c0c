//! One instance of the templates in `kernels/`, and how it is launched.

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{
    Alternate, DataType, MainLoop, Op, ProblemType, Scope, SizeMapping, Tuning,
};

use super::fit::Fitter;
use super::shape::Shape;
use crate::tier::Tier;

const MAX_PARTS: u32 = 4096;
/// As in `kernels/walk.hpp`.
const MAX_BAND: i32 = 128;
/// The most threads that a persistent kernel gets for each CU. It is far more than a CU runs at
/// once, and keeps the grid of a GPU with up to 1,023 CUs below 2^32 threads.
const PERSISTENT_THREADS: u32 = 1 << 22;

/// An instance of the templates. Solutions that agree on all of these fields share one.
///
/// The order of the fields is the order of a library's solutions, and so decides their indexes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kernel {
    pub problem: ProblemType,
    pub tier: Tier,
    /// Whether it is the same for every processor. See [`Self::portable`].
    pub(super) is_portable: bool,
    pub alternate: Alternate,
    pub(super) shape: Shape,
    /// Into how many parts K is split.
    pub parts: u32,
    /// How many columns of tiles are walked together; or rows, if it is negative. It and the scope
    /// come last, so that kernels with the same code are neighbours in order.
    pub(super) band: i32,
    /// The templates take any size. Keeping to AMD's makes rocBLAS choose as it does in AMD's
    /// library, among solutions that were measured on such sizes. A fallback must take all.
    pub scope: Scope,
}

impl Kernel {
    /// The kernel for `tuning`, or why the templates cannot make one.
    pub(crate) fn new(
        problem: ProblemType,
        tier: Tier,
        tuning: &Tuning,
        processor: &Processor,
    ) -> Result<Self, String> {
        let band = tuning.workgroup_mapping.clamp(-MAX_BAND, MAX_BAND);
        let shape = Shape::new(problem.types, tuning, processor)?;
        // AMD never splits K in 8-bit floats, so no helper kernel for them has been seen launched.
        let most_parts = if problem.types.input.is_float8() { 1 } else { MAX_PARTS };
        Ok(Self {
            problem,
            tier,
            is_portable: false,
            alternate: tuning.alternate,
            shape: Fitter { types: problem.types, tier, processor }.fit(shape, tuning)?,
            parts: tuning.split_k.clamp(1, most_parts),
            band: if band == 0 { 1 } else { band },
            scope: if tier == Tier::Tuned { tuning.scope } else { Scope::default() },
        })
    }

    /// The kernel that a GPU gets for `problem` when rocBLAS has read another GPU's tables. It takes
    /// every size. It is fitted to no processor: one GPU's
    /// tables must describe the kernel that was built for any other.
    pub(crate) fn portable(problem: ProblemType) -> Self {
        // The dot product of int8 takes four values of K at a time.
        let pack = if problem.types.input == DataType::Int8 { 4 } else { 1 };
        let shape = Shape {
            unit: None,
            grid: [16, 16],
            each: [4, 4],
            depth: 8 * pack,
            workgroup: [16, 16, 1],
            thread_tile: [4, 4],
            pack,
            padding: 16,
            unroll: 1,
            least_waves: 1,
            is_designed: false,
            main_loop: MainLoop::TakingTurns,
            cu_mode: false,
        };
        Self {
            problem,
            tier: Tier::Fallback,
            is_portable: true,
            alternate: Alternate::Off,
            shape,
            parts: 1,
            band: 1,
            scope: Scope::default(),
        }
    }

    /// The same for all kernels that compile to the same code. The width of a band of columns is
    /// passed as an argument, and the scope only restricts selection.
    pub(crate) fn code(&self) -> Self {
        Self { band: self.band.min(2), scope: Scope::default(), ..*self }
    }

    pub(crate) fn uses_matrix_instruction(&self) -> bool {
        self.shape.unit.is_some()
    }

    /// A tuned kernel keeps offsets within a tile in 32 bits, as AMD's do. A fallback takes any
    /// leading dimension, and so catches what the tuned ones turn down.
    pub(crate) fn offset_bits(&self) -> u32 {
        if self.tier == Tier::Fallback { 64 } else { 32 }
    }

    /// Whether a workgroup can go on to further tiles, so that no size outgrows the grid. Only a
    /// fallback pays for that, and it catches the sizes that the tuned kernels turn down.
    pub(super) fn is_persistent(&self) -> bool {
        self.tier == Tier::Fallback
    }

    /// How many columns of A and of B, as they are stored, must lie within 4 GiB. It is twice what
    /// a tile and its last word span: offsets from 2 GiB on are those of idle threads.
    pub(crate) fn columns_spanned(&self) -> [u32; 2] {
        let [a, b] = self.problem.ops;
        let [m, n] = self.shape.macro_tile();
        let depth = self.shape.depth + 3;
        [if a == Op::N { depth } else { m }, if b == Op::N { n } else { depth }]
            .map(|columns| 2 * columns)
    }

    /// The calling convention that `kernels/arguments.hpp` expects.
    pub(crate) fn size_mapping(&self) -> SizeMapping {
        let Shape { workgroup, thread_tile, depth, .. } = self.shape;
        let mut mapping = SizeMapping::new(workgroup, self.shape.macro_tile(), thread_tile, depth);
        mapping.work_group_mapping = self.band.max(1);
        if self.is_persistent() {
            mapping.persistent_kernel = (PERSISTENT_THREADS / mapping.threads()).cast_signed();
            mapping.persistent_kernel_along_batch = true;
        }
        if self.parts > 1 {
            mapping.global_split_u = self.parts;
            mapping.global_accumulation = SizeMapping::BUFFER_FOR_EACH_PART;
            mapping.workspace_size_per_elem_c = self.parts * self.problem.types.compute().bytes();
        }
        mapping
    }

    pub(super) fn cost(&self) -> u64 {
        let is_unrolled = self.shape.main_loop != MainLoop::TakingTurns;
        u64::from(self.shape.sums() * if is_unrolled { 3 } else { 1 }) + 64
    }
}
