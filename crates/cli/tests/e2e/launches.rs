//! Our model of how rocBLAS selects and launches kernels, against a trace of rocBLAS itself.

use std::fs::File;

use rocsmith_formats::tensile::{
    Batching, Call, DataType, Folder, KernelLaunch, ProblemType, Solution, launches,
};
use rocsmith_pipeline::{Kernels, LibraryOptions};
use serde_json::{Value, json};

use crate::build::full;
use crate::exec::{compile, trace};
use crate::support::{Ran, Workspace, gfx1100, stack};

const WORKSPACE: u64 = 5 << 40;
/// M, N, K and batches. They differ in how K staggers, in how tiles fill their last band, and in
/// which helper adds up a split K.
const SIZES: [[u32; 4]; 6] = [
    [301, 259, 70, 2],
    [258, 1301, 4100, 1],
    [130, 331, 16_001, 1],
    [1024, 129, 517, 1],
    [67, 37, 5, 3],
    [2, 3, 20_000, 2],
];

fn call(problem: ProblemType, [m, n, k, batches]: [u32; 4]) -> Call {
    let mut call = Call::new(problem, [m, n, k], batches);
    let shapes = call.shapes();
    for ((matrix, [_, columns]), place) in call.matrices.iter_mut().zip(shapes).zip(1..) {
        matrix.address = u64::from(place) << 40;
        matrix.leading += place;
        // For an array of pointers, rocBLAS passes the stride that would leave no gap.
        let gap = if problem.batching == Batching::Strided { place } else { 0 };
        matrix.batch_stride = matrix.leading * columns + gap;
    }
    for (scalar, first) in call.scalars.iter_mut().zip([0x21, 0x41]) {
        *scalar = (first..).take(scalar.len()).collect();
    }
    call.workspace = WORKSPACE;
    call
}

/// A line for `calls.cpp`, in the numbers of rocBLAS's enumerations.
fn line(call: &Call, solution: Option<&Solution>) -> String {
    let code = |kind| match kind {
        DataType::Half => 150,
        DataType::Float => 151,
        DataType::Double => 152,
        DataType::ComplexFloat => 154,
        DataType::ComplexDouble => 155,
        DataType::Int8 | DataType::Int8x4 => 160,
        DataType::Int32 => 162,
        DataType::BFloat16 => 168,
    };
    let ProblemType { types, ops, batching } = call.problem;
    let mut numbers = vec![u64::from(batching == Batching::Pointers)];
    numbers.push(solution.map_or(0, |it| u64::from(it.index) + 1));
    numbers.extend(ops.map(|op| 111 + op as u64));
    numbers.extend(call.size.into_iter().chain([call.batches]).map(u64::from));
    let kinds = [types.input, types.input, types.output, types.output];
    for (it, kind) in call.matrices.iter().zip(kinds) {
        numbers.extend([code(kind), it.address, it.leading.into(), it.batch_stride.into()]);
    }
    numbers.push(code(types.compute()));
    for scalar in &call.scalars {
        let whole = scalar.iter().rev().fold(0, |whole, &byte| whole << 8 | u128::from(byte));
        numbers.extend([whole as u64, (whole >> 64) as u64]);
    }
    numbers.iter().map(|number| format!("{number} ")).collect::<String>() + "\n"
}

fn as_traced(launch: &KernelLaunch) -> Value {
    let ([x, y, z], threads) = (launch.groups, launch.threads);
    json!({
        "schema": 1,
        "kernel": launch.kernel,
        "grid": [x * threads, y, z],
        "workgroup": [threads, 1, 1],
        "dynamic_lds": 0,
        "arguments": launch.arguments.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
    })
}

/// What rocBLAS selects for each size, and then every solution by name at sizes that suit it.
fn calls<'a>(tables: &'a Folder, problems: &[ProblemType]) -> Vec<(Call, Option<&'a Solution>)> {
    let sized = |&problem| SIZES.map(|size| (call(problem, size), None));
    let mut calls: Vec<_> = problems.iter().flat_map(sized).collect();
    for solution in tables.shards().flat_map(|shard| &shard.file.solutions) {
        let Some(problem) = solution.problem().filter(|it| problems.contains(it)) else { continue };
        let sizes = SIZES.iter().cycle().skip(solution.index as usize % SIZES.len());
        let suited = sizes.take(SIZES.len()).map(|&size| call(problem, size));
        let suited = suited.filter(|call| solution.problem_predicate.holds(call, "gfx1100"));
        let before = calls.len();
        let count = if solution.size_mapping.global_split_u > 1 { SIZES.len() } else { 2 };
        calls.extend(suited.take(count).map(|call| (call, Some(solution))));
        assert!(calls.len() > before, "no size suits {}", solution.name);
    }
    calls
}

/// Returns the kernels that were launched.
fn compare(options: &LibraryOptions) -> Vec<String> {
    let (work, target) = (Workspace::new(), gfx1100());
    let library = stack().materialise(&stack().library(&target, options).unwrap()).unwrap();
    let tables = stack().tables(&target, &library).unwrap();
    let calls = calls(&tables, &options.problem_types);
    let lines: String = calls.iter().map(|(call, solution)| line(call, *solution)).collect();
    work.write("input", format!("{WORKSPACE} {lines}"));
    compile(&work, "rocblas", "calls", "-D__HIP_PLATFORM_AMD__ calls.cpp -lrocblas");
    let mut command = work.command("exec --target gfx1100 --trace trace --dry-run --library");
    command.arg(library.path()).arg("./calls").stdin(File::open(work.path("input")).unwrap());
    Ran::of(&mut command).succeeds(&[]);

    let (mut seen, mut kernels) = (trace(&work, "trace").into_iter(), Vec::new());
    for (call, named) in &calls {
        let solution = named.unwrap_or_else(|| tables.select(call).unwrap().1);
        for launch in launches(solution, call, target.processor().multiprocessors()).unwrap() {
            let (seen, expected) = (seen.next().unwrap(), as_traced(&launch));
            assert!(seen == expected, "{seen:#}\nexpected {expected:#}\n{call:?}\n{named:?}");
            kernels.push(launch.kernel);
        }
    }
    assert_eq!(seen.next(), None);
    kernels
}

#[test]
fn rocblas_launches_every_solution_of_amds_as_we_model_it() {
    let mut options = LibraryOptions::default();
    options.kernels = Kernels::Distro;
    let kernels = compare(&options);
    for part in ["_KLA_", "_KLS_", "_WGM8", "_SU32_", "_GB_PostGSU", "_mod16_VW2"] {
        assert!(kernels.iter().any(|kernel| kernel.contains(part)), "no kernel has {part}");
    }
    assert!(kernels.iter().any(|kernel| kernel == "Cijk_S"), "no split K is added atomically");
}

#[test]
fn rocblas_launches_our_solutions_as_we_model_it() {
    full();
    let options = LibraryOptions::default();
    assert!(compare(&options).len() > options.problem_types.len() * SIZES.len());
}
