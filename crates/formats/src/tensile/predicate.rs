//! The conditions in a library file, and how rocBLAS evaluates them.

use serde::{Deserialize, Serialize};

use super::call::Call;
use super::data_type::DataType;
use super::problem::{Alternate, Batching, Op};

/// A condition on the GPU or on the problem. Variants and fields have the file's names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[allow(missing_docs)]
pub enum Predicate {
    TruePred,
    And {
        value: Vec<Predicate>,
    },
    Or {
        value: Vec<Predicate>,
    },
    Not {
        value: Box<Predicate>,
    },
    #[serde(rename = "AMDGPU")]
    AmdGpu {
        value: Box<Predicate>,
    },
    Processor {
        value: String,
    },
    #[serde(rename = "CUCount")]
    CuCount {
        value: u32,
    },
    /// 1 for a GPU that is built into a CPU, and 0 for any other.
    #[serde(rename = "IsAPU")]
    IsApu {
        value: u32,
    },
    OperationIdentifierEqual {
        value: String,
    },
    TypesEqual {
        value: [DataType; 4],
    },
    HighPrecisionAccumulate {
        value: bool,
    },
    StridedBatched {
        value: bool,
    },
    F32XdlMathOp {
        value: DataType,
    },
    StochasticRounding {
        value: bool,
    },
    DeterministicMode {
        value: bool,
    },
    KernelLanguageCompatible {
        value: String,
    },
    ArithmeticUnitCompatible {
        value: String,
    },
    StrideAEqual {
        index: u32,
        value: u64,
    },
    StrideBEqual {
        index: u32,
        value: u64,
    },
    StrideCEqual {
        index: u32,
        value: u64,
    },
    StrideDEqual {
        index: u32,
        value: u64,
    },
    LeadingFree0SizesGreaterOrEqual {
        value: u32,
    },
    LeadingFree1SizesGreaterOrEqual {
        value: u32,
    },
    Free0SizeMultiple {
        index: u32,
        value: u32,
    },
    Free1SizeMultiple {
        index: u32,
        value: u32,
    },
    BoundSizeMultiple {
        index: i32,
        value: u32,
    },
    GlobalSplitUCheckMinK {
        value: u32,
    },
    BufferLoadOffsetLimitCheck {
        value: LoadLimits,
    },
    BufferStoreOffsetLimitCheck {
        value: u32,
    },
    WorkspaceCheck,
    PersistentKernelCheck,
    SizeEqual {
        index: u32,
        value: u64,
    },
    SizeGreaterThan {
        index: u32,
        value: u64,
    },
    SizeLessThan {
        index: u32,
        value: u64,
    },
    SizeMultiple {
        index: u32,
        value: u32,
    },
    SizeInRange {
        index: u32,
        value: SizeRange,
    },
    AlphaValue {
        value: ScalarValue,
    },
    BetaValue {
        value: ScalarValue,
    },
    CEqualsD,
    #[serde(rename = "CDStridesEqual")]
    CdStridesEqual,
    Fp16AltImpl,
    Fp16AltImplRound,
    /// Always holds. It marks a table of exact sizes.
    EqualityMatching,
    /// Holds when the caller asks for efficiency on each CU in place of speed.
    #[serde(rename = "CUEfficiency")]
    CuEfficiency,
    /// This and the next two hold only with `TENSILE_EXPERIMENTAL_SELECTION` set.
    Experimental,
    ExperimentalDTree,
    ExperimentalGrid,
}

/// The sizes from `min` up to, and not including, `max`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct SizeRange {
    pub min: u64,
    pub max: u64,
}

/// What a kernel takes alpha or beta to be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ScalarValue {
    #[default]
    Any,
    #[serde(rename = "1")]
    One,
    #[serde(rename = "-1")]
    MinusOne,
}

/// How far a kernel reaches from the start of a tile of A and of B; it must be under 4 GiB.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadLimits {
    /// Columns of A.
    #[serde(rename = "DUorMT0")]
    pub columns_a: u32,
    /// Columns of B.
    #[serde(rename = "DUorMT1")]
    pub columns_b: u32,
    /// Further elements of A.
    #[serde(rename = "ShiftPtrElemA")]
    pub extra_a: u32,
    /// Further elements of B.
    #[serde(rename = "ShiftPtrElemB")]
    pub extra_b: u32,
}

impl Predicate {
    /// Whether this holds for `call` on a `processor` whose CU count no logic file singles out.
    pub fn holds(&self, call: &Call, processor: &str) -> bool {
        self.holds_on(call, processor, 0)
    }

    /// Whether this holds for `call` on a `processor` with so many `compute_units`, with rocBLAS 6's
    /// default settings: atomics allowed, any arithmetic unit, and enough workspace.
    pub(super) fn holds_on(&self, call: &Call, processor: &str, compute_units: u32) -> bool {
        let holds = |inner: &Self| inner.holds_on(call, processor, compute_units);
        let size =
            |index: &u32| call.indexed_sizes().get(*index as usize).map(|&size| u64::from(size));
        let scalar = |which: usize, value: ScalarValue| {
            value == ScalarValue::Any
                || call.scalars[which] == call.unit(value == ScalarValue::MinusOne)
        };
        let [.., c, d] = call.matrices;
        let problem = call.problem;
        let types = call.problem.types;
        let stride = |matrix: usize, index: u32| {
            let matrix = call.matrices[matrix];
            [1, matrix.leading, matrix.batch_stride]
                .get(index as usize)
                .map(|&stride| u64::from(stride))
        };
        let reaches = |matrix: usize, columns: u32, extra: u32| {
            let elements = u128::from(call.matrices[matrix].leading) * u128::from(columns);
            (elements + u128::from(extra)) * u128::from(call.element_bytes()[matrix]) < 1 << 32
        };
        match self {
            Self::TruePred
            | Self::KernelLanguageCompatible { .. }
            | Self::ArithmeticUnitCompatible { .. }
            | Self::PersistentKernelCheck
            | Self::EqualityMatching
            | Self::WorkspaceCheck => true,
            Self::CuEfficiency
            | Self::Experimental
            | Self::ExperimentalDTree
            | Self::ExperimentalGrid => false,
            Self::And { value } => value.iter().all(holds),
            Self::Or { value } => value.iter().any(holds),
            Self::Not { value } => !holds(value),
            Self::AmdGpu { value } => holds(value),
            Self::Processor { value } => value == processor,
            Self::IsApu { value } => *value == 0,
            Self::CuCount { value } => *value == compute_units,
            Self::OperationIdentifierEqual { value } => {
                Op::of_identifier(value) == Some(problem.ops)
            }
            Self::TypesEqual { value } => *value == types.stored(),
            Self::HighPrecisionAccumulate { value } => *value == types.high_precision,
            Self::StridedBatched { value } => *value == (problem.batching == Batching::Strided),
            Self::F32XdlMathOp { value } => *value == types.input.f32_math(),
            Self::StochasticRounding { value } => *value == types.stochastic_rounding,
            Self::DeterministicMode { value } => *value == (call.atomics == Some(false)),
            Self::StrideAEqual { index, value } => stride(0, *index) == Some(*value),
            Self::StrideBEqual { index, value } => stride(1, *index) == Some(*value),
            Self::StrideCEqual { index, value } => stride(2, *index) == Some(*value),
            Self::StrideDEqual { index, value } => stride(3, *index) == Some(*value),
            Self::LeadingFree0SizesGreaterOrEqual { value } => call.size[0] >= *value,
            Self::LeadingFree1SizesGreaterOrEqual { value } => call.size[1] >= *value,
            Self::Free0SizeMultiple { value, .. } => call.size[0].is_multiple_of(*value),
            Self::Free1SizeMultiple { value, .. } => call.size[1].is_multiple_of(*value),
            Self::BoundSizeMultiple { value, .. } => call.size[2].is_multiple_of(*value),
            Self::GlobalSplitUCheckMinK { value } => call.size[2] >= *value,
            Self::BufferLoadOffsetLimitCheck { value } => {
                reaches(0, value.columns_a, value.extra_a)
                    && reaches(1, value.columns_b, value.extra_b)
            }
            Self::BufferStoreOffsetLimitCheck { value } => reaches(3, *value, 0),
            Self::SizeEqual { index, value } => size(index) == Some(*value),
            Self::SizeGreaterThan { index, value } => size(index).is_some_and(|size| size > *value),
            Self::SizeLessThan { index, value } => size(index).is_some_and(|size| size < *value),
            Self::SizeMultiple { index, value } => {
                size(index).is_some_and(|size| size.is_multiple_of((*value).into()))
            }
            Self::SizeInRange { index, value } => {
                size(index).is_some_and(|size| (value.min..value.max).contains(&size))
            }
            Self::AlphaValue { value } => scalar(0, *value),
            Self::BetaValue { value } => scalar(1, *value),
            // rocBLAS compares the pointers alone.
            Self::CEqualsD => c.address == d.address,
            Self::CdStridesEqual => (c.leading, c.batch_stride) == (d.leading, d.batch_stride),
            Self::Fp16AltImpl => call.alternate != Alternate::Off,
            Self::Fp16AltImplRound => call.alternate == Alternate::Round,
        }
    }

    /// The conditions that must all hold for this one to.
    pub fn terms(&self) -> Vec<&Self> {
        match self {
            Self::And { value } => value.iter().flat_map(Self::terms).collect(),
            Self::AmdGpu { value } => value.terms(),
            other => vec![other],
        }
    }

    /// Whether this asks for a C whose rows or columns are all the same, which no BLAS call has.
    pub(super) fn needs_broadcast(&self) -> bool {
        self.terms()
            .iter()
            .any(|term| matches!(term, Self::StrideCEqual { index: 0 | 1, value: 0 }))
    }
}

#[cfg(test)]
mod tests {
    use super::Predicate::*;
    use super::*;
    use crate::tensile::ProblemType;

    /// sgemm NN, with M 10, N 20, K 30 and 4 batches.
    fn call() -> Call {
        Call::new(ProblemType::all()[0], [10, 20, 30], 4)
    }

    #[track_caller]
    fn check(call: &Call, holding: &[Predicate], failing: &[Predicate]) {
        for predicate in holding {
            assert!(predicate.holds_on(call, "gfx90a", 104), "{predicate:?} must hold");
        }
        for predicate in failing {
            assert!(!predicate.holds_on(call, "gfx90a", 104), "{predicate:?} must fail");
        }
    }

    #[test]
    fn sizes_are_numbered_m_n_batch_k_and_bounds_are_strict() {
        for (index, value) in [(0, 10), (1, 20), (2, 4), (3, 30)] {
            let range = |min, max| SizeInRange { index, value: SizeRange { min, max } };
            check(
                &call(),
                &[
                    SizeEqual { index, value },
                    SizeGreaterThan { index, value: value - 1 },
                    SizeLessThan { index, value: value + 1 },
                    SizeMultiple { index, value: 2 },
                    range(value, value + 1),
                ],
                &[
                    SizeGreaterThan { index, value },
                    SizeLessThan { index, value },
                    SizeMultiple { index, value: 7 },
                    range(0, value),
                ],
            );
        }
        check(&call(), &[], &[SizeLessThan { index: 4, value: 99 }]);
    }

    #[test]
    fn a_gpu_is_matched_by_name_and_by_cu_count() {
        let named = |name: &str| Processor { value: name.into() };
        let both = vec![named("gfx908"), named("gfx90a")];
        check(
            &call(),
            &[
                CuCount { value: 104 },
                Or { value: both.clone() },
                Not { value: named("gfx90").into() },
            ],
            &[CuCount { value: 110 }, And { value: both }, IsApu { value: 1 }],
        );
    }

    #[test]
    fn offsets_must_stay_under_four_gibibytes() {
        let mut call = call();
        call.matrices[0].leading = (1 << 27) - 1;
        call.matrices[3].leading = 1 << 27;
        let load = |extra_a| BufferLoadOffsetLimitCheck {
            value: LoadLimits { columns_a: 8, columns_b: 8, extra_a, extra_b: 0 },
        };
        let store = |value| BufferStoreOffsetLimitCheck { value };
        check(&call, &[load(7), store(7)], &[load(8), store(8)]);
    }

    #[test]
    fn alpha_and_beta_are_compared_in_the_compute_type() {
        let call =
            Call { scalars: [1_f32, -1.0].map(|value| value.to_le_bytes().into()), ..call() };
        let alpha = |value| AlphaValue { value };
        let beta = |value| BetaValue { value };
        check(
            &call,
            &[alpha(ScalarValue::One), alpha(ScalarValue::Any), beta(ScalarValue::MinusOne)],
            &[alpha(ScalarValue::MinusOne), beta(ScalarValue::One)],
        );
    }

    #[test]
    fn c_can_be_d_by_its_address_and_still_differ_in_its_strides() {
        let mut call = call();
        call.matrices[3].leading += 1;
        check(&call, &[CEqualsD, StrideDEqual { index: 1, value: 11 }], &[CdStridesEqual]);
        call.matrices[3].address = 64;
        check(&call, &[], &[CEqualsD]);
    }
}
