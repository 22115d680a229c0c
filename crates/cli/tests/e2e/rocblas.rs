//! AMD's own programs as judges of a library.

use std::fs;

use rocsmith_formats::tensile::ProblemType;
use serde_json::{Value, json};

use crate::build::full;
use crate::rocblas_bench::assert_no_error;
use crate::support::Workspace;

/// Where the epilogue applies alpha at the edge of a matrix.
const SCALED: &str = "times(factor, sum)";

/// The report of a run of `test` in which nothing failed.
#[track_caller]
fn passes(flags: &str) -> Value {
    let ran = Workspace::new().run(&format!("test --target gfx1100 --json {flags}"));
    let json = ran.succeeds(&[]).json();
    assert_eq!(json["evidence"], "simulated");
    json["report"].clone()
}

#[track_caller]
fn assert_launched<'a>(report: &Value, parts: impl IntoIterator<Item = &'a str>) {
    let kernels = report["launches"].as_object().unwrap();
    for part in parts {
        assert!(kernels.keys().any(|kernel| kernel.contains(part)), "no {part} in {kernels:?}");
    }
}

fn with_broken_epilogue(from: &str, to: &str) -> Workspace {
    let work = Workspace::new().with_data();
    work.edit("data/kernels/epilogue.hpp", from, to);
    work
}

#[test]
fn rocblas_bench_runs_under_exec_and_its_times_are_disowned() {
    let bench =
        "rocblas-bench -f gemm -r d -m 40 -n 30 -k 20 -v 1 -i 1 -j 0 --initialization rand_int";
    let line = format!("exec --target gfx1100 --types Cijk_Ailk_Bljk_DB --gpu-memory 2 -- {bench}");
    let ran =
        Workspace::new().run(&line).succeeds(&["2.1 GB memory", "norm_error_1\nN,N,40,30,20,"]);
    assert_no_error(&ran.stdout);
    assert!(ran.stderr.contains("GFLOP/s printed above is the simulator's"), "{}", ran.stderr);
}

#[test]
fn rocblas_bench_agrees_with_our_kernels() {
    full();
    let report = passes("--bench");
    assert_eq!(report["passed"].as_object().unwrap().len(), 6, "{report}");
    let kernels: Vec<_> =
        ProblemType::all().iter().map(|problem| format!("{problem}_MT")).collect();
    assert_launched(&report, kernels.iter().map(String::as_str));
    // No small size selects this fallback, which is wrong if compiled with 16-bit registers.
    let report = passes("--bench --tuning amd --types Cijk_Ailk_Bjlk_HB");
    assert_launched(&report, ["Cijk_Ailk_Bjlk_HB_MT64x64x16_LP"]);
}

#[test]
fn rocblas_bench_agrees_with_amds_kernels_and_both_forms_of_split_k() {
    let types = "Cijk_Ailk_Bljk_SB,Cijk_Ailk_Bjlk_HHS_BH_GB,Cijk_Alik_Bljk_I8II_BH";
    let report = passes(&format!("--bench --kernels distro --types {types}"));
    assert_launched(&report, ["_KLA_", "_KLS_", "_MI16x16x16x1_", "_GB_PostGSU"]);
    assert!(report["launches"]["Cijk_S"].is_u64(), "no split K was added atomically");
}

#[test]
fn rocblas_bench_catches_wrong_numbers_nans_and_faults() {
    for (from, to, reason) in [
        (SCALED, "sum", "norm_error_1 is "),
        (SCALED, "__builtin_nan(\"\")", "check_numerics_fail"),
        ("buffer_(panel.start,", "buffer_(panel.start + (1L << 36),", "out of bounds"),
    ] {
        let line = "test --target gfx1100 --data data --bench --types Cijk_Ailk_Bljk_DB";
        let ran = with_broken_epilogue(from, to).run(line).fails(1, &["failed 5 of its cases"]);
        assert_eq!(ran.stdout.matches(reason).count(), 5, "{}", ran.stdout);
    }
}

#[test]
fn rocblas_test_passes_on_our_library() {
    full();
    let count = |report: &Value, function: &str| report["passed"][function].as_u64().unwrap_or(0);
    let smoke = passes("");
    assert_eq!((count(&smoke, "gemm"), count(&smoke, "gemm_batched_ex")), (36, 9));
    assert_eq!(smoke["skipped"], json!([]));

    let quick = passes("--quick 300");
    assert!(count(&quick, "gemm_bad_arg") > 0 && count(&quick, "gemm_ex") > 0, "{quick}");

    let callers = passes("--routines callers");
    assert_eq!((count(&callers, "symm_batched"), count(&callers, "syrk")), (16, 16));
    assert_launched(&callers, ["rocblas_symm_hemm_kernel", "Cijk_"]);

    let quick = passes("--routines callers --quick 200 --work-limit 100000");
    assert!(count(&quick, "trsm") > 0, "{quick}");
    let too_large = |skip: &Value| skip["reason"].as_str().unwrap().contains("over 100000");
    assert!(quick["skipped"].as_array().unwrap().iter().any(too_large), "{quick}");
}

#[test]
fn rocblas_test_fails_only_the_cases_that_reach_a_broken_kernel() {
    let work = with_broken_epilogue(SCALED, "sum");
    let types = "Cijk_Ailk_Bljk_DB,Cijk_Ailk_Bljk_DB_GB";
    work.run(&format!(
        "build --target gfx1100 --data data --tuning best --run none --types {types}"
    ))
    .succeeds(&[]);
    for (name, bytes) in &full().library {
        let broken = fs::read(work.path("dist/gfx1100/lib/rocblas/library").join(name));
        let broken = broken.ok().filter(|_| name.ends_with(".co"));
        work.write(&format!("library/{name}"), broken.as_ref().unwrap_or(bytes));
    }
    let ran =
        work.run("test --target gfx1100 --library library --json").fails(1, &["of its cases"]);
    let report = &ran.json()["report"];
    for failed in report["failed"].as_array().unwrap() {
        assert!(failed["case"].as_str().unwrap().contains("f64_r"), "{failed}");
        assert!(failed["reason"].as_str().unwrap().contains("Expected equality"), "{failed}");
    }
    assert!(report["passed"]["gemm"].as_u64() > Some(0));
}

#[test]
fn a_folder_that_rocblas_cannot_load_is_one_error() {
    let work = Workspace::new();
    work.write("library/other", "");
    for flags in ["--bench", "--quick 5"] {
        let ran = work.run(&format!("test --target gfx1100 --library library {flags}"));
        ran.fails(1, &["rocBLAS cannot load the library", "TensileLibrary_lazy_gfx1100.dat"]);
    }
    work.run("test --target gfx1100 --types f64").fails(2, &["add `--bench`"]);
}
