//! Debian's three packages of rocBLAS, as they are installed.

use serde_json::Value;

use crate::rocblas_bench::assert_no_error;
use crate::support::{Ran, Workspace, stack_named};

fn prefix_of(name: &str) -> String {
    let stack = stack_named(name, "gfx1100");
    let root = stack.engine().sysroot_folder(&stack.sysroot("rocblas").unwrap()).unwrap();
    root.join("usr").display().to_string()
}

#[test]
fn each_is_recognised_and_has_no_fault_but_its_known_defects() {
    let work = Workspace::new();
    for (name, rocblas, hip, gpus) in [
        ("trixie", "5.5", "5.7.0", 10),
        ("forky", "6.4", "6.4.0", 10),
        ("experimental", "7.2", "7.2.0", 14),
    ] {
        let mut verify = work.command("verify --json");
        let answer = Ran::of(verify.arg(prefix_of(name))).fails(1, &["[known-defect]"]).json();
        let library = &answer["libraries"][0];
        assert_eq!([&library["rocblas"], &library["runtime"]["version"]], [rocblas, hip]);
        assert_eq!(library["gpus"].as_array().unwrap().len(), gpus);
        for finding in answer["findings"].as_array().unwrap() {
            let is_gfx12 = finding["target"].as_str().unwrap().starts_with("gfx12");
            assert_eq!(finding["id"], if is_gfx12 { "grid-overflow" } else { "known-defect" });
        }
        let cover = |target: &str, problem: &str| -> Value {
            let mut all = library["gpus"].as_array().unwrap().iter();
            all.find(|gpu| gpu["target"] == target).unwrap()["coverage"][problem].clone()
        };
        let covers =
            [("gfx1030", "SB"), ("gfx1030", "DB"), ("gfx90a", "DB"), ("gfx1010", "HHS_BH")];
        let covers =
            covers.map(|(target, types)| cover(target, &format!("Cijk_Ailk_Bljk_{types}")));
        assert_eq!(covers, ["tuned", "fallback", "tuned", "fallback"], "{name}");
        let bases = ["gfx1030", "gfx1100", "gfx1101"].map(|target| {
            let mut all = library["gpus"].as_array().unwrap().iter();
            let gpu = all.find(|gpu| gpu["target"] == target).unwrap();
            gpu["tuning"]["Cijk_Ailk_Bljk_SB"]["basis"].clone()
        });
        let gfx1100 = if name == "trixie" { "placeholder" } else { "copied" };
        assert_eq!(bases, ["measured", gfx1100, "placeholder"], "{name}");
    }
}

#[test]
fn the_defects_that_the_static_checks_can_see_are_findings_once_unlisted() {
    let work = Workspace::new().with_data();
    work.edit("data/manifests/stacks/trixie.toml", "[44753, 44757]", "[1]");
    let mut verify = work.command("verify --data data --target gfx90a");
    Ran::of(verify.arg(prefix_of("trixie"))).fails(1, &["Cijk_B_GB is not", "[missing-kernel]"]);
}

#[test]
fn only_trixie_takes_gfx1031_for_gfx1030() {
    let work = Workspace::new();
    let verify = |name| Ran::of(work.command("verify --target gfx1031").arg(prefix_of(name)));
    // It is served by gfx1030's kernels, and so has their one known defect.
    let ran = verify("trixie").fails(1, &["packed int8", "[known-defect]"]);
    assert!(ran.stdout.contains("gfx1031: 1 fault\n"), "{}", ran.stdout);
    verify("forky").fails(1, &["[not-served]", "HSA_OVERRIDE_GFX_VERSION=10.3.0"]);
}

#[test]
fn a_known_defect_names_the_calls_that_it_spoils_and_can_be_waived() {
    let work = Workspace::new();
    let verify =
        |flags: &str| Ran::of(work.command(&format!("verify {flags}")).arg(prefix_of("forky")));
    verify("--target gfx1100").succeeds(&["gfx1100: sound"]);
    verify("--target gfx803").fails(1, &["[known-defect]", "spoil rocblas_sgemm", "such as M="]);
    work.write("w.toml", "format = 1\n[[waive]]\nid = 'known-defect'\nreason = 'not our GPU'");
    verify("--target gfx803 --waivers w.toml").succeeds(&["waived"]);
}

#[test]
fn the_wrong_kernels_for_gfx803_are_not_shipped_and_stock_rocblas_takes_the_next_best() {
    let work = Workspace::new();
    let ran = work.run("build --target gfx803 --kernels distro --run none");
    ran.succeeds(&["removed    74 solutions"]);
    work.run("verify dist").succeeds(&["gfx803: sound"]);

    let bench = "rocblas-bench -f gemm -r s -m 512 -n 128 -k 40 --transposeB T \
                 --initialization rand_int -v 1 -i 1 -j 0";
    let exec = format!("exec --target gfx803 --layer rocblas --library dist/gfx803 -- {bench}");
    assert_no_error(&work.run(&exec).succeeds(&[]).stdout);
}

#[test]
#[ignore = "unpacks 7.2's rocBLAS once more"]
fn amds_kernels_for_gfx12_get_no_call_that_outgrows_the_grid() {
    let work = Workspace::new();
    let flags = "--stack experimental --target gfx1201";
    work.run(&format!("build {flags} --kernels distro --run none")).succeeds(&["a limit on N"]);
    let bench = |n: u32| {
        work.run(&format!(
            "exec {flags} --layer rocblas --library dist/gfx1201 -- rocblas-bench -f gemm -r d \
             -m 1 -n {n} -k 1 --lda 1 --ldb 1 --ldc 1 -v 1 -i 1 -j 0"
        ))
    };
    assert_no_error(&bench(100).succeeds(&[]).stdout);
    let refused = bench(1 << 24);
    assert!(refused.code != Some(0) && !refused.stderr.contains("16 bits"), "{}", refused.stderr);
}
