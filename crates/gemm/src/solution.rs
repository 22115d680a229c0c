//! Describes a kernel to rocBLAS: when it may be used, and how it is launched.

use rocsmith_formats::tensile::{
    Alternate, Batching, LoadLimits, Op, Predicate, ProblemType, Solution, Types,
};

use crate::kernel::Kernel;

pub(crate) fn solution(kernel: &Kernel, index: u32) -> Solution {
    let problem = kernel.problem;
    let mut all = problem_predicates(problem, kernel.alternate, kernel.uses_matrix_instruction());
    all.extend(kernel.scope.predicates());
    if kernel.offset_bits() == 32 {
        let [columns_a, columns_b] = kernel.columns_spanned();
        let value = LoadLimits { columns_a, columns_b, extra_a: 0, extra_b: 0 };
        all.push(Predicate::BufferLoadOffsetLimitCheck { value });
    }
    let predicate = Predicate::And { value: all };
    let mut solution =
        Solution::new(kernel.name(), index, problem, predicate, kernel.size_mapping());
    if kernel.parts > 1 {
        solution.task_predicate = Predicate::WorkspaceCheck;
    }
    solution
}

/// What every solution asks of a call.
pub(crate) fn problem_predicates(
    problem: ProblemType,
    alternate: Alternate,
    uses_matrix: bool,
) -> Vec<Predicate> {
    let unit = if uses_matrix { "MFMA" } else { "VALU" };
    let mut all = vec![
        Predicate::StrideAEqual { index: 0, value: 1 },
        Predicate::StrideBEqual { index: 0, value: 1 },
        Predicate::StrideCEqual { index: 0, value: 1 },
        Predicate::StrideDEqual { index: 0, value: 1 },
        Predicate::OperationIdentifierEqual { value: Op::identifier(problem.ops) },
        Predicate::StridedBatched { value: problem.batching == Batching::Strided },
        Predicate::ArithmeticUnitCompatible { value: unit.into() },
    ];
    all.extend(type_predicates(problem.types));
    all.extend(alternate_predicates(alternate));
    all
}

pub(crate) fn type_predicates(types: Types) -> Vec<Predicate> {
    vec![
        Predicate::TypesEqual { value: types.stored() },
        Predicate::HighPrecisionAccumulate { value: types.high_precision },
        Predicate::F32XdlMathOp { value: types.input.f32_math() },
        Predicate::StochasticRounding { value: types.stochastic_rounding },
    ]
}

pub(crate) fn alternate_predicates(alternate: Alternate) -> Vec<Predicate> {
    match alternate {
        Alternate::Off => Vec::new(),
        Alternate::Truncate => vec![Predicate::Fp16AltImpl],
        Alternate::Round => vec![Predicate::Fp16AltImpl, Predicate::Fp16AltImplRound],
    }
}
