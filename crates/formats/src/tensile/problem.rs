//! What kind of GEMM something computes, and Tensile's names for it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::data_type::DataType;

/// The element types of a GEMM.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Types {
    /// Of A and B.
    pub input: DataType,
    /// Of C and D.
    pub output: DataType,
    /// Whether sums are kept in a wider type than the input's.
    pub high_precision: bool,
    /// Whether a result goes up or down to an 8-bit float by chance, and not to the nearest.
    pub stochastic_rounding: bool,
}

impl Types {
    /// Types whose results are rounded to the nearest.
    pub fn new(input: DataType, output: DataType, high_precision: bool) -> Self {
        Self { input, output, high_precision, stochastic_rounding: false }
    }

    /// The types of A, B, C and D in memory.
    pub fn stored(self) -> [DataType; 4] {
        let [a, b] = self.input.stored();
        [a, b, self.output, self.output]
    }

    /// Such as `f16, summed in f32`.
    pub fn in_words(self) -> String {
        let mut words = self.input.in_words().to_owned();
        if self.output != self.input {
            words += &format!(" to {}", self.output.in_words());
        }
        if self.compute() != self.output {
            words += &format!(", summed in {}", self.compute().in_words());
        }
        if self.stochastic_rounding {
            words += ", rounded stochastically";
        }
        words
    }

    /// The type of alpha, beta and the sums.
    pub fn compute(self) -> DataType {
        match self.input {
            DataType::Int8 | DataType::Int8x4 => DataType::Int32,
            DataType::Half | DataType::BFloat16 if self.high_precision => DataType::Float,
            input if input.needs_cdna3() => DataType::Float,
            other => other,
        }
    }
}

/// As in the names of logic files: `SB`, `HHS_BH`.
impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.input == DataType::XFloat32 {
            return f.write_str("SB_MX");
        }
        f.write_str(self.input.letters())?;
        if self.input != self.compute() || self.input != self.output {
            write!(f, "{}{}_", self.output.letters(), self.compute().letters())?;
        }
        f.write_str(if self.high_precision { "BH" } else { "B" })?;
        f.write_str(if self.stochastic_rounding { "_SR" } else { "" })
    }
}

/// What is done to A or B before they are multiplied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Op {
    /// Nothing.
    N,
    /// Transposed.
    T,
    /// Conjugated and transposed.
    C,
}

impl Op {
    /// The key under which rocBLAS looks up a pair of transposes.
    pub fn identifier(ops: [Op; 2]) -> String {
        format!("Contraction_l_{}_Cijk_Dijk", indices(ops))
    }

    pub(super) fn of_identifier(identifier: &str) -> Option<[Op; 2]> {
        let indices = identifier.strip_prefix("Contraction_l_")?.strip_suffix("_Cijk_Dijk")?;
        let (a, b) = indices.split_once('_')?;
        Self::pairs().find(|ops| (INDICES_A[ops[0] as usize], INDICES_B[ops[1] as usize]) == (a, b))
    }

    pub(super) fn pairs() -> impl Iterator<Item = [Op; 2]> {
        let all = [Op::N, Op::T, Op::C];
        all.into_iter().flat_map(move |a| all.map(|b| [a, b]))
    }
}

/// How the matrices of a batch are found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Batching {
    /// A fixed distance apart.
    Strided,
    /// Through an array of pointers; Tensile's "general batched".
    Pointers,
}

/// rocBLAS's alternate implementation of f16, for matrix units that flush subnormal numbers to zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Alternate {
    /// Inputs are multiplied as they are.
    #[default]
    Off,
    /// Inputs are cut down to bf16 first: Tensile's `Fp16AltImpl`.
    Truncate,
    /// Inputs are rounded to bf16 first: Tensile's `Fp16AltImplRound`.
    Round,
}

/// A kind of GEMM. One logic file tunes one problem type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ProblemType {
    /// The element types.
    pub types: Types,
    /// What is done to A and to B.
    pub ops: [Op; 2],
    /// How batches are found.
    pub batching: Batching,
}

impl ProblemType {
    /// Every problem type that rocBLAS 6.4 asks a library for on any GPU.
    pub fn all() -> Vec<Self> {
        use DataType::*;
        let plain =
            [Float, Double, ComplexFloat, ComplexDouble, Half].map(|kind| (kind, kind, false));
        let mixed =
            [(Half, Half), (Half, Float), (BFloat16, BFloat16), (BFloat16, Float), (Int8, Int32)];
        let mut all = Vec::new();
        for (input, output, high_precision) in
            plain.into_iter().chain(mixed.map(|(input, output)| (input, output, true)))
        {
            let types = Types::new(input, output, high_precision);
            for ops in Op::pairs().filter(|ops| input.is_complex() || !ops.contains(&Op::C)) {
                let modes = [Batching::Strided, Batching::Pointers];
                all.extend(modes.map(|batching| Self { types, ops, batching }));
            }
        }
        all
    }

    /// The function of rocBLAS that asks for it, and the transposes, as in `rocblas_sgemm NT`.
    /// Strided batches take the kernels of single matrices.
    pub fn rocblas_call(self) -> String {
        let Types { input, output, high_precision, .. } = self.types;
        let batched = if self.batching == Batching::Pointers { "_batched" } else { "" };
        let [a, b] = self.ops;
        if input == output && !high_precision {
            format!("rocblas_{}gemm{batched} {a:?}{b:?}", input.letters().to_lowercase())
        } else {
            format!("rocblas_gemm{batched}_ex {a:?}{b:?}")
        }
    }
}

/// As in the names of logic files: `Cijk_Ailk_Bljk_HHS_BH_GB`.
impl fmt::Display for ProblemType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let batching = if self.batching == Batching::Pointers { "_GB" } else { "" };
        write!(f, "Cijk_{}_{}{batching}", indices(self.ops), self.types)
    }
}

const INDICES_A: [&str; 3] = ["Ailk", "Alik", "AlikC"];
const INDICES_B: [&str; 3] = ["Bljk", "Bjlk", "BjlkC"];

fn indices([a, b]: [Op; 2]) -> String {
    format!("{}_{}", INDICES_A[a as usize], INDICES_B[b as usize])
}

#[cfg(test)]
mod tests {
    use super::*;
    use DataType::*;

    #[test]
    fn names_are_those_of_the_logic_files() {
        for (input, output, high_precision, name) in [
            (Float, Float, false, "SB"),
            (Half, Half, false, "HB"),
            (Half, Half, true, "HHS_BH"),
            (BFloat16, Float, true, "BSS_BH"),
            (Int8, Int32, true, "I8II_BH"),
            (Int8x4, Int32, true, "4xi8II_BH"),
            (XFloat32, Float, false, "SB_MX"),
            (Float8BFloat8, BFloat8, true, "F8B8B8S_BH"),
        ] {
            let types = Types::new(input, output, high_precision);
            let problem = ProblemType { types, ops: [Op::C, Op::T], batching: Batching::Pointers };
            assert_eq!(problem.to_string(), format!("Cijk_AlikC_Bjlk_{name}_GB"));
        }
    }
}
