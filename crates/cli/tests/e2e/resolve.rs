//! `check`, `targets`, and what `build` refuses before it does any work.

use serde_json::json;

use crate::support::{Ran, Workspace};

const POLICY: &str = "device-libs 7.0.2 needs the CMake policy `CMP0053` to accept `OLD`";

/// With an empty cache and no network, so that any work would end in another error.
fn run(line: &str) -> Ran {
    let work = Workspace::without_toolchain();
    let ran = Ran::of(work.command(line).arg("--offline").env("ROCSMITH_CACHE", "cache"));
    assert!(!work.path("dist").exists());
    ran
}

#[test]
fn check_selects_the_patch_that_cmake_4_needs() {
    run("check --target gfx1100").succeeds(&["compatible", "device-libs/cmake-4-policy", POLICY]);
    let answer = run("check --target GFX1100 --json").succeeds(&[]).json();
    assert_eq!(answer["schema"], 1);
    assert_eq!(answer["versions"]["llvm"], "21.1.8");
    assert_eq!(answer["patches"][0]["id"], "device-libs/cmake-4-policy");
    let older = run("check --target gfx1100 --with cmake=3 --json").succeeds(&[]).json();
    assert_eq!(older["patches"], json!([]));
}

#[test]
fn without_patches_the_build_is_refused_before_anything_is_fetched() {
    for verb in ["check", "build"] {
        let line = format!("{verb} --target gfx1100 --no-patches --json");
        let ran = run(&line).fails(1, &[POLICY, "drop `--no-patches`"]);
        assert_eq!(ran.json()["error"]["headline"], "no compatible set for gfx1100");
    }
    run("build --target gfx1100").fails(1, &["cannot work offline", "run `fetch`"]);
}

#[test]
fn check_asks_for_a_feature() {
    let line = "check --target gfx906 --need 16-workers-a-gang,many-gangs-a-cu --with";
    run(&format!("{line} gcc=12")).succeeds(&["compatible: gcc for gfx906"]);
    run(&format!("{line} gcc=11")).fails(1, &["gcc 12 is the first", "--with gcc=12"]);
    run("check --target gfx906 --need warp-drive").fails(2, &["unknown feature `warp-drive`"]);
}

#[test]
fn check_tells_what_is_compatible_from_what_can_be_built() {
    let check = |flags: &str| run(&format!("check --target gfx1100 {flags}")).succeeds(&[]);
    assert_eq!(check("--json").json()["build"]["possible"], true);
    let newer = check("--component rocblas --with rocblas=7.2.4 --json").json();
    assert_eq!(newer["build"]["possible"], false);
    assert_eq!(newer["build"]["other_versions"]["rocblas"], "6.4.4");
    check("--with rocm=10.1,llvm=23").succeeds(&[
        "rocsmith cannot build this set",
        "`rocsmith build --target gfx1100` builds the nearest, from device-libs 7.0.2",
        "patch comgr/gentoo-10.1-llvm-23",
    ]);
    assert_eq!(check("--component gcc --json").json()["build"]["possible"], true);
    run("check --target gfx1103 --component hipblaslt")
        .fails(1, &["--component hipblaslt` builds rocsmith's kernels"]);
    let can_build =
        |gpu: &str| run(&format!("targets {gpu} --json")).json()["targets"][0]["can_build"].clone();
    assert_eq!(["gfx940", "gfx1154"].map(can_build), [true, false]);
}

#[test]
fn check_shows_an_upgrade() {
    let upgrade = run("check --from trixie --to forky --json").succeeds(&[]).json();
    assert_eq!(upgrade["lost_gpus"], json!(["gfx940", "gfx941"]));
    assert_eq!(upgrade["new_patches"], json!(["device-libs/cmake-4-policy"]));
    run("check --target gfx1100 --to rocm=7.2,llvm=21").fails(1, &["does not work with llvm 21"]);
    run("check --from trixie --to forky --with llvm=20").fails(2, &["--with"]);
    run("check --from forky").fails(2, &["--to"]);
}

#[test]
fn targets_finds_a_product() {
    let ran = run("targets RX 6700 XT").succeeds(&["gfx1031"]);
    let (targets, devices) = ran.stdout.split_once("\n\n").unwrap();
    assert_eq!((targets.lines().count(), devices.lines().count()), (2, 4));
    assert!(devices.contains("Radeon RX 6700 XT (default)  40    2581 "), "{devices}");
    run("targets gfx1103").succeeds(&["120?", "no source confirms"]);
    let listed = run("targets gfx942 --json").succeeds(&[]).json();
    assert_eq!(listed["targets"][0]["devices"][0]["dies"], 8);
    run("targets voodoo").fails(2, &["unknown target `voodoo`"]);
}

#[test]
fn targets_check_and_build_agree_on_what_can_be_built() {
    let all = run("targets --json").succeeds(&[]).json();
    let buildable =
        all["targets"].as_array().unwrap().iter().filter(|target| target["can_build"] == true);
    let names: Vec<_> = buildable.map(|target| target["name"].as_str().unwrap()).collect();
    assert_eq!((names.len(), names[0], names[39]), (40, "gfx803", "gfx12-generic"));

    let both = "--target gfx1100,gfx1250";
    run(&format!("build {both}"))
        .fails(1, &["device-libs 7.0 does not have it", "--target gfx1100`"]);

    // With device libraries that have it, the simulator is what is missing.
    let work = Workspace::without_toolchain().with_data();
    let manifest = "data/manifests/components/device-libs.toml";
    work.edit(manifest, "\"gfx1251\"]\nabsent", "\"gfx1251\"]\nversions");
    let run = |verb| work.run(&format!("{verb} {both} --data data --offline"));
    run("check").succeeds(&["rocsmith cannot build this set", "a GEMM library for gfx1250"]);
    // The simulator has gfx1154 too, which no stack can compile for.
    let simulated = names.join(", ").replace("gfx1153", "gfx1153, gfx1154");
    run("build").fails(1, &["a GEMM library for gfx1250", &simulated]);
}

#[test]
fn a_request_that_cannot_be_understood_exits_2() {
    for (flags, parts) in [
        ("", ["no GPU is named", "--target gfx1100"]),
        ("--target gfx110", ["unknown target `gfx110`", "did you mean `gfx1100`"]),
        ("--target gfx1100:xnack-", ["not a possible target", "gfx1100 has no xnack"]),
        ("--target gfx1100 --types f8", ["`f8` names no problem type", "bf16"]),
        ("--target gfx1100 --stack woody", ["unknown stack `woody`", "forky"]),
        ("--target gfx1100 --sandbox chroot", ["no sandbox `chroot`", "proot"]),
        ("--target gfx1100 --data nowhere", ["nowhere has no `manifests`", "--data"]),
        ("--target gfx1100 --logic nowhere", ["nowhere", "No such file"]),
    ] {
        run(&format!("build {flags}")).fails(2, &parts);
    }
}
