//! Libraries for the GPUs besides gfx1100.

use serde_json::Value;

use crate::rocblas_bench::assert_no_error;
use crate::support::{Files, Workspace, context};

/// A problem type with few kernels.
const DGEMM: &str = "Cijk_Alik_Bjlk_DB";

fn report(work: &Workspace, target: &str) -> Value {
    serde_json::from_slice(&work.files(&format!("dist/{target}"))["report.json"]).unwrap()
}

#[test]
fn each_generation_builds_and_the_outputs_can_share_a_folder() {
    let work = Workspace::new();
    let targets = ["gfx803", "gfx90c", "gfx1010", "gfx1103"];
    // Of these, only gfx1103 has a dot product for int8.
    let types = format!("{DGEMM},Cijk_Ailk_Bljk_BBS_BH_GB,Cijk_Alik_Bjlk_I8II_BH");
    work.run(&format!("build --target {} --types {types}", targets.join(","))).succeeds(&[
        // AMD's file for gfx803 has no row, so none of its solutions is ever selected.
        "the default in 3 of 3",
        "borrowed from gfx900 in 1",
        "borrowed from gfx1102 in 2",
    ]);
    let mut merged = Files::new();
    for target in targets {
        let simulated = &report(&work, target)["verification"]["simulated"];
        assert!(simulated["kernels_run"].as_u64() > Some(1), "{simulated}");
        for (name, bytes) in work.files(&format!("dist/{target}/lib/rocblas/library")) {
            work.write(&format!("all/{name}"), &bytes);
            assert!(merged.insert(name, bytes).is_none(), "{target} shares a file's name");
        }
    }
    work.run(&format!("verify all --target {} --types {types}", targets.join(","))).succeeds(&[]);
}

#[test]
fn k_is_split_inside_a_workgroup_where_the_logic_says_so() {
    let work = Workspace::new();
    work.run("build --target gfx803 --types Cijk_Alik_Bjlk_SB").succeeds(&["agree with the CPU"]);
    let files = work.files("dist/gfx803/lib/rocblas/library");
    let table = &files["TensileLibrary_Type_SS_Contraction_l_Alik_Bjlk_Cijk_Dijk_gfx803.dat"];
    assert!(String::from_utf8_lossy(table).contains("_WG8_8_4_"));
}

#[test]
fn stock_rocblas_runs_gemm_on_a_gpu_that_it_was_not_built_for_as_the_report_says() {
    let work = Workspace::new();
    let warning = "librocblas4 has no device code for gfx1031";
    work.run(&format!("build --target gfx1031,gfx1030 --types {DGEMM}")).succeeds(&[warning]);
    assert_eq!(report(&work, "gfx1031")["host_library"]["has_device_code"], false);
    assert_eq!(report(&work, "gfx1030")["host_library"]["has_device_code"], true);

    let exec = "exec --target gfx1031 --library dist/gfx1031 -- rocblas-bench -v 1 -i 1 -j 0 -r d";
    let gemm = "-f gemm --transposeA T --transposeB T -m 40 -n 30 -k 20 --initialization rand_int";
    let ran = work.run(&format!("{exec} {gemm}")).succeeds(&["norm_error_1\nT,T,40,30,20,"]);
    assert_no_error(&ran.stdout);

    // The manifest's list is the library's own.
    let stack = context().catalog().stack(Some("forky")).unwrap();
    let has = stack.components["rocblas"].device_code.join(", ");
    let ran = work.run(&format!("{exec} -f axpy -n 40"));
    assert!(ran.stderr.contains(&format!("the image has: {has}\n")), "{}", ran.stderr);
}

#[test]
#[ignore = "unpacks AMD's kernels for three more GPUs"]
fn amds_kernels_pass_on_gcn_and_rdna_2_except_those_that_are_wrong() {
    let work = Workspace::new();
    let distro = |target| work.run(&format!("build --target {target} --kernels distro --sample 1"));
    distro("gfx906,gfx1030").succeeds(&["agree with the CPU"]);
    // These overwrite their tile's coordinates while they work out the workgroup mapping.
    distro("gfx803").fails(1, &["_ISA803_", "wrong result"]);
}
