//! The main job, and the faults that must fail it.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Files, LIBRARY, ONE_KERNEL, Ran, Workspace, assert_has, differences};

/// What `build --target gfx1100` gave.
pub(crate) struct Full {
    ran: Ran,
    /// Without `report.json` and the library.
    others: Vec<String>,
    pub report: Value,
    pub library: Files,
}

/// The suite's one whole build.
pub(crate) fn full() -> &'static Full {
    static FULL: LazyLock<Full> = LazyLock::new(|| {
        let work = Workspace::new();
        let ran = work.run("build --target gfx1100").succeeds(&[]);
        let mut files = work.files(".");
        let report = serde_json::from_slice(&files.remove("dist/gfx1100/report.json").unwrap());
        let others = files.into_keys().filter(|path| !path.starts_with(LIBRARY)).collect();
        Full { ran, others, report: report.unwrap(), library: work.files(LIBRARY) }
    });
    &FULL
}

#[test]
fn the_summary_says_what_was_built_and_what_was_verified() {
    let summary = &full().ran.stdout;
    assert_has(
        summary,
        &[
            "gfx1100: built in dist/gfx1100\n",
            "patch      device-libs/cmake-4-policy\n",
            "tuning     measured on gfx1100 in 32, rocsmith's (predicted, not timed) in 68 of 100 \
             problem types\n",
            "static     passed: 100 problem types, 1145 kernels, 30526 table rows\n",
            "simulated  passed: 1106 of 1106 kernels and 39 helper kernels agree with the CPU",
        ],
    );
    assert!(summary.lines().count() <= 12 && summary.lines().all(|line| line.len() <= 120));
    let licences = [
        "device-libs/LICENSE.TXT",
        "rocblas/LICENSE.md",
        "rocsmith/LICENSE-APACHE",
        "rocsmith/LICENSE-MIT",
    ];
    assert_eq!(full().others, licences.map(|name| format!("dist/gfx1100/licenses/gemm/{name}")));
}

#[test]
fn the_report_describes_the_library() {
    let Full { report, library, ran, .. } = full();
    let bytes: usize = library.values().map(Vec::len).sum();
    assert!(bytes < 12_000_000);
    for (pointer, expected) in [
        ("/schema", json!(1)),
        ("/target", json!("gfx1100")),
        ("/stack/name", json!("forky")),
        ("/stack/versions/device-libs", json!("7.0.2")),
        ("/patches/0/id", json!("device-libs/cmake-4-policy")),
        ("/library/kernels", json!("native")),
        ("/library/files", json!(library.len())),
        ("/library/bytes", json!(bytes)),
        ("/verification/static/findings", json!([])),
        ("/verification/simulated/status", json!("passed")),
        ("/verification/simulated/kernels_run", json!(1106)),
        ("/verification/simulated/cases_skipped", json!(0)),
    ] {
        assert_eq!(report.pointer(pointer), Some(&expected), "{pointer}");
    }
    if !std::path::Path::new("/dev/kfd").exists() {
        assert_eq!(report["verification"]["hardware"]["status"], "skipped");
        assert!(ran.stdout.contains("hardware   skipped: this machine has no gfx1100 GPU"));
    }
    for stage in ["device-libs", "logic", "library", "static", "simulated"] {
        assert!(report["timings"][stage].is_number(), "{stage}");
    }

    let files = report["tuning"]["logic_files"].as_array().unwrap();
    let tuned = || files.iter().filter(|file| file["tuning"] == "amd");
    let total = |field| tuned().map(|file| file[field].as_u64().unwrap()).sum::<u64>();
    // Every row that AMD measured is kept.
    assert_eq!((tuned().count(), total("rows") - total("predicted_rows")), (32, 16384));

    let parameters = &report["tuning"]["parameters"];
    let lists =
        |list: &str, name: &str| parameters[list].as_array().unwrap().contains(&name.into());
    for name in ["MacroTile0", "MacroTile1", "DepthU", "WorkGroup", "ThreadTile", "MIWaveTile"] {
        assert!(lists("honoured", name) && !lists("left_to_compiler", name), "{name}");
    }
    assert!(lists("left_to_compiler", "ScheduleIterAlg"));
    assert!(lists("honoured", "GlobalSplitU") && lists("honoured", "WorkGroupMapping"));
    assert!(parameters["solutions_with_split_k"].as_u64() > Some(0));
    assert!(parameters["not_applied"]["StaggerU"].is_string());
}

#[test]
fn a_run_that_was_not_asked_for_is_reported_as_skipped() {
    let work = Workspace::new();
    let answer = work.build(ONE_KERNEL, "--run none --json").succeeds(&[]).json();
    let report: Value = serde_json::from_slice(&work.files("dist")["gfx1100/report.json"]).unwrap();
    assert_eq!(answer, json!({ "schema": 1, "reports": [report] }));
    assert_eq!(report["verification"]["simulated"]["status"], "skipped");
}

#[test]
fn the_outputs_for_several_targets_can_share_a_folder() {
    let work = Workspace::new();
    work.build(ONE_KERNEL, "--target gfx1151").succeeds(&["gfx1100: built", "gfx1151: built"]);
    for (path, bytes) in work.files("dist").into_iter().filter(|(path, _)| path.contains("/lib/")) {
        let merged = format!("merged/{}", path.rsplit('/').next().unwrap());
        assert!(!work.path(&merged).exists(), "{merged}");
        work.write(&merged, bytes);
    }
    work.run(&format!("verify merged --types {ONE_KERNEL} --run sim"))
        .succeeds(&["gfx1100: sound", "gfx1151: sound"]);
}

/// Builds, breaks the templates, and expects the next build to fail and to leave the output alone.
#[track_caller]
fn fails_with(from: &str, to: &str, parts: &[&str]) {
    let work = Workspace::new().with_data();
    work.build(ONE_KERNEL, "--data data").succeeds(&["simulated  passed: 1 of 1"]);
    let before = work.files("dist");
    let templates = ["data/kernels/gemm.hpp", "data/kernels/product.hpp"];
    let file = templates.into_iter().find(|file| work.read(file).contains(from)).unwrap();
    work.edit(file, from, to);
    // Twice, since a failure must not be remembered as a pass.
    for _ in 0..2 {
        work.build(ONE_KERNEL, "--data data").fails(1, parts);
        assert_eq!(differences(&before, &work.files("dist")), [""; 0]);
    }
}

#[test]
fn a_wrong_result_fails_the_build() {
    let parts = [ONE_KERNEL, "wrong result: D["];
    fails_with("multiplies ? args.alpha[0]", "multiplies ? args.beta[0]", &parts);
}

#[test]
fn a_missing_kernel_fails_the_build() {
    fails_with("name(const", "name##_renamed(const", &[ONE_KERNEL, "[missing-kernel]"]);
}

#[test]
fn a_store_beyond_a_buffer_fails_the_build() {
    let one_column_further = "epilogue.write(core, me);
        store(d + u64(epilogue.d.stride) * args.n * sizeof(Out), Out{});";
    fails_with("epilogue.write(core, me);", one_column_further, &[ONE_KERNEL, "matrix D"]);
}

#[test]
fn a_template_that_does_not_compile_fails_the_build() {
    let parts = ["kernels/gemm.hpp:", "undeclared identifier 'kore'", "the full log is"];
    fails_with("epilogue.write(core, me);", "epilogue.write(kore, me);", &parts);
}
