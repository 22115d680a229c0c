//! The conditions in a library file, and how rocBLAS evaluates them.

use serde::{Deserialize, Serialize};

use super::{Batching, Call, DataType, Op};

/// A condition on the GPU or on the problem. Variants and fields have the file's names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Predicate {
    TruePred,
    And {
        value: Vec<Predicate>,
    },
    #[serde(rename = "AMDGPU")]
    AmdGpu {
        value: Box<Predicate>,
    },
    Processor {
        value: String,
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
    /// Whether this holds for `call` on `processor`, with rocBLAS's default settings: atomics
    /// allowed, any arithmetic unit, and enough workspace.
    pub fn holds(&self, call: &Call, processor: &str) -> bool {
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
            | Self::WorkspaceCheck => true,
            Self::And { value } => value.iter().all(|each| each.holds(call, processor)),
            Self::AmdGpu { value } => value.holds(call, processor),
            Self::Processor { value } => value == processor,
            Self::OperationIdentifierEqual { value } => *value == Op::identifier(problem.ops),
            Self::TypesEqual { value } => {
                *value == [types.input, types.input, types.output, types.output]
            }
            Self::HighPrecisionAccumulate { value } => *value == types.high_precision,
            Self::StridedBatched { value } => *value == (problem.batching == Batching::Strided),
            Self::F32XdlMathOp { value } => *value == DataType::Float,
            Self::StochasticRounding { value } | Self::DeterministicMode { value } => !value,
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
        }
    }

    /// Whether this asks for a C whose rows or columns are all the same, which no BLAS call has.
    pub fn needs_broadcast(&self) -> bool {
        match self {
            Self::And { value } => value.iter().any(Self::needs_broadcast),
            other => matches!(other, Self::StrideCEqual { index: 0 | 1, value: 0 }),
        }
    }

    /// What M, N and K must be multiples of for this to hold.
    pub fn multiples(&self) -> [u32; 3] {
        match self {
            Self::And { value } => value
                .iter()
                .map(Self::multiples)
                .fold([1; 3], |all, each| [0, 1, 2].map(|side| all[side].max(each[side]))),
            Self::Free0SizeMultiple { value, .. } => [*value, 1, 1],
            Self::Free1SizeMultiple { value, .. } => [1, *value, 1],
            Self::BoundSizeMultiple { value, .. } => [1, 1, *value],
            _ => [1; 3],
        }
    }

    /// The least K for which this can hold.
    pub fn least_k(&self) -> u32 {
        match self {
            Self::And { value } => value.iter().map(Self::least_k).max().unwrap_or(0),
            Self::GlobalSplitUCheckMinK { value } => *value,
            _ => 0,
        }
    }
}
