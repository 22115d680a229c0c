//! `exec`, on the HIP programs in `crates/hip-sim/tests/programs`. Each checks its own results.

use std::fs;

use rocsmith_hip_sim::{Invocation, Simulator};
use rocsmith_sim::FaultKind;
use serde_json::json;

use crate::programs::{compile, trace};
use crate::support::{Ran, Workspace, assert_has, gfx1100, stack};

const EXEC: &str = "exec --target gfx1100 --layer hip";
const HIP: &str = "-O1 --rocm-device-lib-path=bitcode --offload-arch=gfx1100";
const OTHER_HIP: &str = "-O1 --rocm-device-lib-path=bitcode --offload-arch=gfx1030";

fn with_program(name: &str) -> Workspace {
    let work = Workspace::new();
    compile(&work, "hip", name, &format!("{HIP} {name}.hip -lamdhip64"));
    work
}

#[test]
fn a_program_with_embedded_kernels_uses_memory_of_every_kind() {
    let work = with_program("memory");
    let ran = work.run(&format!("{EXEC} --trace launches -- ./memory")).succeeds(&[]);
    assert_has(
        &ran.stderr,
        &["3 kernel launches ran on a simulated gfx1100", "means nothing for a GPU"],
    );
    let launches = trace(&work, "launches");
    assert_eq!((launches.len(), &launches[0]["kernel"]), (3, &json!("add")));
    assert!(launches[0]["arguments"].as_str().unwrap().ends_with("05000000"));

    let dry = work.run(&format!("{EXEC} --trace launches --dry-run -- ./memory")).fails(3, &[]);
    assert_has(&dry.stderr, &["download(copy, 2)[0] == 5", "no kernel was run"]);
    work.run(&format!("{EXEC} --trace /dev/full -- ./memory"))
        .fails(1, &["cannot write the trace"]);
}

#[test]
fn a_shared_library_with_a_compressed_bundle_uses_streams_pools_and_graphs() {
    let work = Workspace::new();
    let flags = "--offload-arch=gfx1030 --offload-compress -fPIC -shared streams.hip -lamdhip64";
    compile(&work, "hip", "libstreams.so", &format!("{HIP} {flags}"));
    assert!(
        fs::read(work.path("libstreams.so")).unwrap().windows(4).any(|window| window == b"CCOB")
    );
    // Even `main` is the library's.
    compile(&work, "hip", "streams", "libstreams.so");
    let ran = work.run(&format!("{EXEC} --env LD_LIBRARY_PATH=. -- ./streams")).succeeds(&[]);
    assert_has(&ran.stderr, &["82 kernel launches"]);
}

#[test]
fn modules_load_from_code_objects_and_bundles_of_this_target_only() {
    let work = with_program("modules");
    for (image, target, flags) in [
        ("plain", HIP, "--no-gpu-bundle-output"),
        ("bundle", HIP, "--gpu-bundle-output"),
        ("compressed", HIP, "--offload-compress"),
        ("other-plain", OTHER_HIP, "--no-gpu-bundle-output"),
        ("other-bundle", OTHER_HIP, "--gpu-bundle-output"),
    ] {
        compile(
            &work,
            "hip",
            image,
            &format!("{target} --offload-device-only {flags} modules.hip"),
        );
    }
    let line = format!("{EXEC} -- ./modules plain bundle compressed -- other-plain other-bundle");
    let ran = work.run(&line).succeeds(&[]);
    assert_has(&ran.stderr, &["12 kernel launches", "no code for gfx1100; the image has: gfx1030"]);

    // A file on a read-only mount, such as the library's folder, is mapped instead of copied.
    let images = ["plain", "bundle", "compressed", "--", "other-plain", "other-bundle"];
    let paths = images.map(|image| match image {
        "--" => image.to_owned(),
        _ => format!("/rocsmith/kernels/rocblas_tensile_libpath/{image}"),
    });
    let line = format!("{EXEC} --library . -- ./modules {}", paths.join(" "));
    assert_has(&work.run(&line).succeeds(&[]).stderr, &["12 kernel launches"]);
    for image in ["plain", "bundle"] {
        let whole = fs::read(work.path(image)).unwrap();
        work.write(image, &whole[..whole.len() / 2]);
        let line = format!(
            "{EXEC} --library . -- ./modules /rocsmith/kernels/rocblas_tensile_libpath/{image}"
        );
        assert_has(&work.run(&line).fails(3, &[]).stderr, &["hipModuleLoad: ", "cut off"]);
    }
}

#[test]
fn mistaken_calls_get_hips_statuses_and_each_gpu_its_own_properties() {
    let work = with_program("statuses");
    compile(&work, "hip", "image", &format!("{HIP} --offload-device-only statuses.hip"));
    let ran = work.run(&format!("{EXEC} -- ./statuses image"));
    let ran = ran.succeeds(&["integrated 0, threads 2048"]);
    assert_has(&ran.stderr, &["launch bounds of count allow 64", "multiple of its workgroup"]);
    for (target, properties) in
        [("gfx1103", "integrated 1, threads 2048"), ("gfx90c", "integrated 1, threads 2560")]
    {
        work.run(&format!("exec --target {target} --layer hip -- ./statuses"))
            .succeeds(&[properties]);
    }
}

#[test]
fn what_is_not_modelled_fails_by_name() {
    let work = with_program("broken");
    let ran = work.run(&format!("{EXEC} -- ./broken unmodelled")).succeeds(&[]);
    assert_has(
        &ran.stderr,
        &["hipIpcGetMemHandle is not modelled", "hipEventCreateWithFlags", "Attribute"],
    );
    work.run(&format!("{EXEC} -- ./broken fork")).succeeds(&[]);
    let ran = work.run("exec --target gfx1101 --layer hip -- ./broken other_target").succeeds(&[]);
    assert_has(&ran.stderr, &["no code for gfx1101"]);
}

#[test]
fn a_fault_fails_the_run_although_the_program_exits_with_zero() {
    let work = with_program("broken");
    for (kernel, status, headline) in [
        ("out_of_bounds", "hipErrorIllegalAddress", "goes out of bounds"),
        ("never_written", "hipErrorLaunchFailure", "never written"),
        ("lds_race", "hipErrorLaunchFailure", "LDS race"),
        ("missing_wait", "hipErrorLaunchFailure", "s_waitcnt"),
    ] {
        let ran = work.run(&format!("{EXEC} -- ./broken {kernel}")).fails(1, &[]);
        assert_eq!(ran.stdout.trim(), status, "{}", ran.stderr);
        assert_has(
            &ran.stderr,
            &[headline, &format!("kernel {kernel}"), "workgroup (0, 0, 0)", "lane"],
        );
    }
    for (kernel, allow) in [
        ("never_written", "uninitialized"),
        ("lds_race", "lds-race"),
        ("missing_wait", "missing-wait"),
    ] {
        // The program insists on a fault.
        let ran = work.run(&format!("{EXEC} --allow {allow} -- ./broken {kernel}")).fails(3, &[]);
        assert_has(&ran.stderr, &["fault != hipSuccess", "1 kernel launches ran"]);
    }

    let mut setup = stack().hip_setup(&gfx1100(), "hip", None).unwrap();
    setup.device.instruction_budget = 10_000;
    let mut invocation = Invocation::new(["./broken", "endless"]);
    invocation.current_dir = Some(work.path(""));
    invocation.capture = true;
    let outcome = Simulator::new(stack().engine(), setup).unwrap().exec(&invocation).unwrap();
    assert_eq!((outcome.exit_code(), outcome.activity.faults[0].kind), (1, FaultKind::Endless));
    assert!(String::from_utf8_lossy(&outcome.output).contains("hipErrorLaunchTimeOut"));
}

#[test]
fn the_exit_code_the_folder_and_chosen_variables_are_the_programs() {
    let work = Workspace::new();
    work.write("script", "echo $A $HIP_B $C > made; echo said; exit 7");
    let mut command = work.command(&format!("{EXEC} --env A=1=2 -- sh script"));
    let ran = Ran::of(command.env("HIP_B", "3").env("C", "4")).fails(7, &[]);
    assert_eq!(ran.stdout, "said\n");
    assert_eq!(work.read("made"), "1=2 3\n");
    let absent = work.run(&format!("{EXEC} -- absent")).fails(127, &[]);
    assert_has(&absent.stderr, &["absent: not found"]);
}

#[test]
fn flags_that_cannot_work_are_refused() {
    let work = Workspace::new();
    for (flags, code, reason) in [
        ("--target gfx1100 --env A", 2, "not NAME=VALUE"),
        ("--target gfx1100,gfx1101 --predict", 2, "takes one GPU, not 2"),
        ("--target gfx1100,gfx1101 --gpus 9", 2, "over the limit of 16"),
        ("--target gfx11-generic --layer hip", 2, "name one of its members"),
        ("--target gfx1100 --layer absent", 2, "absent"),
        ("--target gfx1100 --library absent", 2, "cannot list the folder absent"),
        ("--target gfx1100 --dry-run", 2, "--trace"),
        ("--target gfx1100 --trace t --device gpu", 2, "needs the simulator"),
        ("--target gfx1100 --layer hip --trace absent/t", 1, "absent/t"),
    ] {
        work.run(&format!("exec {flags} -- true")).fails(code, &[reason]);
    }
}
