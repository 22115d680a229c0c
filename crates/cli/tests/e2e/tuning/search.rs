//! `tune`.

use std::collections::BTreeSet;

use rocsmith_formats::tensile::{Alternate, Logic};
use rocsmith_tuning::Tune;
use serde_json::Value;

use super::{DGEMM, launched, workbench_with};
use crate::hardware::{start, with_client};
use crate::support::{Workspace, plan};

fn only_row(answer: &Value) -> &Value {
    &answer["searches"][0]["sizes"][0]
}

#[test]
fn stock_rocblas_takes_the_kernel_for_a_logged_size_and_keeps_those_of_the_others() {
    let work = Workspace::new();
    work.write(
        "calls.log",
        "./rocblas-bench -f gemm -r f64_r --transposeA N --transposeB N -m 200 -n 3 -k 900\n",
    );
    let line = "tune --target gfx1100 --log calls.log --device model --json";
    let answer = work.run(line).succeeds(&[]).json();
    let row = only_row(&answer);
    assert!(
        row["microseconds"].as_f64().unwrap() <= 1.03 * row["best_microseconds"].as_f64().unwrap()
    );
    assert!(answer["searches"][0]["candidates"].as_u64() > Some(5), "{answer:#}");

    // A second run finds the first one's result, and may replace its file.
    let files = work.files("tuned");
    let again = work.run(line).succeeds(&[]);
    assert!(
        work.files("tuned") == files && !again.stderr.contains("compiling"),
        "{}",
        again.stderr
    );

    work.build(DGEMM, "--tuning best").succeeds(&[]);
    let other = launched(&work, "-f gemm -m 130 -n 130 -k 20");
    work.build(DGEMM, "--tuning best --logic tuned --modelled").succeeds(&["exact sizes (yours)"]);
    assert_eq!(launched(&work, "-f gemm -m 200 -n 3 -k 900"), row["kernel"]);
    assert_eq!(launched(&work, "-f gemm -m 130 -n 130 -k 20"), other);
}

#[test]
fn a_candidate_that_gives_a_wrong_result_stops_the_search() {
    let work = Workspace::new().with_data();
    work.edit("data/kernels/gemm.hpp", "multiplies ? args.alpha[0]", "multiplies ? args.beta[0]");
    work.run(&format!(
        "tune --data data --target gfx1100 --types {DGEMM} --size 8x8x8 --device model"
    ))
    .fails(1, &["fails on the simulator"]);
    assert!(!work.path("tuned").exists());
}

#[test]
fn a_gpu_picks_and_no_prediction_replaces_its_file() {
    let work = with_client();
    let gpu = start(&work, "gfx1100").unwrap();
    let problem = rocsmith_build::problem_types(&[DGEMM.into()]).unwrap()[0];
    let sizes = BTreeSet::from(["24x9x20x3".parse().unwrap()]);
    let workload = [((problem, Alternate::Off), sizes)].into();
    let tune = Tune { workload, out: work.path("tuned"), ..Tune::default() };
    workbench_with(&gpu, |bench| tune.run(bench, &[])).unwrap();

    let files = work.files("tuned");
    let written = Logic::parse("", &files[&format!("gfx1100_{DGEMM}_exact_sizes.yaml")]).unwrap();
    assert!(!written.modelled && written.sizes[0].speed > 0.0);
    work.run(&format!("tune --target gfx1100 --types {DGEMM} --size 8x8x8 --device model"))
        .fails(2, &["is there already", "--force"]);
    assert!(work.files("tuned") == files);
}

#[test]
fn an_installed_library_brings_its_tiles() {
    let work = Workspace::new();
    for (name, table) in plan(DGEMM).tables() {
        work.write(&format!("lib/{name}"), table.to_bytes());
    }
    let processor = crate::support::gfx1100().processor().clone();
    let tiles = rocsmith_tuning::installed_tiles(&work.path(""), &processor).unwrap();
    assert!(tiles.iter().any(|installed| installed.tile == [64, 64]), "{tiles:?}");
    work.run("tune --target gfx1030 --library lib").fails(2, &["lib has no solutions for gfx1030"]);
}

#[test]
fn a_request_that_cannot_be_tuned_exits_2() {
    let work = Workspace::new();
    for (flags, part) in [
        ("--target gfx11-generic", "tune a member"),
        ("--target gfx1100 --library absent", "cannot use absent as a library"),
        ("--target gfx1100 --log absent.log", "cannot read the log absent.log"),
        ("--target gfx1100 --compact --size 8x8x8", "cannot be used with"),
    ] {
        work.run(&format!("tune {flags}")).fails(2, &[part]);
    }
}
