//! `probe`, on real compilers and on real source trees.

use serde_json::json;

use crate::support::{Workspace, assert_has, context, stack_named};

#[test]
fn the_recorded_results_cover_every_compiler_and_agree_with_the_manifests() {
    let catalog = context().catalog();
    let probes = context().catalog().probes();
    let names = Vec::from_iter(probes.results.iter().map(|compiler| &compiler.name));
    assert_eq!(names, Vec::from_iter(probes.compilers.iter().map(|compiler| &compiler.name)));
    let comparison = catalog.compare(&probes.results);
    assert_eq!(comparison.disagreements, [""; 0]);
    // These link some newer bitcode, without promising to.
    let is_known = |gap: &String| {
        ["(13.0.1) links the bitcode", "(22.1.8) links the bitcode of clang-23"]
            .iter()
            .any(|known| gap.contains(known))
    };
    assert!(comparison.gaps.iter().all(is_known), "{comparison:?}");
}

#[test]
fn each_stacks_compiler_does_what_the_manifests_say() {
    for stack in ["forky", "trixie", "experimental", "bookworm"] {
        stack_named(stack, "gfx1100");
        Workspace::new()
            .run(&format!("probe --stack {stack}"))
            .succeeds(&["0 disagree, 0 are not in them"]);
    }
}

#[test]
fn a_wrong_claim_an_old_result_or_a_broken_test_fails_the_probe() {
    let work = Workspace::new().with_data();
    let line = "probe --stack forky --data data";
    work.write(
        "own/manifests/components/llvm.toml",
        "format = 1\n[sources]\nnone = \"A wish\"\n[[provides]]\ncapabilities = [\"gfx940\"]\n\
         versions = \"=21\"\nstrength = \"unverified\"\nsource = \"none\"\n",
    );
    work.run(&format!("{line} --overlay own"))
        .fails(1, &["clang-21 (21.1.8) lacks `gfx940`", "correct the manifests"]);
    work.edit("data/manifests/targets.toml", "elf-machine = 0x41", "elf-machine = 0x7f");
    work.write(
        "data/manifests/probes/results.toml",
        "format = 1\n[[compilers]]\nname = \"clang-21\"\ncomponent = \"llvm\"\nversion = \"21.1.8\"\nlacks = [\"gfx900\"]\n",
    );
    work.edit("data/manifests/probes/tests.toml", "return x * x;", "return y;");
    work.run(line).fails(
        1,
        &[
            "gives gfx1100 the ELF machine 0x41",
            "the other answer for clang-21 and `gfx900`",
            "denormal-fp-math-dynamic: t.cl:1",
        ],
    );
}

#[test]
#[ignore = "downloads eleven compilers"]
fn every_compiler_does_what_the_manifests_say() {
    Workspace::without_toolchain().run("probe").succeeds(&["0 disagree, 0 are not in them"]);
}

#[test]
fn the_draft_of_a_known_release_agrees_with_its_manifest() {
    let work = Workspace::new();
    work.unpack("forky", "device-libs", &["amd/device-libs"], "llvm-project-rocm-7.0.2");
    let line = "probe --source llvm-project-rocm-7.0.2 --stack experimental --json";
    let found = work.run(line).succeeds(&[]).json();
    let mended = found["unmet_needs"].as_array().unwrap().iter().map(|need| &need["mended_by"]);
    let patches = ["cmake-4-policy", "media-features", "no-unify-metadata"];
    assert_eq!(
        json!(Vec::from_iter(mended)),
        json!(patches.map(|patch| format!("device-libs/{patch}")))
    );
    for target in ["gfx1100", "gfx1250"] {
        let check = format!("check --target {target} --stack experimental");
        assert_eq!(work.run(&format!("{check} --overlay dist/draft")).code, work.run(&check).code);
    }
}

#[test]
fn a_new_device_libs_gets_a_manifest_its_unmet_needs_and_its_stale_patches() {
    let work = Workspace::new();
    work.unpack("forky", "device-libs", &["amd/device-libs"], "new");
    let file = |name| format!("new/amd/device-libs/{name}");
    work.edit(
        &file("cmake/OCL.cmake"),
        "cmake_policy(SET CMP0053 OLD)",
        "# cmake_policy(SET CMP0053 OLD)",
    );
    work.edit(&file("ockl/src/dots.cl"), "dot8-insts", "dot99-insts");
    work.write(&file("oclc/src/isa_version_1250.cl"), "");
    work.write(&file("oclc/src/isa_version_1300.cl"), "");

    work.run("probe --source new").fails(2, &["has no ROCm release in it", "--release"]);
    let line = "probe --source new --release rocm-7.3.0 --out own";
    let text =
        work.run(line).fails(1, &["needs that no patch mends: 1", "stale patches: 1"]).stdout;
    assert_has(
        &text,
        &[
            "llvm 21.1.8 is not known to have `dot99-insts`",
            "stale                 device-libs/cmake-4-policy.patch\n      cmake/OCL.cmake: hunk 1",
            "device-libs/media-features still applies",
            "it has gfx1300, which",
        ],
    );
    let check =
        "check --target gfx1250 --overlay own --with device-libs=7.3 --with llvm=21 --with cmake=4";
    let said = work.run(check).fails(1, &["it is unknown", "`dot99-insts`"]).stderr;
    assert!(!said.contains("CMP0053") && !said.contains("support for gfx1250"), "{said}");

    work.edit("own/manifests/components/device-libs.toml", "# Drafted", "# Edited");
    work.run(line).fails(2, &["the draft would replace own/manifests/components/device-libs.toml"]);
    work.run("probe --source own").fails(2, &["neither device-libs nor rocBLAS"]);
    work.run("probe --source new --release 7.3 --stack gcc-12 --out gcc")
        .fails(1, &["the stack does not supply cmake"]);
    work.write("hollow/oclc/src/README", "");
    work.run("probe --source hollow --release 7.3").fails(2, &["cannot tell what", "OpenCL"]);
}

#[test]
fn a_rocblas_tree_gives_its_targets_and_its_tensile() {
    let work = Workspace::new();
    let logic = "library/src/blas3/Tensile/Logic/asm_full";
    work.unpack(
        "forky",
        "rocblas",
        &[
            "CMakeLists.txt",
            "cmake",
            "library/src/CMakeLists.txt",
            "library/src/handle.cpp",
            &format!("{logic}/r9nano"),
        ],
        "rocBLAS-rocm-7.3.0",
    );
    work.write(
        &format!("rocBLAS-rocm-7.3.0/{logic}/navi48/a.yaml"),
        "- {MinimumRequiredVersion: 4.33.0}\n- navi48\n- gfx1201\n",
    );
    let line = "probe --source rocBLAS-rocm-7.3.0 --out own";
    work.run(line).succeeds(&[
        "gfx803",
        "lazy-loading",
        "forky: none",
        "the logic folder navi48, for gfx1201",
    ]);
    let text =
        work.run(&format!("{line} --stack trixie")).fails(1, &["not ready for trixie"]).stdout;
    assert!(text.contains("llvm 17.0.6 lacks `gfx1200`"), "{text}");
    let check = "check --target gfx1100 --overlay own --component rocblas --with rocblas=7.3";
    work.run(&format!("{check} --with tensile=4.45")).fails(1, &["needs tensile 4.43.0"]);
}
