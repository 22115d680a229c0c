//! Cases for `rocblas-bench`: every GEMM function in every problem type, and every calling
//! convention that a library uses.

use std::collections::BTreeMap;

use rocsmith_formats::tensile::{Batching, DataType, Folder, Op, ProblemType, Solution};
use serde_json::{Value, json};

/// Odd, and more than one tile of the small kernels that such sizes select.
const SIZE: [u32; 3] = [67, 37, 53];

/// A test list in the form that rocBLAS's script expands. JSON is YAML too.
pub(super) fn yaml(library: &Folder, problems: &[ProblemType]) -> String {
    let selected = problems.iter().flat_map(|&problem| {
        functions(problem).into_iter().map(move |function| case(function, problem, SIZE))
    });
    let named = conventions(library, problems).map(|(problem, solution)| {
        let function = functions(problem)[0];
        let mut case = case(function, problem, size_for(solution));
        case["name"] = format!("{problem} solution {}", solution.index).into();
        // rocBLAS counts from 1, and takes 0 to mean its own choice.
        (case["algo"], case["solution_index"]) = (1.into(), (u64::from(solution.index) + 1).into());
        case
    });
    let lines: String = selected.chain(named).map(|case| format!("- {case}\n")).collect();
    format!("---\ninclude: rocblas_common.yaml\n\nTests:\n{lines}...\n")
}

/// The first takes batches, and can be told which solution to use.
fn functions(problem: ProblemType) -> Vec<&'static str> {
    let all: &[&str] = match problem.batching {
        Batching::Strided => {
            &["gemm_strided_batched_ex", "gemm_ex", "gemm_strided_batched", "gemm"]
        }
        Batching::Pointers => &["gemm_batched_ex", "gemm_batched"],
    };
    let offered = |name: &&str| name.ends_with("_ex") || !problem.types.high_precision;
    all.iter().copied().filter(offered).collect()
}

/// One solution for each way of being launched, since one size would select few of them.
fn conventions<'a>(
    library: &'a Folder,
    problems: &[ProblemType],
) -> impl Iterator<Item = (ProblemType, &'a Solution)> {
    let mut found = BTreeMap::new();
    for solution in library.shards().flat_map(|shard| &shard.file.solutions) {
        let Some(problem) = solution.problem().filter(|it| problems.contains(it)) else { continue };
        let it = &solution.size_mapping;
        let flags = [it.source_kernel, it.work_group_mapping > 1, it.stagger_u != 0];
        let split = (it.global_split_u, it.global_accumulation);
        found.entry((problem.types, problem.batching, flags, split)).or_insert((problem, solution));
    }
    found.into_values()
}

/// Two tiles each way, and enough of K for each part of a split to iterate twice.
fn size_for(solution: &Solution) -> [u32; 3] {
    let it = &solution.size_mapping;
    let depth = it.depth_u.saturating_mul(it.global_split_u).saturating_mul(2);
    let k = depth.max(solution.problem_predicate.least_k());
    [it.macro_tile[0], it.macro_tile[1], k].map(|side| side.saturating_add(3))
}

fn case(function: &str, problem: ProblemType, [m, n, k]: [u32; 3]) -> Value {
    let ProblemType { types, ops: [op_a, op_b], .. } = problem;
    let stored = |op, rows, columns| if op == Op::N { [rows, columns] } else { [columns, rows] };
    let mut case = json!({
        "name": problem.to_string(), "function": function, "category": "quick",
        "a_type": name(types.input), "b_type": name(types.input),
        "c_type": name(types.output), "d_type": name(types.output),
        "compute_type": name(types.compute()),
        "transA": op_a, "transB": op_b, "M": m, "N": n, "K": k,
        "alpha": 2, "alphai": 1, "beta": -3, "betai": 2,
        "batch_count": if function.contains("batched") { 2 } else { 1 },
        "outofplace": function.ends_with("_ex"),
        "norm_check": 1, "iters": 1, "cold_iters": 0,
    });
    // Each matrix has a gap of its own, so that no stride can stand in for another.
    let shapes = [stored(op_a, m, k), stored(op_b, k, n), [m, n], [m, n]];
    for ((letter, [rows, columns]), gap) in "abcd".chars().zip(shapes).zip([1, 2, 4, 5]) {
        let leading = u64::from(rows) + gap;
        case[format!("ld{letter}")] = leading.into();
        case[format!("stride_{letter}")] = (leading * u64::from(columns) + gap).into();
    }
    case
}

fn name(kind: DataType) -> &'static str {
    match kind {
        DataType::Float => "f32_r",
        DataType::Double => "f64_r",
        DataType::ComplexFloat => "f32_c",
        DataType::ComplexDouble => "f64_c",
        DataType::Half => "f16_r",
        DataType::BFloat16 => "bf16_r",
        DataType::Int8 | DataType::Int8x4 => "i8_r",
        DataType::Int32 => "i32_r",
    }
}
