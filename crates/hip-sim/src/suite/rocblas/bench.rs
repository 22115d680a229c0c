//! Cases for `rocblas-bench`: every GEMM function in every problem type, and every calling
//! convention that a library uses.

use std::collections::BTreeMap;

use rocsmith_formats::tensile::{
    Alternate, Batching, Call, DataType, Folder, Op, ProblemType, Shard, Solution,
};
use serde_json::{Value, json};

/// Odd, and more than one tile of the small kernels that such sizes select.
const SIZE: [u32; 3] = [67, 37, 53];

/// Each case, as the fields of rocBLAS's `Arguments`.
pub(super) fn cases(library: &Folder, problems: &[ProblemType]) -> Vec<Value> {
    let mut further = library.loader().cdna3_problem_types(problems);
    // With stochastic rounding, the reference draws other random numbers than the kernel does.
    further.retain(|&problem| {
        !problem.types.stochastic_rounding && library.select(&Call::new(problem, SIZE, 1)).is_some()
    });
    let problems = &[library.loader().problem_types(problems), further].concat();
    let selected = problems.iter().flat_map(|&problem| {
        functions(problem).into_iter().map(move |function| {
            let mut case = case(function, problem, SIZE);
            case["flags"] = library.loader().flags(problem, Alternate::Off).into();
            case
        })
    });
    let named = conventions(library, problems).map(|(problem, solution)| {
        let function = functions(problem)[0];
        let mut case = case(function, problem, size_for(solution));
        case["name"] = format!("{problem} solution {}", solution.index).into();
        case["algo"] = 1.into();
        case["solution_index"] = library.loader().solution_number(solution).into();
        case["flags"] =
            library.loader().flags(problem, solution.problem_predicate.demands().alternate).into();
        case
    });
    selected.chain(named).collect()
}

/// A test list in the form that rocBLAS's script expands. JSON is YAML too.
pub(super) fn yaml(cases: &[Value]) -> String {
    let lines: String = cases.iter().map(|case| format!("- {case}\n")).collect();
    format!("---\ninclude: rocblas_common.yaml\n\nTests:\n{lines}...\n")
}

/// The flags that give `rocblas-bench` the same case. They are words and numbers of our own.
pub(super) fn command_line(case: &Value) -> String {
    let flag = |(field, value): (&String, &Value)| {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Some(match field.as_str() {
            "name" | "category" => return None,
            // Given a solution, 7.2 first asks only whether it suits, and then scans D for NaNs. A D
            // of its own has not been written by then.
            "outofplace" if value == "true" && case["algo"].is_null() => " --outofplace".into(),
            "outofplace" => return None,
            "M" | "N" | "K" => format!(" -{} {value}", field.to_lowercase()),
            "transA" | "transB" => format!(" --transpose{} {value}", &field[5..]),
            "norm_check" => format!(" --verify {value}"),
            _ => format!(" --{field} {value}"),
        })
    };
    let flags: String = case.as_object().into_iter().flatten().filter_map(flag).collect();
    format!("rocblas-bench --initialization rand_int{flags}")
}

/// The first takes batches, and can be told which solution to use.
fn functions(problem: ProblemType) -> Vec<&'static str> {
    if problem.types.input.is_float8() {
        return vec!["gemm_strided_batched_ex3", "gemm_ex3"];
    }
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
    for solution in library.shards().flat_map(Shard::reachable) {
        let Some(problem) = solution.problem().filter(|problem| problems.contains(problem)) else {
            continue;
        };
        // `gemm_ex3` cannot be told which solution to use.
        if problem.types.input.is_float8() {
            continue;
        }
        // The cases have one alpha and beta, two batches, and a D of their own.
        let mut call = Call::new(problem, size_for(solution), 2);
        call.matrices[3].address = 1;
        call.atomics = Some(library.loader().allows_atomics());
        call.alternate = solution.problem_predicate.demands().alternate;
        if !solution.problem_predicate.holds(&call, library.processor()) {
            continue;
        }
        let mapping = &solution.size_mapping;
        let flags = [mapping.source_kernel, mapping.work_group_mapping > 1, mapping.stagger_u != 0];
        let split = (
            mapping.global_split_u,
            mapping.global_accumulation,
            mapping.preload_kernargs,
            call.alternate,
        );
        found.entry((problem.types, problem.batching, flags, split)).or_insert((problem, solution));
    }
    found.into_values()
}

/// Two tiles each way, and enough of K for each part of a split to iterate twice.
fn size_for(solution: &Solution) -> [u32; 3] {
    let mapping = &solution.size_mapping;
    let depth = mapping.depth_u.saturating_mul(mapping.global_split_u).saturating_mul(2);
    let k = depth.max(solution.problem_predicate.least_k());
    let size = [mapping.macro_tile[0], mapping.macro_tile[1], k].map(|side| side.saturating_add(3));
    solution.problem_predicate.demands().fit(size)
}

fn case(function: &str, problem: ProblemType, [m, n, k]: [u32; 3]) -> Value {
    let ProblemType { types, ops: [op_a, op_b], .. } = problem;
    // Packed int8 is given in bytes, and K and every distance must be whole fours of them.
    let unit = if types.input == DataType::Int8x4 { 4 } else { 1 };
    let k = k.saturating_mul(unit);
    let stored = |op, rows, columns| if op == Op::N { [rows, columns] } else { [columns, rows] };
    let [a, b, c, d] = types.stored().map(name);
    let mut case = json!({
        "name": problem.to_string(), "function": function, "category": "quick",
        "a_type": a, "b_type": b, "c_type": c, "d_type": d,
        "compute_type": name(types.compute()),
        "transA": op_a, "transB": op_b, "M": m, "N": n, "K": k,
        "alpha": 2, "alphai": 1, "beta": -3, "betai": 2,
        "batch_count": if function.contains("batched") { 2 } else { 1 },
        "outofplace": function.contains("_ex"),
        "norm_check": 1, "iters": 1, "cold_iters": 0,
    });
    if types.input == DataType::XFloat32 {
        case["math_mode"] = 1.into();
    }
    if types.input.is_float8() {
        case["composite_compute_type"] = "f32".into();
    }
    // Each matrix has a gap of its own, so that no stride can stand in for another.
    let shapes = [stored(op_a, m, k), stored(op_b, k, n), [m, n], [m, n]];
    for ((letter, [rows, columns]), gap) in "abcd".chars().zip(shapes).zip([1, 2, 4, 5]) {
        let gap = gap * u64::from(unit);
        let leading = u64::from(rows) + gap;
        case[format!("ld{letter}")] = leading.into();
        case[format!("stride_{letter}")] = (leading * u64::from(columns) + gap).into();
    }
    case
}

fn name(kind: DataType) -> &'static str {
    match kind {
        DataType::Float | DataType::XFloat32 => "f32_r",
        DataType::Double => "f64_r",
        DataType::ComplexFloat => "f32_c",
        DataType::ComplexDouble => "f64_c",
        DataType::Half => "f16_r",
        DataType::BFloat16 => "bf16_r",
        DataType::Int8 | DataType::Int8x4 => "i8_r",
        DataType::Int32 => "i32_r",
        DataType::Float8 | DataType::Float8BFloat8 => "f8_r",
        DataType::BFloat8 | DataType::BFloat8Float8 => "bf8_r",
    }
}
