//! The releases of rocBLAS whose way of loading and launching kernels is modelled.

use std::fmt;

use super::data_type::DataType;
use super::library::Solution;
use super::problem::{Alternate, Batching, ProblemType, Types};

/// How a rocBLAS reads its library and calls its kernels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loader {
    /// rocBLAS 5.5. Its files have fewer fields, and its kernels are always passed every argument.
    V5_5,
    /// rocBLAS 6.4.
    #[default]
    V6_4,
    /// rocBLAS 7.2, which reads and launches as 6.4 does, but numbers solutions otherwise and by
    /// default allows no atomics.
    V7_2,
}

impl Loader {
    /// Every one, oldest first.
    pub const ALL: &[Self] = &[Self::V5_5, Self::V6_4, Self::V7_2];

    /// The release that is displayed as `version`, such as `6.4`.
    pub fn named(version: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|loader| loader.to_string() == version)
    }

    /// The problem types that it asks a library for, when called with those in `wanted`.
    ///
    /// rocBLAS 5.5 can be given int8 packed in fours along K, which is hipBLAS's default.
    pub fn problem_types(self, wanted: &[ProblemType]) -> Vec<ProblemType> {
        let packs =
            |problem: &&ProblemType| self == Self::V5_5 && problem.types.input == DataType::Int8;
        let packed = wanted.iter().filter(packs).map(|&problem| ProblemType {
            types: Types { input: DataType::Int8x4, ..problem.types },
            ..problem
        });
        wanted.iter().copied().chain(packed.filter(|problem| !wanted.contains(problem))).collect()
    }

    /// Those that it also asks for on CDNA 3, all with strided batches: xf32 for each in f32 that is
    /// `wanted`, and 8-bit floats for each in int8. rocBLAS 7 has no function that takes those floats.
    pub fn cdna3_problem_types(self, wanted: &[ProblemType]) -> Vec<ProblemType> {
        let mut all = Vec::new();
        for &problem in wanted.iter().filter(|problem| problem.batching == Batching::Strided) {
            let sets = match (problem.types.input, self) {
                (DataType::Float, Self::V6_4 | Self::V7_2) => {
                    vec![Types { input: DataType::XFloat32, ..problem.types }]
                }
                (DataType::Int8, Self::V6_4) => float8_types(),
                _ => continue,
            };
            all.extend(sets.into_iter().map(|types| ProblemType { types, ..problem }));
        }
        all
    }

    /// The processors that a library file may name. Debian's build of the release was seen to load a
    /// file with each of these.
    pub(crate) fn processor_names(self) -> Vec<&'static str> {
        let mut names = vec![
            "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1011", "gfx1012",
            "gfx1030", "gfx1031", "gfx1032", "gfx1034", "gfx1035", "gfx1100", "gfx1101", "gfx1102",
        ];
        if self >= Self::V6_4 {
            // 6.4 also knows gfx940 and gfx941. 7.2 does not, and is to load the same files.
            names.extend(["gfx942", "gfx1150", "gfx1151"]);
        }
        if self >= Self::V7_2 {
            names.extend(["gfx950", "gfx1103", "gfx1200", "gfx1201"]);
        }
        names
    }

    /// Whether, unless told otherwise, it selects kernels that add to D atomically.
    pub fn allows_atomics(self) -> bool {
        self < Self::V7_2
    }

    /// The `solution_index` by which a caller of `rocblas_gemm_ex` asks for `solution`.
    pub fn solution_number(self, solution: &Solution) -> i64 {
        // Zero means rocBLAS's own choice. 7.2 keeps positive numbers for hipBLASLt, and ten more.
        let number = i64::from(solution.index) + 1;
        if self == Self::V7_2 { -number - 10 } else { number }
    }

    /// The `rocblas_gemm_flags` of a call for `problem` and `alternate`.
    pub fn flags(self, problem: ProblemType, alternate: Alternate) -> u32 {
        let packed = u32::from(self == Self::V5_5 && problem.types.input == DataType::Int8x4);
        let stochastic = if problem.types.stochastic_rounding { 0x20 } else { 0 };
        packed
            | stochastic
            | match alternate {
                Alternate::Off => 0,
                Alternate::Truncate => 0x4,
                Alternate::Round => 0x14,
            }
    }
}

/// What `rocblas_gemm_ex3` leaves to the library. It converts any other types to these first.
fn float8_types() -> Vec<Types> {
    use DataType::*;
    let mut all = Vec::new();
    for input in [Float8, BFloat8, Float8BFloat8, BFloat8Float8] {
        let narrow = if input == Float8 { Float8 } else { BFloat8 };
        all.extend([Float, Half, narrow].map(|output| Types::new(input, output, true)));
        all.push(Types { stochastic_rounding: true, ..Types::new(input, narrow, true) });
    }
    all
}

impl fmt::Display for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::V5_5 => "5.5",
            Self::V6_4 => "6.4",
            Self::V7_2 => "7.2",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_old_release_asks_for_packed_int8() {
        let all = ProblemType::all();
        assert_eq!(Loader::V6_4.problem_types(&all), all);
        let old = Loader::V5_5.problem_types(&all);
        assert_eq!(old.len(), all.len() + 8);
        assert_eq!(Loader::V5_5.flags(old[all.len()], Alternate::Off), 1);
        assert_eq!(Loader::V5_5.problem_types(&old), old);
    }

    #[test]
    fn xf32_came_with_release_6_and_8_bit_floats_went_with_release_7() {
        let counts =
            Loader::ALL.iter().map(|each| each.cdna3_problem_types(&ProblemType::all()).len());
        assert_eq!(Vec::from_iter(counts), [0, 68, 4]);
    }
}
