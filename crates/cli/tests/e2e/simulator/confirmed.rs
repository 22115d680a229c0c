//! Holds the list of confirmed matrix instructions to runs of the code that it names.

use std::collections::BTreeSet;

use rocsmith_catalog::{Host, Lock};
use rocsmith_engine::{Digest, Pinned, Tree};
use rocsmith_sim::{CONFIRMATIONS, Class, Judge};
use serde_json::json;

use super::{Run, compile_hip};
use crate::build::full;
use crate::support::{Workspace, context, data, stack, tree};

/// As in `layouts.hpp`.
const DEPTH: usize = 64;

fn claimed(judge: Judge, processor: &str) -> BTreeSet<String> {
    let all =
        CONFIRMATIONS.iter().filter(|entry| entry.judge == judge && entry.processor == processor);
    all.flat_map(|entry| entry.mnemonics()).map(str::to_owned).collect()
}

#[test]
fn each_entry_has_a_test_here() {
    use Judge::{AmdKernels as Amd, ComposableKernel as Ck};
    let entries = Vec::from_iter(CONFIRMATIONS.iter().map(|entry| (entry.judge, entry.processor)));
    let amd = ["gfx90a", "gfx942", "gfx1100"].map(|processor| (Amd, processor));
    let ck = ["gfx942", "gfx950", "gfx1201"].map(|processor| (Ck, processor));
    assert_eq!(entries, [amd, ck].concat());
}

/// Runs a sample of AMD's kernels, which starts with one for each shape of matrix instruction.
#[track_caller]
fn amds_kernels_confirm(stack: &str, target: &str, sample: usize) {
    let flags = format!("--stack {stack} --target {target} --sample {sample}");
    let line = format!("build --kernels distro --run sim --json {flags}");
    let json = Workspace::new().run(&line).succeeds(&[]).json();
    let executed = &json["reports"][0]["verification"]["simulated"]["matrix_instructions"];
    assert_eq!(executed, &json!(claimed(Judge::AmdKernels, target.split(':').next().unwrap())));
}

#[test]
fn by_amds_kernels_on_rdna_3() {
    amds_kernels_confirm("forky", "gfx1100", 1);
    let ours = &full().report["verification"]["simulated"];
    assert_eq!(ours["unconfirmed_instructions"], json!([]));
}

#[test]
#[ignore = "unpacks 3 GB of AMD's kernels, and runs a thousand"]
fn by_amds_kernels_on_cdna() {
    amds_kernels_confirm("forky", "gfx90a:xnack-", 8);
    amds_kernels_confirm("experimental", "gfx942", 6);
}

#[test]
fn a_library_with_an_unconfirmed_instruction_says_so() {
    let work = Workspace::new().with_data();
    let header = "data/kernels/wmma.hpp";
    work.edit(header, "Choose<__is_same(Compute, f16), f32, Compute>", "Compute");
    work.edit(header, "(f16_16x16x16_f16)(x, y, sums, false)", "(f16_16x16x16_f16)(x, y, sums)");
    work.run("build --data data --target gfx1201 --types Cijk_Alik_Bjlk_HB")
        .succeeds(&["warning    v_wmma_f16_16x16x16_f16 is unconfirmed"]);
}

/// Only those: the rest of the package is 2 GB.
fn composable_kernels_headers() -> Tree {
    let manifest = context().catalog().stack(Some("experimental")).unwrap();
    let lock = Lock::load(&data().files, manifest).unwrap();
    let packages = lock.packages(manifest, Host::current().unwrap(), "composable-kernel").unwrap();
    let file =
        &packages.iter().find(|package| package.name == "libcomposable-kernel-dev").unwrap().file;
    let digest = Digest::from_hex(&file.sha256, file.size).unwrap();
    let package =
        Pinned { index_dates: file.index_dates.clone(), ..Pinned::new(&file.path, digest) };
    stack().engine().unpack_deb(&package, "usr/include", "", |_| true).unwrap()
}

/// Multiplies with the arguments of `multiply` in `layouts.hpp`, and returns the matrix
/// instructions that gave right results.
fn composable_kernel(processor: &str, kernels: &[(&str, usize, usize)]) -> BTreeSet<String> {
    let mut inputs = composable_kernels_headers();
    let mut source = "#include \"layouts.hpp\"\n".to_owned();
    for (index, (types, size, pack)) in kernels.iter().enumerate() {
        source += &format!(
            "extern \"C\" __global__ void k{index}(const int* in, int* out) {{
            using namespace ck; multiply<{types}, {size}, {pack}>(in, out); }}\n"
        );
    }
    let own = [("k.hip", source.as_bytes()), ("layouts.hpp", include_bytes!("layouts.hpp"))];
    inputs.merge("", &tree(&own)).unwrap();
    let code = compile_hip(processor, inputs);

    let mut random = fastrand::Rng::with_seed(1);
    let mut executed = BTreeSet::new();
    for (index, &(types, size, _)) in kernels.iter().enumerate() {
        // Both kinds of 8-bit float hold the whole numbers up to 8.
        let range = if types.contains("f8_") { -8..=8 } else { -128..=127 };
        let input = Vec::from_iter((0..2 * size * DEPTH).map(|_| random.i32(range.clone())));
        let rows = Vec::from_iter(input.chunks(DEPTH));
        let dot = |a: &[i32], b: &[i32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<i32>() as u32;
        let product = (0..size * size).map(|at| dot(rows[at / size], rows[size + at % size]));

        let kernel = &format!("k{index}");
        let lanes = if processor == "gfx1201" { 32 } else { 64 };
        let input = input.iter().map(|value| *value as u32).collect();
        let output = size * size;
        let mut run =
            Run { kernel, grid: lanes, workgroup: lanes, input, output, ..Run::default() };
        run.config.count_mnemonics = true;
        let (found, stats) = run.of(&code).unwrap_or_else(|fault| panic!("{fault}"));
        assert!(product.eq(found), "{processor}: {types} in {size} by {size}");
        executed
            .extend(stats.mnemonics.into_keys().filter(|name| Class::of(name) == Class::Matrix));
    }
    executed
}

#[test]
#[ignore = "unpacks 2 GB for Composable Kernel's headers"]
fn by_composable_kernel() {
    let f16 = "half_t, half_t, float";
    let bf16 = "bhalf_t, bhalf_t, float";
    let i8 = "int8_t, int8_t, int";
    let xf32 = "tf32_t, float, float";
    let doubled = [16, 32].map(|size| [(f16, size, 8), (bf16, size, 8), (i8, size, 16)]);
    let float8 = |kind: &str| {
        let names = ["f8", "bf8"].map(|name| format!("{name}_{kind}_t"));
        names.clone().map(|a| names.clone().map(|b| format!("{a}, {b}, float"))).concat()
    };
    let (fnuz, ocp) = (float8("fnuz"), float8("ocp"));
    let mut gfx942 = vec![(xf32, 16, 2), (xf32, 32, 2), (i8, 16, 8)];
    gfx942.extend(fnuz.iter().flat_map(|types| [(&**types, 16, 8), (&**types, 32, 8)]));
    let mut gfx1201 = vec![(f16, 16, 8), (bf16, 16, 8), (i8, 16, 8)];
    gfx1201.extend(ocp.iter().map(|types| (&**types, 16, 8)));
    for (processor, kernels) in
        [("gfx942", &*gfx942), ("gfx950", doubled.as_flattened()), ("gfx1201", &gfx1201)]
    {
        let claimed = claimed(Judge::ComposableKernel, processor);
        assert_eq!(composable_kernel(processor, kernels), claimed);
    }
}

#[test]
#[ignore = "unpacks 1 GB of hipBLASLt's kernels, and runs a thousand"]
fn hipblaslts_kernels_confirm_transposing_loads_and_scalar_accesses() {
    let f16 = "--a_type f16_r --b_type f16_r --c_type f16_r --d_type f16_r";
    let bytes = "--a_type f8_r --b_type bf8_r --c_type f16_r --d_type f16_r";
    // Half of these solutions load their operands straight into registers, transposed.
    let twelve = "-m 128 -n 128 -k 128 --transB T --requested_solution 12";
    // Splitting K between workgroups takes a counter, or in a group of GEMMs a helper kernel.
    let counted = "-m 32 -n 16 -k 1024 --algo_method all";
    let grouped =
        "--grouped_gemm -m 64 -m 32 -n 64 -n 32 -k 256 -k 256 --api_method cpp --splitk 2";
    for (target, types, sizes) in [
        ("gfx1201", bytes, twelve),
        ("gfx1201", f16, twelve),
        ("gfx90a", f16, counted),
        ("gfx90a", f16, grouped),
    ] {
        let ran = Workspace::new().run(&format!(
            "exec --stack experimental --target {target} --kernels distro --layer hipblaslt-tests \
            --install libhipblaslt1-bench -- hipblaslt-bench -v -i 1 -j 0 {types} {sizes}"
        ));
        let output = ran.succeeds(&[]).stdout;
        let rows = output.lines().filter(|line| line.trim_start().starts_with("N,"));
        // The last columns are the error, and the tolerances that it would need.
        let errors = Vec::from_iter(rows.map(|row| row.rsplit(',').nth(2).unwrap()));
        let is_small = |error: &&str| error.parse::<f64>().unwrap() < 1e-3;
        assert!(!errors.is_empty() && errors.iter().all(is_small), "{output}");
    }
}
