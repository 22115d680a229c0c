//! `doctor` and `--target native`, on made-up systems. None of this has met a GPU.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::Value;

use super::{FOLDER, made_with_hip, prefix, remove, says, shard, verify, with_host_library};
use crate::support::{ONE_KERNEL, Ran, Workspace};

/// Node 0 is the CPU, and each of `versions` a GPU.
pub(super) fn with_gpus(work: &Workspace, versions: &[u32]) {
    work.write("dev/kfd", "");
    for (node, version) in [0].iter().chain(versions).enumerate() {
        let minor = if node == 0 { 0 } else { 127 + node };
        let properties =
            format!("simd_count 80\ngfx_target_version {version}\ndrm_render_minor {minor}\n");
        work.write(&format!("sys/class/kfd/kfd/topology/nodes/{node}/properties"), properties);
        work.write(&format!("dev/dri/renderD{minor}"), "");
    }
}

/// A user with no privileges, who owns the files, asks.
pub(super) fn doctor(work: &Workspace, settings: &[(&str, &str)]) -> Value {
    let mut command = Command::new("unshare");
    command.args(["--map-user=1000", "--map-group=1000", env!("CARGO_BIN_EXE_rocsmith")]);
    command.args(["doctor", "--json", "--types", ONE_KERNEL, "--root"]).arg(work.path(""));
    let ran = Ran::of(
        command
            .env_clear()
            .env("ROCSMITH_SNAPSHOT", "none")
            .env("PATH", std::env::var("PATH").unwrap())
            .envs(settings.iter().copied()),
    );
    let answer = ran.json();
    let has_fault =
        answer["problems"].as_array().unwrap().iter().any(|problem| problem["fault"] == true);
    assert_eq!(ran.code, Some(has_fault.into()), "{answer}");
    answer
}

pub(super) fn ids(answer: &Value) -> Vec<&str> {
    answer["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| problem["id"].as_str().unwrap())
        .collect()
}

#[test]
fn each_gpu_is_served_or_gets_the_command_that_mends_it() {
    let work = prefix("gfx1030,gfx1100,gfx1101,gfx1102", "");
    with_gpus(&work, &[110000]);
    work.write("usr/lib/clang/19/amdgcn/bitcode/ocml.bc", "");
    let line = format!("doctor --root . --types {ONE_KERNEL}");
    work.run(&line)
        .succeeds(&["GPU at node 1: gfx1100: served by", "usr/lib/clang/19/amdgcn/bitcode"]);

    with_gpus(&work, &[110000, 110003, 100301]);
    let answer = doctor(&work, &[]);
    assert_eq!(ids(&answer), ["not-served", "not-served", "override-possible"]);
    assert_eq!([0, 1, 2].map(|at| answer["gpus"][at]["served"] == true), [true, false, false]);
    says(
        &answer["problems"][0],
        &["TensileLibrary_lazy_gfx1103.dat", "rocsmith build --target gfx1103 && export"],
    );
    says(&answer["problems"][2], &["export HSA_OVERRIDE_GFX_VERSION_3=10.3.0", "unofficial"]);

    with_gpus(&work, &[110000, 110000, 990000]);
    remove(&work, &(shard("gfx1100") + ".co"));
    with_host_library(&work, "gfx1030");
    assert_eq!(ids(&doctor(&work, &[])), ["missing-file", "host-library-mismatch", "unknown-gpu"]);
}

#[test]
fn an_override_is_followed_within_an_instruction_set_and_refused_across() {
    const VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";
    let work = prefix("gfx1030,gfx1100", "");
    for (gpu, value, expected, served) in [
        (100301, "10.3.0", &["unofficial-override"][..], true),
        (100300, "10.3.0", &[], true),
        (110003, "11.0.0", &["unofficial-override"], true),
        (110000, "10.3.0", &["bad-override"], false),
        (100100, "10.3.0", &["bad-override", "not-served"], false),
        (100300, "gfx1030", &["bad-override"], false),
        (100300, "10.3.2", &["unofficial-override", "not-served"], false),
    ] {
        with_gpus(&work, &[gpu]);
        let answer = doctor(&work, &[(VARIABLE, value)]);
        assert_eq!(
            (&*ids(&answer), &answer["gpus"][0]["served"]),
            (expected, &served.into()),
            "{gpu} {value}"
        );
    }
    with_gpus(&work, &[110000, 100306]);
    assert_eq!(
        ids(&doctor(&work, &[("HSA_OVERRIDE_GFX_VERSION_2", "10.3.0")])),
        ["unofficial-override"]
    );
}

#[test]
fn doctor_and_verify_say_where_a_librocblas_sends_gemm_to_hipblaslt() {
    const VARIABLE: &str = "ROCBLAS_USE_HIPBLASLT";
    let work = prefix("gfx1100,gfx1201", "");
    let uses_hipblaslt = |target: &str| {
        let answer = verify(&work, &format!("usr --target {target} --json")).succeeds(&[]).json();
        answer["libraries"][0]["gpus"][0]["uses_hipblaslt"].as_bool().unwrap()
    };
    with_gpus(&work, &[120001]);
    // Only a build with hipBLASLt has the variable's name in it.
    let made = made_with_hip(&format!(
        "echo 'extern const char variable[] = \"{VARIABLE}\";' >variable.h
        both='--offload-arch=gfx1100 --offload-arch=gfx1201'
        $HIP -DN=1 $both -shared -o out/plain
        $HIP -DN=1 -include variable.h $both -shared -o out/lib"
    ));
    work.write("usr/lib64/librocblas.so.4.4", &made["plain"]);
    assert!(!uses_hipblaslt("gfx1201"));
    assert_eq!(ids(&doctor(&work, &[])), [""; 0]);

    work.write("usr/lib64/librocblas.so.4.4", &made["lib"]);
    assert_eq!(["gfx1100", "gfx1201"].map(uses_hipblaslt), [false, true]);
    verify(&work, "usr").succeeds(&["sends GEMM to hipBLASLt", "ROCBLAS_USE_HIPBLASLT=0"]);
    assert_eq!(ids(&doctor(&work, &[])), ["uses-hipblaslt"]);
    assert_eq!(ids(&doctor(&work, &[(VARIABLE, "0")])), [""; 0]);
}

#[test]
fn devices_must_be_there_and_open_to_the_user() {
    let work = prefix("gfx1100", "");
    assert_eq!(ids(&doctor(&work, &[])), ["no-gpu"]);
    work.write("sys/bus/pci/devices/0000:03:00.0/vendor", "0x1002\n");
    work.write("sys/bus/pci/devices/0000:03:00.0/class", "0x030000\n");
    says(&doctor(&work, &[])["problems"], &["no-driver", "0000:03:00.0", "modprobe amdgpu"]);

    with_gpus(&work, &[110000]);
    work.write("etc/group", "root:x:0:\nvideo:x:1000:\n");
    let node = work.path("dev/dri/renderD128");
    for (mode, command) in [(0o060, "usermod -aG video"), (0o400, "chmod g+rw /dev/dri/renderD128")]
    {
        fs::set_permissions(&node, Permissions::from_mode(mode)).unwrap();
        says(&doctor(&work, &[])["problems"], &["no-permission", command]);
    }
    fs::remove_file(work.path("dev/kfd")).unwrap();
    says(&doctor(&work, &[])["problems"][0], &["no-device", "--device /dev/kfd"]);
}

#[test]
fn rocm_is_found_through_its_variables_and_through_links_that_stay_in_the_root() {
    let work = prefix("gfx1100", "");
    with_gpus(&work, &[110000]);
    fs::create_dir(work.path("opt")).unwrap();
    fs::rename(work.path("usr"), work.path("elsewhere")).unwrap();
    work.write("etc/os-release", "ID=rhel\nID_LIKE=\"fedora\"\n");
    says(&doctor(&work, &[])["problems"], &["no-rocblas", "dnf install rocblas"]);
    assert_eq!(ids(&doctor(&work, &[("ROCM_PATH", "/elsewhere/")])), [""; 0]);
    let own = format!("/{}", FOLDER.replace("usr", "elsewhere"));
    assert_eq!(doctor(&work, &[("ROCBLAS_TENSILE_LIBPATH", &own)])["gpus"][0]["served"], true);

    symlink("/etc/rocm", work.path("opt/rocm")).unwrap();
    symlink("../elsewhere", work.path("etc/rocm")).unwrap();
    assert_eq!(ids(&doctor(&work, &[("ROCM_PATH", "")])), [""; 0]);
    assert_eq!(ids(&doctor(&work, &[("ROCM_PATH", "/opt/gone")])), ["bad-rocm-path"]);
    assert_eq!(ids(&doctor(&work, &[("ROCBLAS_TENSILE_LIBPATH", "/etc")])), ["bad-library-path"]);
    work.run("doctor --root gone").fails(2, &["no folder"]);
}

#[test]
fn native_stands_for_the_gpus_that_doctor_sees() {
    let work = Workspace::without_toolchain();
    work.run("check --target native --root .").fails(1, &["`native` names no GPU"]);
    with_gpus(&work, &[110000, 90010, 110000]);
    work.run("check --target gfx906;Native --root .").succeeds(&["for gfx906, gfx1100, gfx90a\n"]);
}
