//! The launches that hipBLASLt makes for one GEMM. Their arguments are packed with no padding.

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::KernelLaunch;

use crate::numbers::DataType;
use crate::tables::{ProblemType, Solution};

/// The activations' numbers.
pub(crate) const NO_ACTIVATION: u32 = 0;
pub(crate) const RELU: u32 = 5;
pub(crate) const GELU_GRADIENT: u32 = 8;

const MOST_ARGUMENT_BYTES: usize = 256;
const HELPER_THREADS: u32 = 256;
/// Above this many elements of D, each thread of the helper kernel takes several.
const FEW_ELEMENTS: u64 = 2048;

/// One GEMM, whose matrices have no gaps. An address of 0 leaves that part of the epilogue out.
#[derive(Default)]
pub(crate) struct Call {
    /// M, N, the count of batches, and K.
    pub sizes: [u32; 4],
    pub a: u64,
    pub b: u64,
    pub c: u64,
    pub d: u64,
    pub e: u64,
    pub workspace: u64,
    pub alpha: i32,
    pub beta: i32,
    pub alpha_vector: u64,
    pub bias: u64,
    /// Of A, B, C and D.
    pub scales: [u64; 4],
    pub activation: u32,
    /// Of the largest magnitude in D, and of the words with which workgroups agree on it.
    pub amax: [u64; 2],
    /// Of [`Solution::group_arguments`], if each batch is to be a GEMM of a group.
    pub group: u64,
}

/// The helper kernel that sums the rows of D to the gradient of a bias.
pub(crate) struct RowSums {
    pub kernel: String,
    /// How many of them a workgroup takes.
    pub rows: u32,
    pub threads: u32,
}

impl RowSums {
    /// From this N on, a workgroup is larger.
    const MANY_COLUMNS: u32 = 8192;

    /// The one for a D of `n` columns.
    fn new(bias: DataType, n: u32) -> Self {
        let (threads, width) =
            if n >= Self::MANY_COLUMNS { (1024, 4) } else { (HELPER_THREADS, 1) };
        let columns = (n.min(32) / 2 * 2).max(1);
        let rows = threads / columns;
        let kernel = format!("Dijk_{}S_MT{rows}x{columns}_VW{width}_Reduction", bias.letters());
        Self { kernel, rows: rows * width, threads }
    }

    /// Those for every N.
    pub(crate) fn all(bias: DataType) -> impl Iterator<Item = Self> {
        (0..=32).step_by(2).chain([Self::MANY_COLUMNS]).map(move |n| Self::new(bias, n))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    A,
    B,
    /// The GEMM kernel leaves a copy of D in the workspace, for [`RowSums`].
    D,
}

#[derive(Default)]
struct Arguments(Vec<u8>);

impl Arguments {
    fn words(&mut self, words: &[u32]) {
        self.0.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn addresses(&mut self, addresses: &[u64]) {
        self.0.extend(addresses.iter().flat_map(|address| address.to_le_bytes()));
    }

    /// A matrix's leading dimension, and its stride from batch to batch.
    fn strides(&mut self, [rows, columns]: [u32; 2]) {
        self.words(&[rows, rows.wrapping_mul(columns)]);
    }

    fn scalars(&mut self, problem: &ProblemType, call: &Call) {
        self.0.extend(problem.compute_type.encode(call.alpha));
        self.0.extend(problem.compute_type.encode(call.beta));
    }

    fn scales(&mut self, problem: &ProblemType, call: &Call) {
        if !problem.use_scale_ab.is_empty() {
            self.addresses(&call.scales[..2]);
        }
        if problem.use_scale_cd {
            self.addresses(&call.scales[2..]);
        }
        if problem.use_scale_alpha_vec != 0 {
            self.addresses(&[call.alpha_vector]);
        }
    }

    fn activation(&mut self, problem: &ProblemType, call: &Call) {
        if problem.has_activation() {
            for _ in 0..problem.activation_arg_length {
                self.0.extend(problem.activation_compute_data_type.encode(0));
            }
            self.words(&[call.activation]);
        }
    }
}

impl ProblemType {
    pub(crate) fn has_activation(&self) -> bool {
        self.activation_type != "None"
    }

    /// The type of the bias that calls here have.
    pub(crate) fn bias_type(&self) -> DataType {
        self.bias_data_type_white_list.first().copied().unwrap_or(self.compute_type)
    }

    /// The rows and columns of A and of B, as they are stored.
    pub(crate) fn shapes(&self, [m, n, _, k]: [u32; 4]) -> [[u32; 2]; 2] {
        [if self.trans_a { [k, m] } else { [m, k] }, if self.trans_b { [n, k] } else { [k, n] }]
    }

    /// The matrix whose lines it sums to the gradient of a bias, if it does.
    pub(crate) fn gradient_source(&self) -> Option<Source> {
        match self
            .bias_src_white_list
            .first()
            .filter(|_| self.use_gradient && self.use_bias != 0)?
        {
            0 => Some(Source::A),
            1 => Some(Source::B),
            _ => Some(Source::D),
        }
    }
}

impl Solution {
    /// The kind of solution that it is, if the launches of that kind are not known here.
    pub(crate) fn untraced_kind(&self) -> Option<&'static str> {
        let Self { problem_type: problem, size_mapping: mapping, .. } = self;
        let convention = &self.internal_args_support;
        let types = [problem.a_type, problem.b_type, problem.d_type, problem.bias_type()];
        let kinds = [
            (problem.grouped_gemm && self.parts() > 1, "grouped GEMM with a split K"),
            (mapping.stream_k != 0, "Stream-K"),
            (problem.sparse != 0, "sparse matrices"),
            (problem.swizzle_tensor_a || problem.swizzle_tensor_b, "swizzled matrices"),
            (types.contains(&DataType::Other) || problem.compute_type.bytes() < 4, "other types"),
            (problem.use_bias > 1 || problem.use_scale_alpha_vec > 1, "vectors along N"),
            (!["", "Scalar", "Vector"].contains(&&*problem.use_scale_ab), "scales for blocks"),
            (!["None", "Hipblaslt_all"].contains(&&*problem.activation_type), "one activation"),
            (
                self.debug_kernel
                    || !problem.strided_batched
                    || !problem.use_beta
                    || mapping.pack_batch_dims != 0
                    || mapping.global_accumulation != 2
                    || !convention.use_universal_args
                    || convention.uses_space_filling_curve
                    || !(1..=2).contains(&convention.version),
                "another convention",
            ),
        ];
        kinds.into_iter().find(|(is_it, _)| *is_it).map(|(_, kind)| kind)
    }

    /// Into how many parts calls here split K.
    pub(crate) fn parts(&self) -> u32 {
        self.size_mapping.global_split_u.max(1) as u32
    }

    pub(crate) fn threads(&self) -> u32 {
        self.size_mapping.work_group.iter().fold(1, |all, side| all.saturating_mul((*side).into()))
    }

    /// The GEMM kernel's, and then those of the helpers that add up the parts of K or the rows of D.
    pub(crate) fn launches(&self, call: &Call, gpu: &Processor) -> Vec<KernelLaunch> {
        let mut launches = vec![self.main_launch(call, gpu)];
        if self.parts() > 1 {
            launches.push(self.helper_launch(call));
        }
        if self.sums_rows_of_d(call) {
            let [m, n, ..] = call.sizes;
            let RowSums { kernel, rows, threads } = RowSums::new(self.problem_type.bias_type(), n);
            let mut arguments = Arguments::default();
            arguments.addresses(&[call.workspace, call.bias]);
            arguments.words(&[m, n, m]);
            let groups = [m.div_ceil(rows), 1, 1];
            launches.push(KernelLaunch {
                kernel,
                helper: true,
                groups,
                threads,
                arguments: arguments.0,
            });
        }
        launches
    }

    fn sums_rows_of_d(&self, call: &Call) -> bool {
        self.problem_type.gradient_source() == Some(Source::D) && call.bias != 0
    }

    fn workgroups(&self, [m, n, batches, _]: [u32; 4]) -> [u32; 3] {
        let [tile_m, tile_n, _] = self.size_mapping.macro_tile.map(|side| u32::from(side).max(1));
        [m.div_ceil(tile_m), n.div_ceil(tile_n) * self.parts(), batches]
    }

    fn main_launch(&self, call: &Call, gpu: &Processor) -> KernelLaunch {
        let is_grouped = self.problem_type.grouped_gemm;
        let mut groups = self.workgroups(call.sizes);
        if gpu.generation != 12 || is_grouped {
            groups = [groups.into_iter().fold(1, u32::saturating_mul), 1, 1];
        }
        // The count of GEMMs. Bit 30 says that their arguments are in the GPU's memory.
        let gemms = if is_grouped { call.sizes[2] | 1 << 30 } else { 1 };
        let mut arguments = Arguments::default();
        arguments.words(&[gemms, self.split_word(), self.mapping_word(gpu), groups[0]]);
        if is_grouped {
            arguments.addresses(&[call.group, call.amax[1], call.workspace]);
            // AMD's kernels declare the arguments of a single GEMM too, and do not read them.
            arguments.0.resize(MOST_ARGUMENT_BYTES, 0);
        } else {
            self.add_gemm(call, &mut arguments);
        }
        KernelLaunch {
            kernel: self.kernel_name.clone(),
            helper: false,
            groups,
            threads: self.threads(),
            arguments: arguments.0,
        }
    }

    /// What the GPU's memory holds for a group with a GEMM for each batch of `call`: the first
    /// workgroup of each, and then their arguments.
    pub(crate) fn group_arguments(&self, call: &Call) -> Vec<u8> {
        let problem = &self.problem_type;
        let [m, n, batches, k] = call.sizes;
        let [across, down, _] = self.workgroups(call.sizes);
        let mut arguments = Arguments::default();
        for batch in 0..batches {
            arguments.words(&[batch * across * down]);
        }
        for batch in 0..batches {
            let before = |elements: u32, data_type: DataType| {
                u64::from(batch) * u64::from(elements) * data_type.bytes() as u64
            };
            let member = Call {
                sizes: [m, n, 1, k],
                a: call.a + before(m * k, problem.a_type),
                b: call.b + before(k * n, problem.b_type),
                c: call.c + before(m * n, problem.c_type),
                d: call.d + before(m * n, problem.d_type),
                ..*call
            };
            self.add_gemm(&member, &mut arguments);
        }
        arguments.0
    }

    fn add_gemm(&self, call: &Call, arguments: &mut Arguments) {
        let problem = &self.problem_type;
        let [m, n, ..] = call.sizes;
        arguments.words(&call.sizes);
        let [d, c] = if self.parts() > 1 { [call.workspace; 2] } else { [call.d, call.c] };
        arguments.addresses(&[d, c, call.a, call.b]);
        for shape in [[[m, n]; 2], problem.shapes(call.sizes)].concat() {
            arguments.strides(shape);
        }
        arguments.scalars(problem, call);
        arguments.scales(problem, call);
        if problem.use_bias != 0 {
            arguments.addresses(&[if self.sums_rows_of_d(call) {
                call.workspace
            } else {
                call.bias
            }]);
            if problem.gradient_source() != Some(Source::D) {
                // Every batch has the same bias.
                arguments.words(&[problem.bias_type().number(), 0]);
            }
        }
        if problem.use_e {
            arguments.addresses(&[call.e]);
            arguments.strides([m, n]);
        }
        arguments.activation(problem, call);
        if problem.output_amax_d {
            arguments.addresses(&[call.amax[0], call.workspace, call.amax[1]]);
        }
    }

    /// How K is split, and at which offset each workgroup starts to walk it.
    fn split_word(&self) -> u32 {
        let mapping = &self.size_mapping;
        let mut word = self.parts() & 0x3fff;
        if self.internal_args_support.version >= 2 {
            word |= u32::from(mapping.parts_take_turns) << 14;
            word |= u32::from(mapping.parts_are_contiguous) << 15;
        }
        word | u32::from(mapping.stagger_u) << 16
            | u32::from(mapping.stagger_stride_shift & 0x1f) << 24
            | u32::from(mapping.stagger_u_mapping & 7) << 29
    }

    /// The order in which workgroups take the tiles.
    fn mapping_word(&self, gpu: &Processor) -> u32 {
        let mapping = &self.size_mapping;
        if self.internal_args_support.version < 2 {
            return i32::from(mapping.work_group_mapping) as u32;
        }
        // With -1 the host counts the dies. The order of the tiles changes no result.
        let dies = u32::try_from(mapping.dies).unwrap_or(1);
        let units = u32::try_from(mapping.units_of_dies).unwrap_or(gpu.multiprocessors());
        u32::from(mapping.work_group_mapping as u16) | (dies & 0x3f) << 16 | (units & 0x3ff) << 22
    }

    fn helper_launch(&self, call: &Call) -> KernelLaunch {
        let problem = &self.problem_type;
        let [m, n, batches, _] = call.sizes;
        let elements = u64::from(m) * u64::from(n) * u64::from(batches);
        let width = match m % 4 {
            _ if elements <= FEW_ELEMENTS => 1,
            0 if problem.a_type != DataType::Double => 4,
            0 | 2 => 2,
            _ => 1,
        };
        let has_bias = problem.use_bias != 0 && !problem.use_gradient;
        let mut arguments = Arguments::default();
        if problem.use_e {
            arguments.addresses(&[call.e]);
        }
        arguments.addresses(&[call.d, call.workspace, call.c]);
        if has_bias {
            arguments.addresses(&[call.bias]);
        }
        arguments.scales(problem, call);
        arguments.scalars(problem, call);
        arguments.activation(problem, call);
        // Those of E if it is there, and of D, the workspace and C.
        for _ in 0..3 + u32::from(problem.use_e) {
            arguments.strides([m, n]);
        }
        if has_bias {
            arguments.words(&[0]);
        }
        arguments.words(&[m, n, batches, self.parts()]);
        if problem.use_scale_alpha_vec != 0 {
            // The vector is along M.
            arguments.words(&[0]);
        }
        let at_once = self.parts().next_power_of_two().min(self.size_mapping.parts_at_once.into());
        KernelLaunch {
            kernel: problem.helper_name(has_bias.then(|| problem.bias_type()), at_once, width),
            helper: true,
            groups: [elements.div_ceil((HELPER_THREADS * width).into()) as u32, 1, 1],
            threads: HELPER_THREADS,
            arguments: arguments.0,
        }
    }
}

impl ProblemType {
    /// The kernel that adds up the parts of a split K, so many `at_once`, in runs of `width` rows.
    pub(crate) fn helper_name(&self, bias: Option<DataType>, at_once: u32, width: u32) -> String {
        let mut name = format!("Cijk_{}{}", self.compute_type.letters(), self.d_type.letters());
        if let Some(bias) = bias {
            name += &format!("_Bias{}", bias.letters());
        }
        if self.use_e {
            let role = if self.use_gradient { "Grad" } else { "Aux" };
            name += &format!("_{role}{}", self.e_type.letters());
        }
        if self.has_activation() {
            name += &format!("_HA{}", self.activation_compute_data_type.letters());
        }
        for (has_it, part) in [
            (self.use_scale_ab == "Scalar", "_ScaleAB"),
            (self.use_scale_ab == "Vector", "_ScaleABVec"),
            (self.use_scale_cd, "_ScaleCD"),
            (self.use_scale_alpha_vec != 0, "_ScaleAlphaVec"),
        ] {
            name += if has_it { part } else { "" };
        }
        name + &format!("_PostGSU{at_once}_VW{width}")
    }
}
