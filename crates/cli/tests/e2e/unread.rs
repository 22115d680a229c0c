//! Verbs that must not pass over what they cannot read, or succeed with nothing done.

use std::os::unix::fs::symlink;

use crate::support::Workspace;

#[test]
fn report_stops_at_a_folder_that_it_cannot_list() {
    let work = Workspace::without_toolchain();
    // Modes do not stop root, so a link to itself stands in for a folder that cannot be entered.
    work.write("builds/README", "");
    symlink("gfx1100", work.path("builds/gfx1100")).unwrap();
    let report = "report --target gfx1100 --component gemm";
    work.run(&format!("{report} --builds builds")).fails(1, &["cannot list builds/gfx1100"]);
    work.run(&format!("{report} --matrix builds")).fails(2, &["cannot look for results in builds"]);

    work.write("results/README", "");
    symlink("nowhere", work.path("results/lost.json")).unwrap();
    work.run(&format!("{report} --results results")).fails(2, &["cannot take results/lost.json"]);
}

#[test]
fn bench_measures_each_type_that_is_named() {
    let types = ["Cijk_Ailk_Bljk_ZB", "Cijk_Ailk_Bjlk_ZB_GB"];
    let line = format!("bench --target gfx1100 --size 4x4x4 --json --types {}", types.join(","));
    let answer = Workspace::new().run(&line).succeeds(&[]).json();
    let cases = answer["cases"].as_array().unwrap();
    for name in types {
        assert!(cases.iter().any(|case| case["problem_type"] == name), "{name}");
    }
}

#[test]
fn probe_fails_with_no_compiler_to_probe() {
    let work = Workspace::without_toolchain().with_data();
    std::fs::remove_file(work.path("data/manifests/probes/compilers.toml")).unwrap();
    work.run("probe --data data").fails(1, &["nothing was probed"]);
}
