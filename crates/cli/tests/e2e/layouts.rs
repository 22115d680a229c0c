//! The options that say how a library is stored.

use serde_json::json;

use crate::rocblas_bench::{ZGEMM, assert_no_error};
use crate::support::{LIBRARY, ONE_KERNEL, SHARD, Workspace, differences, stack, stack_named};

fn exec(stack: &str) -> String {
    format!(
        "exec --stack {stack} --target gfx1100 --layer rocblas --library dist/gfx1100 -- {ZGEMM}"
    )
}

#[test]
fn each_stack_loads_the_layouts_that_its_manifest_lists() {
    for (stack, flags, lazy, compression) in [
        ("forky", "--loading single-file", false, None),
        ("forky", "--compress", true, Some(2)),
        ("experimental", "--loading single-file --compress", false, Some(3)),
        ("trixie", "--loading lazy", true, None),
    ] {
        stack_named(stack, "gfx1100");
        let work = Workspace::new();
        let built =
            work.build(ONE_KERNEL, &format!("--stack {stack} {flags} --json")).succeeds(&[]).json();
        let library = &built["reports"][0]["library"];
        assert_eq!(
            library["layout"],
            json!({ "format": "msgpack", "lazy": lazy, "compression": compression })
        );
        assert_eq!(library["loadable"], true);
        assert_eq!(built["reports"][0]["verification"]["simulated"]["kernels_run"], 1);
        let verify = format!("verify dist/gfx1100 --stack {stack} --types {ONE_KERNEL} --run sim");
        work.run(&verify).succeeds(&["gfx1100: sound", "1 of 1 kernels"]);
        assert_no_error(&work.run(&exec(stack)).succeeds(&[]).stdout);

        work.build(ONE_KERNEL, &format!("--stack {stack} {flags} -j 1 --out again")).succeeds(&[]);
        let [first, second] =
            ["dist", "again"].map(|out| work.files(&format!("{out}/gfx1100/lib")));
        assert_eq!(differences(&first, &second), [""; 0]);
    }
}

#[test]
fn yaml_is_for_a_rocblas_that_is_built_to_read_it() {
    let work = Workspace::new();
    let why = ["the stack forky cannot load", "not built to read yaml", "--any-layout"];
    work.build(ONE_KERNEL, "--library-format yaml").fails(1, &why);
    work.build(ONE_KERNEL, "--library-format yaml --any-layout").succeeds(&[
        "YAML, lazy",
        "the stack's rocBLAS cannot load it",
        "1 of 1 kernels",
    ]);
    let verify = format!("verify dist/gfx1100 --types {ONE_KERNEL}");
    work.run(&verify).fails(1, &why);
    work.run(&format!("{verify} --any-layout --run sim")).succeeds(&["1 of 1 kernels"]);
    for stack in ["forky", "trixie", "experimental"] {
        let ran = work.run(&exec(stack));
        assert!(ran.code != Some(0) && ran.stderr.contains("TensileLibrary.dat"), "{}", ran.stderr);
    }

    // The result for the file as it was must not be taken from the cache.
    let instructions = || {
        let answer = work.run(&format!("{verify} --any-layout --run sim --json")).json();
        answer["targets"][0]["verification"]["simulated"]["instructions"].as_u64().unwrap()
    };
    let before = instructions();
    work.edit(&format!("{LIBRARY}/{SHARD}.yaml"), "depthU: 8", "depthU: 16");
    assert!(instructions() > before);
}

#[test]
fn a_layout_that_cannot_be_had_is_refused_before_anything_is_built() {
    let work = Workspace::without_toolchain();
    work.build(ONE_KERNEL, "--stack trixie --compress --offline")
        .fails(1, &["its HIP runtime does not read compressed bundles"]);
    work.build(ONE_KERNEL, "--kernels distro --compress --offline").fails(2, &["byte for byte"]);
}

#[test]
fn compressed_code_is_checked_as_it_is_shipped() {
    let work = Workspace::new();
    work.run(&format!("build --target gfx1100,gfx1030 --types {ONE_KERNEL} --compress --run none"))
        .succeeds(&[]);
    let name = format!("{SHARD}.co");
    let verify = format!("verify dist/gfx1100 --types {ONE_KERNEL}");
    let ours = work.files(LIBRARY).remove(&name).unwrap();
    let others = work.files(&LIBRARY.replace("gfx1100", "gfx1030"));
    for (bytes, why) in [
        (&ours[..ours.len() - 9], "does not decompress"),
        (&others[&name.replace("gfx1100", "gfx1030")], "no entry for gfx1100"),
    ] {
        work.write(&format!("{LIBRARY}/{name}"), bytes);
        work.run(&verify).fails(1, &[why, "[unreadable-code-object]"]);
    }

    // Clang's own tool is the judge of the bundle's form.
    work.write("bundle.co", ours);
    let unbundle =
        "--unbundle --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx1100 --input=bundle.co";
    let bundler = format!("{}/clang-offload-bundler", stack().llvm_bin());
    work.run(&format!(
        "exec --target gfx1100 --layer hip -- {bundler} {unbundle} --output=plain.co"
    ))
    .succeeds(&[]);
    work.build(ONE_KERNEL, "--run none --out plain").succeeds(&[]);
    let plain = work.files(&LIBRARY.replace("dist", "plain"));
    assert!(std::fs::read(work.path("plain.co")).unwrap() == plain[&name]);
}
