//! Debian's three packages of rocBLAS, as they are installed.

use serde_json::{Value, json};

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
        let answer = Ran::of(verify.arg(prefix_of(name))).succeeds(&[]).json();
        let library = &answer["libraries"][0];
        assert_eq!(
            json!([library["rocblas"], library["runtime"]["version"], answer["findings"]]),
            json!([rocblas, hip, []])
        );
        assert_eq!(answer["targets"].as_array().unwrap().len(), gpus);
        let cover = |target: &str, problem: &str| -> Value {
            let mut all = library["gpus"].as_array().unwrap().iter();
            all.find(|it| it["target"] == target).unwrap()["coverage"][problem].clone()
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
    verify("trixie").succeeds(&["gfx1031: sound"]);
    verify("forky").fails(1, &["[not-served]", "HSA_OVERRIDE_GFX_VERSION=10.3.0"]);
}

#[test]
#[ignore = "runs 920 of AMD's kernels"]
fn forkys_gfx803_kernels_fail_exactly_where_they_map_workgroups() {
    let work = Workspace::new();
    let mut verify = work.command("verify --target gfx803 --run sim --sample all --json");
    let answer = Ran::of(verify.arg(prefix_of("forky"))).fails(1, &["wrong result"]).json();
    let findings = answer["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 74);
    assert!(findings.iter().all(|it| !it["message"].as_str().unwrap().contains("_WGM1 ")));
}
