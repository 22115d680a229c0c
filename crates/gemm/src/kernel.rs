//! One instance of the templates in `kernels/`.

use rocsmith_catalog::{Matrix, Processor};
use rocsmith_formats::tensile::{Batching, DataType, Op, ProblemType, SizeMapping, Tuning};

use crate::plan::Tier;

const WMMA: [u32; 4] = [16, 16, 16, 1];
const WMMA_LANES: u32 = 32;
const MAX_DEPTH: u32 = 1024;

/// Solutions that differ only in what this leaves out share a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kernel {
    pub problem: ProblemType,
    pub tier: Tier,
    pub macro_tile: [u32; 2],
    pub depth: u32,
    /// Threads along M, N and K.
    workgroup: [u32; 3],
    thread_tile: [u32; 2],
    /// Waves, and blocks of each wave, along M and N.
    wmma: Option<([u32; 2], [u32; 2])>,
}

impl Kernel {
    /// The kernel for `tuning`, or why the templates cannot make one.
    pub(crate) fn new(
        problem: ProblemType,
        tier: Tier,
        tuning: &Tuning,
        processor: &Processor,
    ) -> Result<Self, String> {
        let [x, y, z] = tuning.workgroup;
        let product = |[a, b]: [u32; 2]| a.saturating_mul(b);
        let input = problem.types.input;
        let threads = product([product([x, y]), z]);
        // For each side of the macro tile: how many take part, and how many lines each takes.
        let (parts, lines, pack) = match tuning.matrix {
            None => (
                [x, y],
                tuning.thread_tile,
                product([z, if input == DataType::Int8 { 4 } else { 1 }]),
            ),
            Some(tile) => {
                let has_type =
                    matches!(input, DataType::Half | DataType::BFloat16 | DataType::Int8);
                if processor.matrix != Matrix::Wmma || tile.instruction != WMMA || !has_type {
                    let (shape, name) = (tile.instruction, &processor.name);
                    return Err(format!(
                        "{name} has no {shape:?} matrix instruction for {input:?}"
                    ));
                }
                if z != 1 {
                    return Err("LocalSplitU is not supported with a matrix instruction".into());
                }
                if product(tile.waves).saturating_mul(WMMA_LANES) != threads {
                    return Err(format!("MIWaveGroup does not come to {threads} threads"));
                }
                (tile.waves, tile.blocks.map(|blocks| blocks.saturating_mul(WMMA[0])), WMMA[2])
            }
        };
        let covered = [0, 1].map(|side| product([parts[side], lines[side]]));
        if covered != tuning.macro_tile {
            let tile = tuning.macro_tile;
            return Err(format!("the macro tile is {tile:?}, but the threads cover {covered:?}"));
        }
        if !(1..=processor.max_workgroup_size).contains(&threads) {
            let limit = processor.max_workgroup_size;
            return Err(format!("a workgroup has 1 to {limit} threads, not {threads}"));
        }
        let sums = product(covered) / (threads / z);
        if !(1..=processor.vgprs).contains(&sums) {
            return Err(format!("a thread can hold 1 to {} sums, not {sums}", processor.vgprs));
        }
        if !(1..=MAX_DEPTH).contains(&tuning.depth) || !tuning.depth.is_multiple_of(pack) {
            return Err(format!("DepthU must be a multiple of {pack}, from {pack} to {MAX_DEPTH}"));
        }
        // The least that it can take: the templates add padding, and widen some types.
        let lds = (covered[0] + covered[1]).saturating_mul(tuning.depth * input.bytes());
        if lds > processor.lds_bytes {
            let limit = processor.lds_bytes;
            return Err(format!("the tiles of A and B need {lds} bytes of LDS, of {limit}"));
        }
        Ok(Self {
            problem,
            tier,
            macro_tile: tuning.macro_tile,
            depth: tuning.depth,
            workgroup: [x, y, z],
            thread_tile: tuning.thread_tile,
            wmma: tuning.matrix.map(|tile| (tile.waves, tile.blocks)),
        })
    }

    pub(crate) fn uses_matrix_instruction(&self) -> bool {
        self.wmma.is_some()
    }

    /// A tuned kernel keeps offsets within a tile in 32 bits, as AMD's do. A fallback takes any
    /// leading dimension, and so catches what the tuned ones turn down.
    pub(crate) fn offset_bits(&self) -> u32 {
        if self.tier == Tier::Fallback { 64 } else { 32 }
    }

    /// How many columns of A and of B, as they are stored, a tile spans.
    pub(crate) fn columns_spanned(&self) -> [u32; 2] {
        let [a, b] = self.problem.ops;
        [
            if a == Op::N { self.depth } else { self.macro_tile[0] },
            if b == Op::N { self.macro_tile[1] } else { self.depth },
        ]
    }

    /// The symbol. It starts as AMD's do, for the tools that read tile sizes out of profiles.
    pub(crate) fn name(&self) -> String {
        let Self { macro_tile: [m, n], workgroup: [x, y, z], thread_tile: [i, j], .. } = self;
        let matrix = self.wmma.map_or(String::new(), |([waves_m, waves_n], _)| {
            format!("_MI16x16x16x1_MIWG{waves_m}_{waves_n}")
        });
        let (problem, depth, bits) = (self.problem, self.depth, self.offset_bits());
        format!("{problem}_MT{m}x{n}x{depth}{matrix}_TT{i}_{j}_WG{x}_{y}_{z}_rocsmith{bits}")
    }

    /// How many values of K go through one dot product. A fallback does without the one for f16,
    /// as AMD's do.
    fn pack(&self) -> u32 {
        let types = self.problem.types;
        let in_pairs =
            self.tier == Tier::Tuned && (self.depth / self.workgroup[2]).is_multiple_of(2);
        match types.input {
            DataType::Int8 => 4,
            DataType::Half if types.high_precision && in_pairs => 2,
            _ => 1,
        }
    }

    /// The line of C++ that defines the kernel.
    pub(crate) fn definition(&self) -> String {
        let ProblemType { types, ops: [a, b], batching } = self.problem;
        let [input, output, compute] = [types.input, types.output, types.compute()].map(cxx_type);
        let (Self { workgroup: [x, y, z], thread_tile: [i, j], depth, .. }, pack) =
            (self, self.pack());
        let core = match self.wmma {
            Some(([x, y], [i, j])) => {
                format!("WmmaCore<{input}, {compute}, {x}, {y}, {i}, {j}, {depth}>")
            }
            None => {
                format!("VectorCore<{input}, {compute}, {x}, {y}, {i}, {j}, {depth}, {z}, {pack}>")
            }
        };
        let batch = if batching == Batching::Strided { "Strided" } else { "Pointers" };
        format!(
            "ROCSMITH_GEMM({name}, Gemm<{input}, {output}, {compute}, Op::{a:?}, Op::{b:?}, \
             Batch::{batch}, u{bits}, {core}>)\n",
            name = self.name(),
            bits = self.offset_bits(),
        )
    }

    /// The calling convention that `kernels/arguments.hpp` expects.
    pub(crate) fn size_mapping(&self) -> SizeMapping {
        SizeMapping::new(self.workgroup, self.macro_tile, self.thread_tile, self.depth)
    }

    /// Roughly in proportion to the time that it takes to compile.
    pub(crate) fn cost(&self) -> u64 {
        let sums = self.macro_tile[0] * self.macro_tile[1] / self.workgroup[0] / self.workgroup[1];
        u64::from(sums) + 64
    }
}

fn cxx_type(kind: DataType) -> &'static str {
    match kind {
        DataType::Float => "f32",
        DataType::Double => "f64",
        DataType::ComplexFloat => "c32",
        DataType::ComplexDouble => "c64",
        DataType::Half => "f16",
        DataType::BFloat16 => "bf16",
        DataType::Int8 => "i8",
        DataType::Int32 => "i32",
        DataType::Int8x4 => unreachable!("the plan leaves out types that rocBLAS never asks for"),
    }
}
