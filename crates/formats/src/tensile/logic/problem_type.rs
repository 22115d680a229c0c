//! The problem type of a logic file. Anything that is not a plain batched GEMM is refused, since
//! a kernel that ignored it would give wrong results.

use crate::tensile::data_type::DataType;
use crate::tensile::problem::{Alternate, Batching, Op, ProblemType, Types};
use crate::tensile::yaml::{LineError, Node};

/// Fields that are read below, or that follow from those that are.
const UNDERSTOOD: &str = "AllowNoFreeDims AssignedDerivedParameters Batched ComplexConjugateA \
    ComplexConjugateB ComputeDataType DataType DestDataType HighPrecisionAccumulate Index0 \
    Index01A Index01B Index1 IndexAssignmentsA IndexAssignmentsB IndexAssignmentsLD IndexUnroll \
    IndexUnrollA IndexUnrollB IndicesBatch IndicesFree IndicesSummation NumIndicesBatch \
    NumIndicesC NumIndicesFree NumIndicesLD NumIndicesSummation OperationType StridedBatched TLUA \
    TLUB Tensor0 Tensor1 TileA TileB TotalIndices TransposeA TransposeB UseBeta \
    IndexAssignmentLDA IndexAssignmentLDB IndexAssignmentLDC IndexAssignmentLDD \
    Fp16AltImpl Fp16AltImplRound Fp32toFp8SWClip";

/// Fields that are read only in rocBLAS's files. hipBLASLt gives their types other numbers.
const OF_ROCBLAS: &str = "F32XdlMathOp StochasticRounding";

/// Fields of hipBLASLt's files that describe an epilogue, or follow from other fields. Only a
/// solution's shape is taken from a file, and each library's kernels have their own epilogue.
const OF_HIPBLASLT: &str = "Activation ActivationComputeDataType ActivationNoGuard ActivationType \
    BetaOnlyUseBias BiasDataTypeList BiasSrc DataTypeA DataTypeAmaxD DataTypeB DataTypeE Gradient \
    GroupedGemm IndexAssignmentsMetadata IndexUnrollM OutputAmaxD SilentHighPrecisionAccumulate \
    SupportUserArgs UseBias UseE UseScaleAB UseScaleAlphaVec UseScaleCD";

/// Whether `problem` is from TensileLite, hipBLASLt's fork of Tensile.
pub(super) fn is_hipblaslts(problem: &Node) -> bool {
    problem.get("ActivationType").is_some()
}

pub(super) const TWO_TIER: &str = "selection by tile (two-tier selection) is not supported";

/// Why a field of a problem type or of a solution must be off.
pub(super) fn refusal(name: &str) -> String {
    let feature = match name {
        "TileAwareSelection" => return format!("`{name}` is on, and {TWO_TIER}"),
        "ConvolutionConfig"
        | "ZeroPadA"
        | "ZeroPadB"
        | "SetConstStrideA"
        | "SetConstStrideB"
        | "UseInitialStrides"
        | "UseInitialStridesAB"
        | "UseInitialStridesCD"
        | "PackBatchDims"
        | "PackSummationDims" => "convolution forms",
        "MirrorDimsA" | "MirrorDimsB" => "mirrored dimensions",
        "F32XdlMathOp" => "xf32 products in hipBLASLt",
        _ => return format!("`{name}` could change results, and is not supported"),
    };
    format!("`{name}` could change results: {feature} are not supported")
}

pub(super) fn from_yaml(problem: &Node) -> Result<(ProblemType, Alternate), LineError> {
    let further = if is_hipblaslts(problem) { OF_HIPBLASLT } else { OF_ROCBLAS };
    for (name, value) in problem.fields()? {
        let mut known = UNDERSTOOD.split(' ').chain(further.split(' '));
        if !value.is_off() && !known.any(|known| known == name) {
            return Err(value.error(refusal(name)));
        }
    }
    if let Some(operation) = problem.get("OperationType")
        && !matches!(operation.text()?, "GEMM" | "TensorContraction")
    {
        return Err(operation.error("only `GEMM` is supported, and no convolution form"));
    }
    if let Some(beta) = problem.get("UseBeta")
        && !beta.switch()?
    {
        return Err(beta.error("`UseBeta` must be on: rocBLAS always passes a beta"));
    }
    let switch = |name, default| problem.get(name).map_or(Ok(default), Node::switch);
    let op = |matrix: &str, plain: [u32; 3]| {
        let assignments = problem.field(&format!("IndexAssignments{matrix}"))?;
        let indices: [u32; 3] = assignments.counts()?;
        let conjugate = problem.get(&format!("ComplexConjugate{matrix}"));
        match conjugate.map_or(Ok(false), Node::switch)? {
            false if indices == plain => Ok(Op::N),
            conjugate if indices == [plain[1], plain[0], plain[2]] => {
                Ok(if conjugate { Op::C } else { Op::T })
            }
            _ => Err(assignments.error("these indices are not those of a batched GEMM")),
        }
    };

    let types = types(problem)?;
    let strided = switch("StridedBatched", true)?;
    let alternate = match (switch("Fp16AltImpl", false)?, switch("Fp16AltImplRound", false)?) {
        (_, true) => Alternate::Round,
        (true, false) => Alternate::Truncate,
        (false, false) => Alternate::Off,
    };
    let ops = [op("A", [0, 3, 2])?, op("B", [3, 1, 2])?];
    let batching = if strided { Batching::Strided } else { Batching::Pointers };
    Ok((ProblemType { types, ops, batching }, alternate))
}

fn types(problem: &Node) -> Result<Types, LineError> {
    let switch = |name| problem.get(name).map_or(Ok(false), Node::switch);
    let data_type = |node: &Node| {
        let number = node.count()?;
        DataType::from_number(number)
            .filter(|kind| !(kind.needs_cdna3() && is_hipblaslts(problem)))
            .ok_or_else(|| node.error(format!("data type {number} is not supported")))
    };
    let stored = data_type(problem.field("DataType")?)?;
    for factor in ["DataTypeA", "DataTypeB"].into_iter().filter_map(|name| problem.get(name)) {
        if data_type(factor)? != stored {
            return Err(
                factor.error("A and B must be stored in the type that they are multiplied in")
            );
        }
    }
    let input = match problem.get("F32XdlMathOp").filter(|math| !math.is_off()) {
        None => stored,
        Some(math) => DataType::of_input(stored.stored(), data_type(math)?)
            .ok_or_else(|| math.error("`F32XdlMathOp` can only be xf32, which is 9, for f32"))?,
    };
    let types = Types {
        input,
        output: problem.get("DestDataType").map_or(Ok(stored), data_type)?,
        high_precision: switch("HighPrecisionAccumulate")?,
        stochastic_rounding: switch("StochasticRounding")?,
    };
    // Older files name the type of the inputs here, and Tensile takes them for the wider one.
    if let Some(compute) = problem.get("ComputeDataType")
        && ![types.compute(), input].contains(&data_type(compute)?)
    {
        return Err(compute.error(format!("{types} is computed in {:?}", types.compute())));
    }
    if types.stochastic_rounding && !types.output.is_float8() {
        return Err(problem.error("`StochasticRounding` is for a D in 8-bit floats"));
    }
    if types.output.is_float8()
        && let Some(clips) = problem.get("Fp32toFp8SWClip").filter(|clips| clips.is_off())
    {
        return Err(clips
            .error("`Fp32toFp8SWClip` must be on: results that are too large are always clipped"));
    }
    Ok(types)
}
