//! All of the hardware path that can be run without a GPU.

use std::path::Path;

use rocsmith_build::{LibraryOptions, problem_types};
use rocsmith_diagnostic::Error;
use rocsmith_engine::Program;
use rocsmith_kernel_check::{
    GpuError, Hardware, Library, Machine, Runner, RuntimeSettings, Selection,
};

use crate::programs::trace;
use crate::recipes::plain;
use crate::support::{ONE_KERNEL, Ran, Workspace, assert_has, context, gfx1100, stack};

const ONE_TYPE: &str = "Cijk_Ailk_Bljk_DB";

pub(crate) fn with_client() -> Workspace {
    let work = Workspace::new();
    let client = stack().gpu_client().unwrap();
    client.materialise(stack().engine().store(), &work.path("")).unwrap();
    work
}

/// The client, with the stand-in for its runtime.
pub(crate) fn start(work: &Workspace, processor: &str) -> rocsmith_diagnostic::Result<Hardware> {
    let line = "exec --target gfx1100 --layer hip --trace launches -- ./gpu-client";
    let target = context().catalog().targets().parse_one(processor)?;
    Ok(Hardware::start(work.command(line), &target)?)
}

#[test]
fn asking_for_a_gpu_that_is_not_there_is_a_clear_error() {
    let present = Machine::read(Path::new("/"), RuntimeSettings::default());
    let absent = |name: &&str| present.gpus().iter().all(|gpu| gpu.processor != *name);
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
    let work = with_client();
    let target = gfx1100();
    let problem_types = problem_types(&[ONE_TYPE.into()]).unwrap();
    let options = LibraryOptions {
        problem_types,
        tables: rocsmith_build::Tables::Amd,
        ..LibraryOptions::default()
    };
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
    let error = Error::from(Hardware::start(command, &gfx1100()).err().unwrap()).to_string();
    assert!(error.contains("hipGetDeviceCount failed with hipErrorNoDevice"), "{error}");
}

#[test]
fn a_gpu_that_the_runtime_reports_with_other_settings_is_no_match() {
    let work = with_client();
    let open = |target: &str| {
        let line = "exec --target gfx90a:sramecc+:xnack+ --layer hip -- ./gpu-client";
        let target = context().catalog().targets().parse_one(target).unwrap();
        Hardware::start(work.command(line), &target)
    };
    for (target, why) in
        [("gfx90a:xnack-", "its xnack is on"), ("gfx90a:sramecc-", "its sramecc is on")]
    {
        let Err(GpuError::Unusable(error)) = open(target) else { panic!("{target} matched") };
        assert_has(error.headline(), &[why]);
    }
    let gpu = open("gfx90a:xnack+").unwrap().with_real_processor("gfx908");
    assert_has(gpu.name(), &["(a gfx908, taken for gfx90a)"]);
}

/// Runs a script on a made-up machine, which has a gfx1030 and then a gfx1100. Their device files
/// are plain ones, so the real runtime cannot start on them.
fn with_gpus(work: &Workspace, script: &str) -> Ran {
    for (node, version) in [0, 100300, 110000].into_iter().enumerate() {
        let minor = if node == 0 { 0 } else { 127 + node };
        let properties = format!("gfx_target_version {version}\ndrm_render_minor {minor}\n");
        work.write(&format!("class/kfd/kfd/topology/nodes/{node}/properties"), properties);
        work.write(&format!("dev/dri/renderD{minor}"), "");
    }
    let mounts = "for name in full null random tty urandom zero; do
            touch dev/$name; mount --bind /dev/$name dev/$name
        done
        touch dev/kfd; mount --rbind dev /dev; mount --bind class /sys/class";
    Ran::of(&mut work.with_mounts(&format!("{mounts}\n{script}")))
}

#[test]
fn a_gpu_fails_the_build_if_its_runtime_does_not_start_and_is_skipped_if_it_cannot_be_used() {
    let build = format!("rocsmith build --target gfx1100 --types {ONE_KERNEL}");
    let work = Workspace::new();
    with_gpus(&work, &build).fails(1, &["cannot open a gfx1100", "hipErrorNoDevice", "--run sim"]);
    assert!(!work.path("dist/gfx1100").exists());
    with_gpus(&work, &format!("export HIP_VISIBLE_DEVICES=0; {build}"))
        .succeeds(&["hardware   skipped", "HIP_VISIBLE_DEVICES=0 hides it"]);
    with_gpus(&work, &format!("rm dev/kfd; {build} --run gpu"))
        .fails(1, &["you cannot open /dev/kfd", "doctor"]);
}

#[test]
fn a_recipe_is_built_beside_a_gpu_that_the_user_cannot_open() {
    let work = Workspace::new();
    plain(&work, "it", "");
    with_gpus(&work, "rm dev/kfd; rocsmith build --overlay own --component it --target gfx1100")
        .succeeds(&["passed     it is there", "hardware   skipped", "you cannot open /dev/kfd"]);
}

#[test]
fn a_program_gets_the_users_settings_and_only_the_targets_gpus() {
    let exec = "rocsmith exec --target gfx1100 --layer hip --device gpu";
    let work = Workspace::new();
    with_gpus(&work, &format!("export HSA_XNACK=0; {exec} -- env"))
        .succeeds(&["HIP_VISIBLE_DEVICES=1\n", "HSA_XNACK=0"]);
    with_gpus(&work, &format!("{exec} --env ROCR_VISIBLE_DEVICES=1 -- env"))
        .succeeds(&["HIP_VISIBLE_DEVICES=0\n", "ROCR_VISIBLE_DEVICES=1"]);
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
