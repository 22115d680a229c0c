//! `logic retune`.

use std::collections::BTreeSet;

use rocsmith_formats::tensile::{Alternate, Logic};
use rocsmith_gemm::read_users_logic;
use rocsmith_tuning::Retune;
use serde_json::Value;

use super::{DGEMM, launched, logic, workbench_with};
use crate::hardware::{start, with_client};
use crate::programs::trace;
use crate::support::{Workspace, stack};

/// The row of each solution is at a size that the other suits better.
fn with_candidates(work: Workspace) -> Workspace {
    work.write("a.yaml", logic("gfx1100", &[([8000; 3], 8), ([8; 3], 32)], ""));
    work
}

fn winner(ranking: &Value) -> &str {
    ranking["candidates"][0]["kernel"].as_str().unwrap()
}

#[test]
fn the_model_ranks_any_size_and_its_file_is_used_only_on_request() {
    let work = with_candidates(Workspace::new());
    let retune = |flags: &str| {
        let line = format!("logic retune a.yaml --device sim --json {flags}");
        work.run(&line).succeeds(&[]).json()
    };
    let answer = retune("--size 96x96x64 --size 100000x100000x100000x9 --out b.yaml");
    assert_eq!(answer["evidence"], "predicted");
    let [small, huge] = [0, 1].map(|at| &answer["files"][0]["sizes"][at]);
    // Small tiles keep more CUs busy, and large ones do more with each.
    assert!(winner(small).contains("_MT8x8x") && winner(huge).contains("_MT32x32x"));
    assert!(small["gain"].as_f64() > Some(1.0) && huge["gain"].as_f64() > Some(1.0));
    let by_unit = retune("--size 96x96x64 --metric cu --out cu.yaml");
    assert!(winner(&by_unit["files"][0]["sizes"][0]).contains("_MT32x32x"));
    let before = work.files("");
    work.run("logic retune a.yaml --device sim --out cu.yaml").fails(2, &["cu.yaml is there"]);
    assert!(before == work.files(""));
    retune("--size 96x96x64 --metric cu --out cu.yaml --force");
    work.run("logic merge b.yaml cu.yaml --out c.yaml").fails(1, &["different metrics"]);

    work.run("logic merge a.yaml b.yaml --out c.yaml").succeeds(&["4 rows and 2 solutions"]);
    let build = |flags| work.build(DGEMM, &format!("--run none --logic c.yaml {flags}"));
    build("").succeeds(&["the default in 1 of 1", "left out   c.yaml: it is modelled"]);
    build("--modelled").succeeds(&["yours in 1 of 1", "modelled   c.yaml is ranked by"]);
}

#[test]
fn it_predicts_what_bench_does() {
    let work = Workspace::new();
    work.write("a.yaml", logic("gfx1100", &[([64, 50, 400], 16)], ""));
    let answer =
        work.run("logic retune a.yaml --device model --out b.yaml --json").succeeds(&[]).json();
    let speed = answer["files"][0]["sizes"][0]["candidates"][0]["speed"].as_f64().unwrap();
    let line =
        format!("bench --target gfx1100 --device model --types {DGEMM} --logic a.yaml --json");
    let bench = work.run(&format!("{line} --size 64x50x400")).succeeds(&[]).json();
    // `bench` also reads C.
    let ratio = speed / bench["cases"][0]["ours"]["gigaflops"].as_f64().unwrap();
    assert!((0.95..1.05).contains(&ratio), "{ratio}");
}

#[test]
fn stock_rocblas_logs_a_size_and_then_takes_the_kernel_retuned_for_it() {
    let work = Workspace::new();
    let call = "-f gemm_strided_batched -m 40 -n 30 -k 20 --batch_count 2";
    let logging = "--env ROCBLAS_LAYER=2 --env ROCBLAS_LOG_BENCH_PATH=calls.log";
    let exec = format!("exec --target gfx1100 --types {DGEMM} {logging} -- rocblas-bench");
    work.run(&format!("{exec} -i 2 -j 1 -r d {call}")).succeeds(&[]);
    let line =
        "logic retune --target gfx1100 --log calls.log --device sim --exact --out mine --json";
    let answer = work.run(line).succeeds(&[]).json();
    assert_eq!(answer["files"][0]["file"], format!("mine/gfx1100_{DGEMM}_exact_sizes.yaml"));
    work.build(DGEMM, "--logic mine --modelled").succeeds(&["exact sizes (yours)"]);
    assert_eq!(launched(&work, call), winner(&answer["files"][0]["sizes"][0]));
}

#[test]
fn a_gpu_times_each_candidate_at_the_full_size_and_its_file_is_not_modelled() {
    let work = with_candidates(with_client());
    work.edit("a.yaml", "{DataType", "{StridedBatched: false, DataType");
    let files = read_users_logic(stack().engine(), &work.path("a.yaml")).unwrap();
    let mut retune = Retune::default();
    let sizes = BTreeSet::from(["40x33x20x3".parse().unwrap()]);
    retune.workload.insert((files[0].logic.problem, Alternate::Off), sizes);
    retune.out = work.path("b.yaml");
    retune.keep = true;
    let gpu = start(&work, "gfx1100").unwrap();
    workbench_with(&gpu, |bench| retune.run(bench, &files)).unwrap();

    let written = Logic::parse("b.yaml", &work.files("")["b.yaml"]).unwrap();
    assert!(!written.modelled && written.sizes[2].speed > 0.0);
    assert_eq!((written.sizes[2].size, written.sizes[2].batches), ([40, 33, 20], 3));
    // For each of two candidates, three launches warm up and ten are timed.
    let launches = trace(&work, "launches");
    assert_eq!(launches.iter().filter(|launch| launch["grid"][2] == 3).count(), 26);
}

#[test]
fn a_request_with_nothing_to_tune_or_nowhere_to_write_exits_2() {
    let work = Workspace::new();
    for (flags, part) in [
        ("--target gfx1100 --size 8x8x8", "nothing to tune"),
        ("--target gfx1100 --log absent.log", "cannot read the log absent.log"),
        ("--target gfx1100 --size 8x8x8 --types f64", "8 problem types do not fit into b.yaml"),
        ("--target gfx11-generic --size 8x8x8 --types f64", "tune a member"),
    ] {
        work.run(&format!("logic retune --device sim --out b.yaml {flags}")).fails(2, &[part]);
    }
}
