//! The conditions in a library file, and how rocBLAS evaluates them.

use serde::{Deserialize, Serialize};

use super::{Alternate, Batching, Call, DataType, Op};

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
    /// As [`Self::holds_on`], for a device with a CU count that no logic singles out.
    pub fn holds(&self, call: &Call, processor: &str) -> bool {
        self.holds_on(call, processor, 0)
    }

    /// Whether this holds for `call` on a `processor` with so many `compute_units`, with rocBLAS 6's
    /// default settings: atomics allowed, any arithmetic unit, and enough workspace.
    pub fn holds_on(&self, call: &Call, processor: &str, compute_units: u32) -> bool {
        let holds = |inner: &Self| inner.holds_on(call, processor, compute_units);
        let size = |index: &u32| call.indexed_sizes().get(*index as usize).map(|&it| u64::from(it));
        let scalar = |which: usize, value: ScalarValue| {
            value == ScalarValue::Any
                || call.scalars[which] == call.unit(value == ScalarValue::MinusOne)
        };
        let [.., c, d] = call.matrices;
        let (problem, types) = (call.problem, call.problem.types);
        let stride = |matrix: usize, index: u32| {
            let matrix = call.matrices[matrix];
            [1, matrix.leading, matrix.batch_stride].get(index as usize).map(|&s| u64::from(s))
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
            Self::TypesEqual { value } => {
                *value == [types.input, types.input, types.output, types.output]
            }
            Self::HighPrecisionAccumulate { value } => *value == types.high_precision,
            Self::StridedBatched { value } => *value == (problem.batching == Batching::Strided),
            Self::F32XdlMathOp { value } => *value == DataType::Float,
            Self::StochasticRounding { value } => !value,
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
            Self::SizeGreaterThan { index, value } => size(index).is_some_and(|it| it > *value),
            Self::SizeLessThan { index, value } => size(index).is_some_and(|it| it < *value),
            Self::SizeMultiple { index, value } => {
                size(index).is_some_and(|it| it.is_multiple_of((*value).into()))
            }
            Self::SizeInRange { index, value } => {
                size(index).is_some_and(|it| (value.min..value.max).contains(&it))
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
    pub fn needs_broadcast(&self) -> bool {
        self.terms().iter().any(|it| matches!(it, Self::StrideCEqual { index: 0 | 1, value: 0 }))
    }
}
