//! The problem type of a logic file. Anything that is not a plain batched GEMM is refused, since
//! a kernel that ignored it would give wrong results.

use crate::tensile::yaml::{Flaw, Node};
use crate::tensile::{Batching, DataType, Op, ProblemType, Types};

/// Fields that are read below, or that follow from those that are.
const UNDERSTOOD: &str = "AllowNoFreeDims AssignedDerivedParameters Batched ComplexConjugateA \
    ComplexConjugateB ComputeDataType DataType DestDataType HighPrecisionAccumulate Index0 \
    Index01A Index01B Index1 IndexAssignmentsA IndexAssignmentsB IndexAssignmentsLD IndexUnroll \
    IndexUnrollA IndexUnrollB IndicesBatch IndicesFree IndicesSummation NumIndicesBatch \
    NumIndicesC NumIndicesFree NumIndicesLD NumIndicesSummation OperationType StridedBatched TLUA \
    TLUB Tensor0 Tensor1 TileA TileB TotalIndices TransposeA TransposeB UseBeta \
    IndexAssignmentLDA IndexAssignmentLDB IndexAssignmentLDC IndexAssignmentLDD";

pub(super) fn from_yaml(problem: &Node<'_>) -> Result<ProblemType, Flaw> {
    for (name, value) in problem.fields()? {
        if !value.is_off() && !UNDERSTOOD.split(' ').any(|known| known == name) {
            return Err(value.flaw(format!("`{name}` could change results, and is not supported")));
        }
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
            _ => Err(assignments.flaw("these indices are not those of a batched GEMM")),
        }
    };

    let input = data_type(problem.field("DataType")?)?;
    let types = Types {
        input,
        output: problem.get("DestDataType").map_or(Ok(input), data_type)?,
        high_precision: switch("HighPrecisionAccumulate", false)?,
    };
    if let Some(compute) = problem.get("ComputeDataType")
        && data_type(compute)? != types.compute()
    {
        return Err(compute.flaw(format!("{types} is computed in {:?}", types.compute())));
    }
    let strided = switch("StridedBatched", true)?;
    Ok(ProblemType {
        types,
        ops: [op("A", [0, 3, 2])?, op("B", [3, 1, 2])?],
        batching: if strided { Batching::Strided } else { Batching::Pointers },
    })
}

fn data_type(node: &Node<'_>) -> Result<DataType, Flaw> {
    let number = node.count()?;
    DataType::from_number(number)
        .ok_or_else(|| node.flaw(format!("data type {number} is not supported")))
}
