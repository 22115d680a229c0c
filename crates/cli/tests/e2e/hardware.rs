//! All of the hardware path that can be run without a GPU.

use std::path::Path;

use rocsmith_engine::Program;
use rocsmith_pipeline::{LibraryOptions, problem_types};
use rocsmith_verify::{Hardware, Library, Runner, Selection, host_gpus};

use crate::programs::trace;
use crate::support::{Workspace, gfx1100, stack};

const ONE_TYPE: &str = "Cijk_Ailk_Bljk_DB";

pub(crate) fn with_client() -> Workspace {
    let (work, client) = (Workspace::new(), stack().gpu_client().unwrap());
    client.materialise(stack().engine().store(), &work.path("")).unwrap();
    work
}

/// The client, with the stand-in for its runtime.
pub(crate) fn start(work: &Workspace, processor: &str) -> rocsmith_diagnostic::Result<Hardware> {
    let line = "exec --target gfx1100 --layer hip --trace launches -- ./gpu-client";
    Hardware::start(work.command(line), processor)
}

#[test]
fn asking_for_a_gpu_that_is_not_there_is_a_clear_error() {
    let present = host_gpus(Path::new("/"));
    let absent = |name: &&str| present.iter().all(|gpu| gpu.processor != *name);
    let target = ["gfx1100", "gfx1101", "gfx1102"].into_iter().find(absent).unwrap();
    let work = Workspace::new();
    work.write(&format!("library/TensileLibrary_lazy_{target}.dat"), "");
    for line in [
        "build --target T --run gpu",
        "verify library --target T --run gpu",
        "bench --target T --device gpu",
        "exec --target T --device gpu -- true",
    ] {
        let error = format!("this machine has no {target} GPU");
        work.run(&line.replace('T', target)).fails(1, &[&error, "hint: use the simulator"]);
    }
    assert!(!work.path("dist").exists());
}

#[test]
fn the_client_runs_the_smoke_test_and_times_with_warm_up_and_repeats() {
    let (work, target) = (with_client(), gfx1100());
    let mut options = LibraryOptions::default();
    options.problem_types = problem_types(&[ONE_TYPE.into()]).unwrap();
    let files = stack().library(&target, &options).unwrap();
    let library = Library::open(stack().engine(), &target, &files).unwrap();
    let gpu = start(&work, "gfx1100").unwrap();
    assert!(gpu.name().ends_with("(simulated)"));
    let runner = Runner::Hardware(&gpu);

    let result = library.smoke_test(&runner, Selection::All).unwrap();
    assert_eq!(result.kernels_run, library.check(&options.problem_types, u8::MAX).kernels);
    let before = trace(&work, "launches").len();
    let measured = library.measure(&runner, options.problem_types[0], [40, 30, 20]).unwrap();
    assert!(measured.microseconds.is_some() && measured.instructions.is_none());
    // One launch is checked, three warm up, and ten are timed.
    let launches = &trace(&work, "launches")[before..];
    assert_eq!(launches.len(), 14);
    assert!(launches.iter().all(|launch| launch["kernel"] == *measured.kernel));
}

#[test]
fn the_client_opens_only_a_gpu_of_the_target() {
    let error = start(&with_client(), "gfx1101").err().unwrap().to_string();
    assert!(error.contains("cannot open a gfx1101") && error.contains(": gfx1100"), "{error}");
}

#[test]
fn the_client_starts_on_the_real_runtime_which_finds_no_device() {
    let work = with_client();
    let program = Program::new(&stack().sysroot("hip").unwrap(), ["/rocsmith/gpu-client"]);
    let command = stack().engine().command(&program.bind(work.path(""), "/rocsmith")).unwrap();
    let error = Hardware::start(command, "gfx1100").err().unwrap().to_string();
    assert!(error.contains("hipGetDeviceCount failed with hipErrorNoDevice"), "{error}");
}

#[test]
fn bench_counts_the_instructions_of_both_libraries() {
    let line = format!("bench --target gfx1100 --device sim --types {ONE_TYPE} --size");
    let work = Workspace::new();
    let json = work.run(&format!("{line} 40x30x20 --size 40x30x200 --against distro --json"));
    let json = json.succeeds(&[]).json();
    assert_eq!(json["evidence"], "simulated");
    for side in ["ours", "theirs"] {
        let [short, long] = [0, 1].map(|case| &json["cases"][case][side]);
        assert!(short["instructions"].as_u64().unwrap() < long["instructions"].as_u64().unwrap());
        assert!(short["microseconds"].is_null());
    }
    work.run(&format!("{line} 0x1x1")).fails(2, &["cannot measure the size 0x1x1"]);
    work.run(&format!("{line} 4x4")).fails(2, &["three whole numbers"]);
}
