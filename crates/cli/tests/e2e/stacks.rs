//! The stacks other than the default, each judged by its own stock rocBLAS.

use rocsmith_build::Kernels;
use serde_json::json;

use crate::launches::compare;
use crate::programs::trace;
use crate::rocblas_bench::{ZGEMM, assert_no_error};
use crate::support::{LIBRARY, ONE_KERNEL, Workspace, stack_named};

/// Between them they have matrix instructions, workgroup mapping, split-K and both batch modes. On
/// trixie the second brings packed int8 too.
const TYPES: &str = "Cijk_Alik_Bljk_HSS_BH,Cijk_Alik_Bjlk_I8II_BH_GB";
/// What `syrkx_batched` in f64 calls.
const SYRKX: &str = "Cijk_Ailk_Bjlk_DB_GB";

fn workspace(stack: &str) -> Workspace {
    stack_named(stack, "gfx1100");
    Workspace::without_toolchain()
}

#[test]
fn trixie_has_one_library_file_and_its_rocblas_gets_right_results_from_it() {
    let work = workspace("trixie");
    let built = work.build(TYPES, "--stack trixie --sample 3 --json").succeeds(&[]).json();
    let report = &built["reports"][0];
    assert_eq!(report["stack"]["loader"], "5.5");
    assert_eq!(report["library"]["layout"]["lazy"], false);
    assert_eq!(report["verification"]["static"]["problem_types"], 3);
    let names =
        ["Kernels.so-000-gfx1100.hsaco", "TensileLibrary_gfx1100.co", "TensileLibrary_gfx1100.dat"];
    assert_eq!(Vec::from_iter(work.files(LIBRARY).into_keys()), names);

    let bench = format!("test --bench --stack trixie --target gfx1100 --types {TYPES} --json");
    let ran = work.run(&format!("{bench} --library dist/gfx1100")).succeeds(&["_4xi8II_BH_GB_"]);
    assert!(ran.stdout.contains("Cijk_S_PostGSU\""), "{}", ran.stdout);
    assert!(!compare("trixie", "gfx1100", Kernels::Native, TYPES).is_empty());

    work.run(&format!("verify dist/gfx1100 --stack trixie --types {TYPES}"))
        .succeeds(&["gfx1100: sound"]);
    work.run(&format!("verify dist/gfx1100 --types {TYPES}"))
        .succeeds(&["rocBLAS 5.5, going by its files"]);
    work.run(&format!("verify dist/gfx1100 --stack forky --types {TYPES}"))
        .fails(1, &["is written for rocBLAS 5, and the stack has rocBLAS 6.4", "--stack"]);
}

#[test]
fn rocblas_7_gets_right_results_from_a_library_made_of_older_logic() {
    let work = workspace("experimental");
    let built = work.build(TYPES, "--stack experimental --sample 3 --json").succeeds(&[]).json();
    let stack = &built["reports"][0]["stack"];
    assert_eq!((&stack["loader"], &stack["versions"]["rocblas"]), (&json!("7.2"), &json!("7.2.4")));
    assert_eq!(stack["sources"], json!({ "device-libs": "7.0.2", "rocblas": "6.4.4" }));

    let test = "test --stack experimental --target gfx1100 --library dist/gfx1100";
    work.run(&format!("{test} --bench --types {TYPES} --json")).succeeds(&["_PostGSU"]);
    work.run(test).fails(1, &["of another release", "--bench"]);
    assert!(!compare("experimental", "gfx1100", Kernels::Native, TYPES).is_empty());
}

/// rocBLAS's own GEMM functions pass no offset. `syrkx` multiplies the blocks off its diagonal.
#[test]
fn offsets_work_on_every_release() {
    // With where the four offsets are in a kernel's arguments.
    for (stack, start) in [("trixie", 56), ("forky", 48), ("experimental", 48)] {
        let work = workspace(stack);
        let ran = work.run(&format!(
            "exec --stack {stack} --target gfx1100 --layer rocblas --types {SYRKX} --trace trace \
             -- rocblas-bench -f syrkx_batched -r d -n 150 -k 19 --lda 151 --ldb 152 --ldc 153 \
             --batch_count 2 --alpha 2 --beta 3 --initialization rand_int -v 1 -i 1 -j 0"
        ));
        assert_no_error(&ran.succeeds(&[]).stdout);
        let has_offsets = |launch: &serde_json::Value| {
            launch["kernel"].as_str().unwrap().contains("_rocsmith")
                && launch["arguments"].as_str().unwrap()[2 * start..][..64]
                    .contains(|digit| digit != '0')
        };
        assert!(trace(&work, "trace").iter().any(has_offsets), "{stack}");
    }
}

#[test]
fn targets_share_a_folder_on_trixie_unless_its_rocblas_takes_them_for_one() {
    let work = workspace("trixie");
    let flags = format!("--stack trixie --types {ONE_KERNEL}");
    work.run(&format!("build --target gfx1030,gfx1031 {flags}"))
        .fails(1, &["cannot tell gfx1030 from gfx1031", "takes both for gfx1030"]);

    let targets = ["gfx900", "gfx90a", "gfx1031"];
    work.run(&format!("build --target {} {flags}", targets.join(","))).succeeds(&[]);
    for target in targets {
        for (name, bytes) in work.files(&format!("dist/{target}/lib/rocblas/library")) {
            assert!(!work.path(&format!("all/{name}")).exists(), "{name}");
            work.write(&format!("all/{name}"), bytes);
        }
    }
    assert!(work.path("all/TensileLibrary_gfx1030.dat").exists());
    for target in targets {
        let exec = format!("exec --stack trixie --target {target} --layer rocblas --library all");
        assert_no_error(&work.run(&format!("{exec} -- {ZGEMM}")).succeeds(&[]).stdout);
    }
}

/// rocBLAS 5.5 has no logic folder for gfx1151, nor for its relative gfx1150.
#[test]
fn a_gpu_that_is_newer_than_the_release_borrows_from_an_older_relative() {
    let work = workspace("trixie").with_data();
    let flags = "--stack trixie --types Cijk_Alik_Bjlk_I8II_BH_GB --sample 1";
    work.run(&format!("build --target gfx1151 {flags}")).succeeds(&["borrowed from gfx1102"]);

    work.edit("data/manifests/stacks/trixie.toml", "Logic/asm_full", "Logic/asm");
    work.run(&format!("build --target gfx1151 {flags} --data data"))
        .fails(1, &["has no `library/src/blas3/Tensile/Logic/asm/hip`", "fallback-logic"]);
}

#[test]
fn clang_17_compiles_matrix_kernels_for_gfx908() {
    workspace("trixie")
        .run("build --stack trixie --target gfx908 --types Cijk_Alik_Bjlk_I8II_BH_GB --sample 2")
        .succeeds(&["simulated  passed"]);
}

#[test]
fn an_unknown_loader_is_refused() {
    let work = Workspace::without_toolchain().with_data();
    let manifest = "data/manifests/stacks/forky.toml";
    let build = "--data data --offline";
    work.edit(manifest, "loader = \"6.4\"", "loader = \"8.0\"");
    work.build(ONE_KERNEL, build).fails(1, &["unknown rocBLAS loader, \"8.0\"", "5.5, 6.4, 7.2"]);
    // A manifest need not name one.
    work.edit(manifest, "loader = \"8.0\"", "");
    work.run("verify . --target gfx1100 --data data")
        .fails(1, &["TensileLibrary_lazy_gfx1100.dat is missing"]);
}

#[test]
#[ignore = "unpacks and checks 4 GB of AMD's kernels"]
fn amds_libraries_pass_on_every_stack() {
    for (stack, targets) in [
        ("forky", "gfx908,gfx90a"),
        ("experimental", "gfx1151,gfx1201,gfx942"),
        ("trixie", "gfx1030,gfx1100"),
    ] {
        let line = format!("build --stack {stack} --target {targets} --kernels distro --sample 1");
        Workspace::without_toolchain().run(&line).succeeds(&["simulated  passed"]);
    }
}
