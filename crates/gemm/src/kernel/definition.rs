//! A kernel's name and its line of C++.

use rocsmith_formats::tensile::{
    Alternate, Batching, DataType, MainLoop, PORTABLE_SUFFIX, ProblemType,
};

use super::instance::Kernel;
use super::shape::Shape;
use crate::tier::Tier;

/// In the name of each kernel whose logic file sets the templates' own parameters.
pub const DESIGNED_MARK: &str = "_LOOP";

/// One kernel's C++.
#[derive(Debug, Clone)]
pub struct Definition {
    /// It ends with a line break.
    pub line: String,
    /// Roughly in proportion to the time that it takes to compile.
    pub cost: u64,
}

impl Definition {
    /// Of a small kernel that runs after a GEMM's.
    pub fn of_helper(line: String) -> Self {
        Self { line, cost: 8 }
    }
}

impl Kernel {
    /// The symbol. It starts as AMD's do, for the tools that read tile sizes out of profiles.
    pub(crate) fn name(&self) -> String {
        format!("{}{}", self.problem, self.name_after_problem())
    }

    pub(super) fn name_after_problem(&self) -> String {
        let Shape { workgroup: [x, y, z], thread_tile: [i, j], depth, padding, .. } = self.shape;
        let [m, n] = self.shape.macro_tile();
        let [waves_m, waves_n] = self.shape.grid;
        let mut name = String::from(match self.alternate {
            Alternate::Off => "",
            Alternate::Truncate => "_R",
            Alternate::Round => "_RZ",
        });
        name += &format!("_MT{m}x{n}x{depth}");
        if let Some(unit) = self.shape.unit {
            name += &format!("_MI{0}x{0}x{1}x1_MIWG{waves_m}_{waves_n}", unit.side, unit.depth);
        }
        if self.parts > 1 {
            name += &format!("_GSU{}", self.parts);
        }
        name += &format!("_LP{padding}_TT{i}_{j}_WG{x}_{y}_{z}");
        match self.band {
            1 => {}
            2.. => name += "_WGM",
            rows => name += &format!("_WGMn{}", -rows),
        }
        if self.shape.is_designed {
            name += &format!("{DESIGNED_MARK}{}", self.shape.main_loop as u8);
            name += if self.shape.cu_mode { "_CU" } else { "" };
        }
        let suffix = if self.is_portable { PORTABLE_SUFFIX } else { "" };
        format!("{name}_rocsmith{}{suffix}", self.offset_bits())
    }

    /// The line of C++ that defines the kernel.
    pub(crate) fn definition(&self) -> Definition {
        let ProblemType { types, ops: [a, b], batching } = self.problem;
        let [input, compute] = [types.input, types.compute()].map(cxx_type);
        let output = match types.output {
            output if !output.is_float8() => cxx_type(output).to_owned(),
            output if types.stochastic_rounding => format!("Stochastic<{}>", cxx_float8(output)),
            output => cxx_float8(output).to_owned(),
        };
        // Vector instructions keep subnormal numbers, and need no alternate implementation.
        let (change, staged) = match self.shape.unit.map(|_| self.alternate) {
            Some(Alternate::Truncate) => ("Truncate", "bf16"),
            Some(Alternate::Round) => ("RoundTiesToZero", "bf16"),
            _ => ("None", cxx_type(self.shape.staged(types))),
        };
        let walk = match self.band {
            1 => "Plain".to_owned(),
            2.. => "BandsOfColumns".to_owned(),
            rows => format!("BandsOfRows<{}>", -rows),
        };
        let schedule = if self.is_persistent() { "Persistent" } else { "OneJob" };
        let source = if self.tier == Tier::Fallback { "FarSource" } else { "NearSource" };
        let start = format!(
            "Gemm<{input}, {output}, {compute}, Op::{a:?}, Op::{b:?}, Change::{change}, {batch}, \
             {schedule}, {walk}, {parts}, {source}",
            batch = cxx_batching(batching),
            parts = self.parts,
        );
        let factors = match types.input.stored() {
            [a, b] if a.is_float8() => format!("Float8<{}, {}", cxx_float8(a), cxx_float8(b)),
            _ => format!("<{staged}, {compute}"),
        };
        self.defined_as(&self.name(), &start, &factors)
    }

    /// Defines `name` as the template that begins with `start`, and ends with this kernel's core and
    /// loop. `factors` follows `Wmma`, `Mfma` or `VectorCore`, up to the sizes.
    pub(super) fn defined_as(&self, name: &str, start: &str, factors: &str) -> Definition {
        let Shape { grid: [x, y], each: [i, j], depth, pack, padding, unroll, .. } = self.shape;
        let sizes = format!(
            "{x}, {y}, {i}, {j}, {depth}, {}, {pack}, {padding}, {unroll}",
            self.shape.layers()
        );
        let core = match self.shape.unit {
            None => format!("VectorCore{factors}, {sizes}>"),
            Some(unit) if unit.lanes == 32 => format!("MatrixCore<Wmma{factors}>, {sizes}>"),
            Some(unit) => {
                format!("MatrixCore<Mfma{factors}, {}, {}>, {sizes}>", unit.side, unit.depth)
            }
        };
        let main_loop = match self.shape.main_loop {
            MainLoop::TakingTurns => "",
            MainLoop::OneBuffer => ", Overlapped<1>",
            MainLoop::TwoBuffers => ", Overlapped<2>",
        };
        let define = if self.shape.cu_mode { "ROCSMITH_CU_GEMM" } else { "ROCSMITH_GEMM" };
        let waves = self.shape.least_waves;
        let line = format!("{define}({name}, {waves}, {start}, {core}{main_loop}>)\n");
        Definition { line, cost: self.cost() }
    }
}

pub(crate) fn cxx_batching(batching: Batching) -> &'static str {
    if batching == Batching::Strided { "Batch::Strided" } else { "Batch::Pointers" }
}

fn cxx_float8(kind: DataType) -> &'static str {
    if kind == DataType::Float8 { "fp8" } else { "bf8" }
}

/// The type in which the templates move such elements. 8-bit floats pass through them as bytes.
pub(crate) fn cxx_type(kind: DataType) -> &'static str {
    match kind {
        DataType::Float | DataType::XFloat32 => "f32",
        DataType::Double => "f64",
        DataType::ComplexFloat => "c32",
        DataType::ComplexDouble => "c64",
        DataType::Half => "f16",
        DataType::BFloat16 => "bf16",
        DataType::Int8
        | DataType::Float8
        | DataType::BFloat8
        | DataType::Float8BFloat8
        | DataType::BFloat8Float8 => "i8",
        DataType::Int32 => "i32",
        DataType::Int8x4 => "i8x4",
    }
}
