//! A maintainer's own manifests, patches and recipes, in a folder of their own.

use crate::support::{Ran, Workspace};

const LLVM: &str = "own/manifests/components/llvm.toml";
const BACKPORTED: &str = r#"format = 1

[sources]
ours = "Our package has the backport"

[[provides]]
capabilities = ["dot10-insts", "denormal-fp-math-dynamic", "math-builtins"]
versions = "=16"
strength = "measured"
source = "ours"
"#;
const CHECK: &str = "check --target gfx1030 --with llvm=16 --with device-libs=5.7 --no-patches";

#[test]
fn an_overlay_overrules_a_fact_by_flag_or_by_variable() {
    let work = Workspace::without_toolchain();
    work.run(CHECK).fails(1, &["`dot10-insts`"]);
    for text in [BACKPORTED.to_owned(), format!("\u{feff}{}", BACKPORTED.replace('\n', "\r\n"))] {
        work.write(LLVM, text);
        work.run(&format!("{CHECK} --overlay own --json"))
            .succeeds(&["Our package has the backport"]);
    }
    Ran::of(work.command(CHECK).env("ROCSMITH_OVERLAY", "own")).succeeds(&["patches: none"]);
}

#[test]
fn a_new_release_is_unknown_until_the_overlay_says_what_it_works_with() {
    let work = Workspace::without_toolchain();
    let file = "own/manifests/components/device-libs.toml";
    let check = "check --target gfx1100 --overlay own --with device-libs=7.3";
    let head = "format = 1\nversions = [\"7.3.0\"]\n[sources]\nours = \"Our builder\"\n";
    let fact = |table: &str, keys: &str| {
        format!(
            "[[{table}]]\nversions = \"=7.3\"\n{keys}\nstrength = \"measured\"\nsource = \"ours\"\n"
        )
    };
    work.write(file, head);
    work.run(check).fails(1, &["it is unknown whether"]);
    let works = format!("{head}{}", fact("requires", "from = \"llvm\"\nworks-with = \"=22\""));
    work.write(file, &works);
    work.run(check).succeeds(&["7.3.0", "22.1"]);
    let older = "--with cmake=3.12";
    work.run(&format!("{check} {older}")).fails(1, &["3.13.4"]);
    work.write(file, works + &fact("requires", "from = \"cmake\"\nworks-with = \">=3.12\""));
    work.run(&format!("{check} {older}")).succeeds(&["patches: none"]);
}

#[test]
fn an_overlays_patch_is_chosen_and_a_patched_compiler_is_never_assumed() {
    let work = Workspace::without_toolchain();
    work.write(
        "own/patches/llvm/gfx941.patch",
        "Format: 1\nDescription: Bring gfx941 back\n We have one.\nOrigin: vendor\nStrength: inferred\nVersions: =16\n\
         Provides: gfx941\n---\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n",
    );
    let flags = "--target gfx941 --stack bookworm --overlay own --offline";
    work.run(&format!("check {flags}")).succeeds(&["patch llvm/gfx941"]);
    work.run(&format!("build {flags}"))
        .fails(1, &["needs a compiler with the patch llvm/", "--toolchain"]);
}

#[test]
fn a_problem_in_an_overlay_has_its_own_path_and_line() {
    let work = Workspace::without_toolchain();
    work.run(&format!("{CHECK} --overlay own")).fails(2, &["cannot use own as an overlay"]);
    work.write(LLVM, BACKPORTED.replace("dot10-insts", "dot10-inst"));
    work.run(&format!("{CHECK} --overlay own")).fails(2, &[&format!("{LLVM}:7"), "`dot10-insts`"]);
    work.run(&format!("{CHECK} --overlay own/manifests")).fails(2, &["has no `manifests`"]);
}

#[test]
fn an_overlays_recipe_is_built_and_published_only_if_its_smoke_test_passes() {
    let work = Workspace::new();
    work.write(
        "own/recipes/device-libs.toml",
        "format = 1\ndescription = \"One header\"\n[build]\nsystem = \"cmake\"\nproject = \"recipe\"\n\
         outputs = [\"include/ockl.h\"]\n[[smoke]]\nname = \"it is the header\"\n\
         run = \"cat prefix/include/ockl.h\"\nsays = \"fdot3\"\n",
    );
    work.write(
        "own/recipes/device-libs/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n\
         install(FILES ../source/ockl/inc/ockl.h DESTINATION include)\n",
    );
    let line = "build --target gfx1100 --component device-libs --overlay own";
    work.run(line)
        .fails(1, &["fails the smoke test \"it is the header\"", "did not print `fdot3`"]);
    assert!(!work.path("dist").exists());
    work.edit("own/recipes/device-libs.toml", "fdot3", "OCKL_H");
    work.run(line).succeeds(&["passed     it is the header"]);
    assert!(work.path("dist/device-libs/include/ockl.h").exists());
    work.edit("own/recipes/device-libs.toml", "[\"include/ockl.h", "[\"include/ocml.h");
    work.run(line).fails(1, &["installed no `include/ocml.h`"]);
}
