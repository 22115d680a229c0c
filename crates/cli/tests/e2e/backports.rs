//! Both ways out of LLVM 16's lack of `dot10-insts`, and sets that mix the stacks.

use rocsmith_catalog::{Recipe, Request};
use rocsmith_engine::Tree;
use serde_json::json;

use crate::support::{Workspace, context, data, gfx1100, stack_named};

/// With matrix instructions on gfx1100 and gfx90a, and dot products on gfx1030.
const TYPES: &str = "Cijk_Alik_Bjlk_HSS_BH";

#[test]
fn clang_16_builds_a_library_for_a_newer_rocblas_with_patched_device_libraries() {
    stack_named("bookworm", "gfx1100");
    let work = Workspace::new();
    let set = "--with llvm=1:16.0.6-15~deb12u1 --with device-libs=6.0";
    let line =
        format!("build --target gfx1030,gfx1100,gfx90a {set} --types {TYPES} --sample 2 --json");
    let built = work.run(&line).succeeds(&[]).json();
    for report in built["reports"].as_array().unwrap() {
        let patches =
            Vec::from_iter(report["patches"].as_array().unwrap().iter().map(|patch| &patch["id"]));
        assert_eq!(
            json!(patches),
            json!(
                ["clang-16-math", "fdot2-on-dot7", "no-dynamic-denormals"]
                    .map(|name| format!("device-libs/{name}"))
            )
        );
        let stack = &report["stack"];
        assert_eq!([&stack["name"], &stack["borrowed"]["llvm"]], ["forky", "bookworm"]);
        assert_eq!(stack["sources"], json!({ "device-libs": "6.0.0", "rocblas": "6.4.4" }));
        assert_eq!(report["verification"]["simulated"]["status"], "passed");
    }
}

/// The manifests are made to say that `need` takes no patch, so that the compiler has its say.
#[track_caller]
fn clang_16_refuses_without_the_patch_for(need: &str, said: &str) {
    stack_named("bookworm", "gfx1100");
    let work = Workspace::new();
    work.write(
        "own/manifests/components/device-libs.toml",
        format!(
            "format = 1\n[sources]\nnone = \"A wish\"\n[[no-longer-requires]]\nversions = \"=6.0\"\n\
             from = \"llvm\"\ncapabilities = [\"{need}\"]\nstrength = \"unverified\"\nsource = \"none\"\n"
        ),
    );
    work.run(&format!("build --target gfx1030 --stack bookworm --types {TYPES} --overlay own"))
        .fails(1, &["build device-libs", said]);
}

#[test]
fn without_their_patches_clang_16_refuses_the_device_libraries() {
    Workspace::without_toolchain()
        .run("build --target gfx1030 --stack bookworm --no-patches")
        .fails(1, &["`dot10-insts`", "device-libs/fdot2-on-dot7"]);
    clang_16_refuses_without_the_patch_for("denormal-fp-math-dynamic", "invalid value 'dynamic'");
    clang_16_refuses_without_the_patch_for("math-builtins", "use of undeclared identifier '__");
}

#[test]
#[ignore = "builds most of the device libraries once more"]
fn without_the_patch_for_fdot2_clang_16_refuses_them_too() {
    let said = "'__builtin_amdgcn_fdot2' needs target feature dot7-insts";
    clang_16_refuses_without_the_patch_for("dot10-insts", said);
}

#[test]
fn a_set_that_no_stack_has_is_refused_with_what_they_do_have() {
    let work = Workspace::without_toolchain();
    let set = "--target gfx1030 --with llvm=15 --offline";
    work.run(&format!("check {set}")).succeeds(&[]);
    work.run(&format!("build {set}"))
        .fails(1, &["it has llvm 15.0.6; the stacks have 21.1.8 in forky", "--toolchain"]);
    work.run("exec --target gfx1100 --stack bookworm --layer hip --offline -- true")
        .fails(1, &["cannot simulate bookworm's HIP 5.2.3"]);
    work.run("build --target gfx1100 --with llvm=14").fails(1, &["llvm 15 is the first"]);
}

#[test]
fn the_recipe_for_llvm_gets_the_split_and_its_tests_refuse_the_stock_clang() {
    let recipe = Recipe::load(&data().files, context().catalog(), "llvm").unwrap().unwrap();
    let mut request = Request::new(vec![gfx1100()]);
    request.stack = Some("bookworm".into());
    request.component = Some("llvm".into());
    stack_named("bookworm", "gfx1100");
    let stack = crate::support::Fixture::new(&request);
    let store = stack.engine().store();
    let source = stack.recipe_source(&recipe).unwrap();
    let builtins = source.read(store, "clang/include/clang/Basic/BuiltinsAMDGPU.def").unwrap();
    assert!(
        String::from_utf8(builtins)
            .unwrap()
            .contains(r#"fdot2, "fV2hV2hfIb", "nc", "dot10-insts""#)
    );

    let mut recipe = recipe;
    let mut stock = Tree::new();
    recipe.layer = "toolchain".into();
    stock.insert("bin/clang", rocsmith_engine::Entry::Symlink("/usr/bin/clang-16".into())).unwrap();
    let passes = recipe.smoke.iter().map(|test| stack.smoke_test(&recipe, test, &stock).is_ok());
    assert_eq!(Vec::from_iter(passes), [true, false, true, true, false, false]);
}

#[test]
#[ignore = "compiles LLVM's AMDGPU target"]
fn the_split_clang_takes_what_the_stock_one_refuses() {
    let work = Workspace::without_toolchain();
    work.run("build --component llvm --target gfx906")
        .succeeds(&["passed     the new clang takes it"]);
    work.run("check --target gfx906 --toolchain dist/llvm --stack bookworm")
        .succeeds(&["gains: dot10-insts", "patches that can go:\n  device-libs/fdot2-on-dot7"]);
}

#[test]
#[ignore = "builds the device libraries with two more compilers"]
fn clang_18_and_19_build_a_library_with_device_libraries_6() {
    for llvm in [18, 19] {
        Workspace::without_toolchain()
            .build(TYPES, &format!("--with llvm={llvm} --sample 2"))
            .succeeds(&["device-libs/gws-feature", "simulated  passed"]);
    }
}
