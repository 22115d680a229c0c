//! Sizes that outgrow a grid go to a kernel that takes them, in stock rocBLAS and in our loader.

use std::fs::{self, File};

use rocsmith_formats::tensile::{Call, Folder, Loader, MAX_SIZE};
use serde_json::Value;

use super::{TYPE, problem, write_logic};
use crate::launches::{WORKSPACE, as_traced, call, line};
use crate::programs::{compile, compile_in, trace};
use crate::rocblas_bench::assert_no_error;
use crate::support::{ROOT, Ran, Workspace, context, stack_named};

#[test]
fn gfx12_is_right_with_more_than_65536_columns_of_tiles() {
    let bench =
        "rocblas-bench -f gemm -r d -m 1 -n 2097153 -k 1 --lda 1 --ldb 1 --ldc 1 -v 1 -i 1 -j 0";
    let line = format!("exec --target gfx1201 --types Cijk_Ailk_Bljk_DB -- {bench}");
    assert_no_error(&Workspace::new().run(&line).succeeds(&[]).stdout);
}

/// M, N, K and batches, and whether a kernel with 64 threads for a tile of 8 by 8, in two parts, takes
/// them on gfx11 and on gfx12.
const SIZES: [([u32; 4], [bool; 2]); 8] = [
    ([2, 1 << 18, 2, 1], [true, true]),
    ([2, (1 << 18) + 1, 2, 1], [true, false]),
    ([2, MAX_SIZE, 2, 1], [true, false]),
    ([2, 2, 2, 1 << 16], [true, true]),
    ([(1 << 29) - 8, 2, 2, 1], [true, true]),
    ([(1 << 29) - 7, 2, 2, 1], [false, false]),
    ([MAX_SIZE, 2, 2, 1], [false, false]),
    ([40_001, 300_001, 2, 3], [true, false]),
];

/// A library for `target` in the folder that it returns, and its tables.
fn library(work: &Workspace, stack: &str, target: &str, loader: Loader) -> (String, Folder) {
    write_logic(work, target, 2);
    let flags = format!("--stack {stack} --target {target} --types {TYPE} --logic logic.yaml");
    work.run(&format!("build {flags}")).succeeds(&[]);
    let folder = format!("dist/{target}/lib/rocblas/library");
    let files = work.files(&folder);
    let tables = Folder::open(
        loader,
        target,
        |name| files.contains_key(name),
        |name| Ok(files[name].clone()),
    );
    (folder, tables.unwrap())
}

/// The launches that we model for `calls`. Each must fit a grid of `target`.
fn modelled(tables: &Folder, target: &str, calls: &[Call]) -> Vec<Value> {
    let target = context().catalog().targets().parse_one(target).unwrap();
    let processor = target.processor();
    let most_y_z = if processor.generation >= 12 { 1 << 16 } else { u32::MAX };
    let mut all = Vec::new();
    for call in calls {
        let (_, solution) = tables.select(call).unwrap();
        for launch in tables.loader().launches(solution, call, processor.multiprocessors()).unwrap()
        {
            let [x, y, z] = launch.groups;
            assert!(x.checked_mul(launch.threads).is_some() && y.max(z) <= most_y_z, "{call:?}");
            all.push(as_traced(&launch));
        }
    }
    all
}

/// The calls of [`SIZES`] whose helper's grid, if they have one, is not cut to 32 bits.
fn calls(tables: &Folder, is_gfx12: bool) -> Vec<Call> {
    let mut calls = Vec::new();
    for (size, takes) in SIZES {
        let call = call(problem(), size);
        let (_, solution) = tables.select(&call).unwrap();
        let is_tuned = solution.name.ends_with("_rocsmith32");
        assert_eq!(is_tuned, takes[usize::from(is_gfx12)], "{size:?}");
        let is_small = size[0].checked_mul(size[1]).is_some_and(|area| area < 1 << 31);
        if is_small || solution.size_mapping.global_split_u == 1 {
            calls.push(call);
        }
    }
    calls
}

#[test]
fn each_release_of_rocblas_keeps_every_grid_within_the_limits() {
    for (name, target) in [("trixie", "gfx1100"), ("forky", "gfx1201"), ("experimental", "gfx1201")]
    {
        let work = Workspace::new();
        let stack = stack_named(name, target);
        let (folder, tables) = library(&work, name, target, stack.loader());
        let calls = calls(&tables, target == "gfx1201");
        let lines: String = calls.iter().map(|call| line(stack.loader(), call, None)).collect();
        work.write("input", format!("{WORKSPACE} {lines}"));
        compile_in(&stack, &work, "rocblas", "calls", "-D__HIP_PLATFORM_AMD__ calls.cpp -lrocblas");
        let flags = format!("--stack {name} --target {target} --layer rocblas --library {folder}");
        let mut command = work.command(&format!("exec {flags} --trace trace --dry-run -- ./calls"));
        Ran::of(command.stdin(File::open(work.path("input")).unwrap())).succeeds(&[]);
        assert_eq!(trace(&work, "trace"), modelled(&tables, target, &calls), "{name}");
    }
}

/// Prints what the loader in `recipes/rocblas` launches on gfx1201, for the calls on standard input.
const PLAN: &str = r#"
    #include <cstring>
    #include <iostream>
    #include <nlohmann/json.hpp>
    #include "launch.hpp"
    using namespace rocsmith::loader;
    int main(int, char** words) {
      const Gpu gpu{"gfx1201", "", std::uint32_t(std::stoul(words[2])), false};
      Tables tables(words[1], gpu);
      const DataType half{"Half", "H", 2}, single{"Float", "S", 4};
      Call call{half, half, single, single, 'T', 'N'};
      call.strided = true;
      call.workspace = ~0UL;
      std::memcpy(call.alpha.bytes.data(), "\x21\x22\x23\x24", 4);
      std::memcpy(call.beta.bytes.data(), "\x41\x42\x43\x44", 4);
      while (std::cin >> call.m >> call.n >> call.k >> call.batches) {
        for (Matrix* matrix : {&call.matrixA, &call.matrixB, &call.matrixC, &call.matrixD})
          std::cin >> matrix->address >> matrix->leading >> matrix->batchStride;
        for (const Launch& launch : launches(*tables.select(call).solution, call, gpu, 5UL << 40)) {
          const auto [x, y, z] = launch.groups;
          std::string hex;
          for (const std::byte byte : launch.arguments)
            for (const int digit : {int(byte) >> 4, int(byte) & 15}) hex += "0123456789abcdef"[digit];
          std::cout << nlohmann::json{{"schema", 1}, {"kernel", launch.kernel}, {"arguments", hex},
            {"grid", {x * launch.threads, y, z}}, {"workgroup", {launch.threads, 1, 1}},
            {"dynamic_lds", 0}} << '\n';
        }
      }
    }"#;

#[test]
fn our_loader_keeps_every_grid_within_the_limits_even_if_the_library_does_not() {
    let work = Workspace::new();
    let (folder, tables) = library(&work, "forky", "gfx1201", Loader::V6_4);
    for size in [0, 1] {
        super::smoke::drop_size_limit(&work, &folder, size);
    }
    let calls = calls(&tables, true);
    let mut input = String::new();
    for call in &calls {
        let [m, n, k] = call.size;
        input += &format!("{m} {n} {k} {}\n", call.batches);
        for matrix in call.matrices {
            input += &format!("{} {} {}\n", matrix.address, matrix.leading, matrix.batch_stride);
        }
    }
    work.write("input", input);

    for file in fs::read_dir(format!("{ROOT}/recipes/rocblas/loader")).unwrap().map(Result::unwrap)
    {
        work.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    work.write("plan.cpp", PLAN);
    compile(&work, "math", "plan", "-std=c++17 plan.cpp launch.cpp predicate.cpp tables.cpp");
    let target = context().catalog().targets().parse_one("gfx1201").unwrap();
    let units = target.processor().multiprocessors();
    let mut command =
        work.command(&format!("exec --target gfx1201 --layer math -- ./plan {folder} {units}"));
    let ran = Ran::of(command.stdin(File::open(work.path("input")).unwrap())).succeeds(&[]);
    work.write("trace", ran.stdout);
    assert_eq!(trace(&work, "trace"), modelled(&tables, "gfx1201", &calls));
}
