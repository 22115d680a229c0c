//! Our model of how rocBLAS selects and launches kernels, against a trace of rocBLAS itself.

use std::fs::File;

use rocsmith_build::{Kernels, LibraryOptions, problem_types};
use rocsmith_formats::tensile::{
    Alternate, Batching, Call, DataType, Folder, KernelLaunch, Loader, MAX_SIZE, ProblemType,
    ScalarValue, Shard, Solution,
};
use serde_json::{Value, json};

use crate::build::full;
use crate::programs::{compile_in, trace};
use crate::support::{Ran, Workspace, context, stack_named};

pub(crate) const WORKSPACE: u64 = 5 << 40;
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

pub(crate) fn call(problem: ProblemType, [m, n, k, batches]: [u32; 4]) -> Call {
    let mut call = Call::new(problem, [m, n, k], batches);
    let shapes = call.shapes();
    for ((matrix, [_, columns]), place) in call.matrices.iter_mut().zip(shapes).zip(1..) {
        matrix.address = u64::from(place) << 40;
        matrix.leading = (matrix.leading + place).min(MAX_SIZE);
        // For an array of pointers, rocBLAS passes the stride that would leave no gap.
        let gap = if problem.batching == Batching::Strided { place } else { 0 };
        matrix.batch_stride = matrix.leading.wrapping_mul(columns).wrapping_add(gap);
    }
    for (scalar, first) in call.scalars.iter_mut().zip([0x21, 0x41]) {
        *scalar = (first..).take(scalar.len()).collect();
    }
    call.workspace = WORKSPACE;
    call
}

/// A call near `size` that meets what `solution` demands.
fn fitted(problem: ProblemType, [m, n, k, batches]: [u32; 4], solution: &Solution) -> Call {
    let demands = solution.problem_predicate.demands();
    let [m, n, k] = demands.fit([m, n, k]);
    let mut call = call(problem, [m, n, k, demands.fit_batches(batches)]);
    call.alternate = demands.alternate;
    if demands.in_place {
        call.matrices[2] = call.matrices[3];
    }
    // Only f64 kernels of AMD's ask for a value.
    if demands.scalars[1] == ScalarValue::One {
        call.scalars[1] = 1_f64.to_le_bytes().into();
    }
    call
}

/// A line for `calls.cpp`, in the numbers of rocBLAS's enumerations.
pub(crate) fn line(loader: Loader, call: &Call, solution: Option<&Solution>) -> String {
    let code = |kind| match kind {
        DataType::Half => 150,
        DataType::Float => 151,
        DataType::Double => 152,
        DataType::ComplexFloat => 154,
        DataType::ComplexDouble => 155,
        DataType::Int8 | DataType::Int8x4 => 160,
        DataType::Int32 => 162,
        DataType::BFloat16 => 168,
        _ => panic!("`rocblas_gemm_ex` does not take {kind:?}"),
    };
    let ProblemType { types, ops, batching } = call.problem;
    let mut numbers = vec![u64::from(batching == Batching::Pointers)];
    numbers.push(solution.map_or(0, |solution| loader.solution_number(solution)).cast_unsigned());
    numbers.push(loader.flags(call.problem, call.alternate).into());
    numbers.extend(ops.map(|op| 111 + op as u64));
    numbers.extend(call.size.into_iter().chain([call.batches]).map(u64::from));
    for (matrix, kind) in call.matrices.iter().zip(types.stored()) {
        numbers.extend([
            code(kind),
            matrix.address,
            matrix.leading.into(),
            matrix.batch_stride.into(),
        ]);
    }
    numbers.push(code(types.compute()));
    for scalar in &call.scalars {
        let whole = scalar.iter().rev().fold(0, |whole, &byte| whole << 8 | u128::from(byte));
        numbers.extend([whole as u64, (whole >> 64) as u64]);
    }
    numbers.iter().map(|number| format!("{} ", number.cast_signed())).collect::<String>() + "\n"
}

pub(crate) fn as_traced(launch: &KernelLaunch) -> Value {
    let [x, y, z] = launch.groups;
    let threads = launch.threads;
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
    let mut calls = Vec::new();
    for (&problem, size) in problems.iter().flat_map(|problem| SIZES.map(|size| (problem, size))) {
        let is_hhs = problem.types.to_string() == "HHS_BH";
        let alternates: &[Alternate] = match (is_hhs, tables.loader()) {
            (false, _) => &[Alternate::Off],
            (true, Loader::V5_5) => &[Alternate::Off, Alternate::Truncate],
            (true, _) => &[Alternate::Off, Alternate::Truncate, Alternate::Round],
        };
        for &alternate in alternates {
            let mut call = call(problem, size);
            call.alternate = alternate;
            calls.push((call, None));
        }
    }
    // rocBLAS does not load the code of its experimental libraries for a call by index.
    let shards = tables.shards().filter(|shard| !shard.stem.contains("Experimental"));
    for solution in shards.flat_map(Shard::reachable) {
        let Some(problem) = solution.problem().filter(|problem| problems.contains(problem)) else {
            continue;
        };
        let sizes = SIZES.iter().cycle().skip(solution.index as usize % SIZES.len());
        let count = if solution.size_mapping.global_split_u > 1 { SIZES.len() } else { 2 };
        for call in sizes.take(count).map(|&size| fitted(problem, size, solution)) {
            calls.push((call, Some(solution)));
        }
    }
    calls
}

/// Holds each launch that the rocBLAS of the stack `name` makes to the one that we model, and
/// returns their kernels.
pub(crate) fn compare(name: &str, target: &str, kernels: Kernels, types: &str) -> Vec<String> {
    let work = Workspace::new();
    let stack = stack_named(name, target);
    let target = &stack.targets()[0];
    let loader = stack.loader();
    let problem_types = problem_types(&[types.into()]).unwrap();
    let options = LibraryOptions {
        kernels,
        problem_types,
        tables: rocsmith_build::Tables::Amd,
        ..LibraryOptions::default()
    };
    let library = stack.materialise(&stack.library(target, &options).unwrap()).unwrap();
    let tables = stack.tables(target, &library).unwrap();
    let manifest = &context().catalog().stack(Some(name)).unwrap().components["rocblas"];
    let broken = manifest
        .defects
        .iter()
        .filter(|defect| !defect.harmless && defect.processor == tables.processor());
    let broken = Vec::from_iter(broken.flat_map(|defect| &defect.solutions));
    let solution =
        |(call, named): &(Call, Option<_>)| named.unwrap_or_else(|| tables.select(call).unwrap().1);
    let mut calls = calls(&tables, &options.problem_types);
    calls.retain(|call| !broken.contains(&&solution(call).index));

    let lines: String = calls.iter().map(|(call, named)| line(loader, call, *named)).collect();
    work.write("input", format!("{WORKSPACE} {lines}"));
    compile_in(&stack, &work, "rocblas", "calls", "-D__HIP_PLATFORM_AMD__ calls.cpp -lrocblas");
    let flags = format!("--stack {name} --target {target} --layer rocblas --trace trace --dry-run");
    let flags = flags + " --env ROCBLAS_VERBOSE_TENSILE_ERROR=1";
    let mut command = work.command(&format!("exec {flags} --library"));
    command.arg(library.path()).arg("./calls").stdin(File::open(work.path("input")).unwrap());
    let ran = Ran::of(&mut command);
    if let Some(line) =
        ran.stderr.lines().find_map(|line| line.strip_prefix("line ")?.split(':').next())
    {
        panic!("{}{:?}", ran.stderr, calls[line.parse::<usize>().unwrap() - 1]);
    }
    ran.succeeds(&[]);

    let mut seen = trace(&work, "trace").into_iter();
    let mut kernels = Vec::new();
    let compute_units = target.processor().multiprocessors();
    for case in &calls {
        for launch in loader.launches(solution(case), &case.0, compute_units).unwrap() {
            let seen = seen.next().unwrap();
            let expected = as_traced(&launch);
            assert!(seen == expected, "{seen:#}\nexpected {expected:#}\n{case:?}");
            kernels.push(launch.kernel);
        }
    }
    assert_eq!(seen.next(), None);
    kernels
}

/// Compares on AMD's kernels. Each of `parts` must be in a launched one's name, which `$` ends.
#[track_caller]
fn amds(stack: &str, target: &str, parts: &[&str]) {
    let kernels = compare(stack, target, Kernels::Distro, "");
    for part in parts {
        let has = |kernel: &String| format!("{kernel}$").contains(part);
        assert!(kernels.iter().any(has), "no kernel for {target} has {part}");
    }
}

#[test]
fn rocblas_launches_every_solution_of_amds_as_we_model_it() {
    let parts = ["_KLA_", "_KLS_", "_WGM8", "_SU32_", "_GB_PostGSU", "_mod16_VW2", "Cijk_S$"];
    amds("forky", "gfx1100", &parts);
}

#[test]
fn rocblas_launches_our_solutions_as_we_model_it() {
    full();
    assert!(compare("forky", "gfx1100", Kernels::Native, "").len() > 100 * SIZES.len());
}

#[test]
#[ignore = "reads 2 GB of AMD's kernels"]
fn rocblas_6_launches_amds_cdna_solutions_as_we_model_it() {
    amds("forky", "gfx908", &["_GA$", "Cijk_D$"]);
    amds(
        "forky",
        "gfx90a",
        &["_GA$", "_PostGSU_VW2", "_GSU625_", "DGEMM_Aldebaran", "Cijk_Z_PostGSU$"],
    );
}

#[test]
#[ignore = "reads 1 GB of AMD's kernels"]
fn rocblas_7_launches_amds_solutions_as_we_model_it() {
    amds("experimental", "gfx1151", &["_KLA_", "_KLS_"]);
    amds("experimental", "gfx942", &["_WGMn", "_PKA1_", "_R4"]);
}

#[test]
#[ignore = "reads 1 GB of AMD's kernels"]
fn rocblas_5_launches_amds_solutions_as_we_model_it() {
    amds("trixie", "gfx1100", &["_KLA_", "_KLS_", "_PostGSU$"]);
    amds("trixie", "gfx90a", &["_GA$", "Cijk_S$"]);
}
