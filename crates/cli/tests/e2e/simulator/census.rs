//! `inspect --unmodelled`.

use serde_json::json;

use super::assembled;
use crate::support::{Ran, Workspace, stack_named};

const BODY: &str = "v_add_f32 v2, v0, v0
    image_load v[2:5], v0, s[8:15] dmask:0xf dim:SQ_RSRC_IMG_1D
    image_load v[6:9], v1, s[8:15] dmask:0xf dim:SQ_RSRC_IMG_1D
    ds_swizzle_b32 v2, v0 offset:0x401f; ds_swizzle_b32 v2, v0 offset:0xe005";

#[test]
fn it_lists_what_would_fault_with_an_example_and_a_count() {
    let work = Workspace::new();
    work.write("folder/bad.co", assembled("gfx1100", 32, 16, BODY));
    work.write("folder/below/good.co", assembled("gfx90a", 64, 16, "v_add_f32 v2, v0, v0"));
    work.write("folder/README", "no code");
    work.run("inspect --unmodelled folder").succeeds(&[
        "gfx1100: 3 of 9 instructions are not modelled",
        "2  the instruction `image_load` is not modelled, as in `image_load v[2:5], v0",
        "1  `ds_swizzle_b32` is not modelled with `offset:swizzle(FFT,5)`",
        "gfx90a: all 5 instructions are modelled",
    ]);
    let json = work.run("inspect --unmodelled folder --target gfx90a --json").succeeds(&[]).json();
    let clean = json!({ "processor_is_modelled": true, "instructions": 5, "unmodelled": [] });
    assert_eq!(json["targets"], json!({ "gfx90a": clean }));
    work.run("inspect --unmodelled missing").fails(2, &["cannot inspect missing"]);
    work.run("inspect --unmodelled folder/bad.co --target gfx90a")
        .fails(1, &["has no machine code for those GPUs"]);
}

#[test]
#[ignore = "unpacks 15 GB of Debian's libraries and tests"]
fn debians_libraries_use_nothing_that_is_not_modelled() {
    let work = Workspace::new();
    for (name, layer) in [
        ("forky", "ggml-tests"),
        ("forky", "rocprim-tests"),
        ("forky", "rocsparse-tests"),
        ("forky", "rocfft-tests"),
        ("experimental", "hipblaslt-tests"),
    ] {
        let stack = stack_named(name, "gfx1100");
        let root = stack.engine().sysroot_folder(&stack.sysroot(layer).unwrap()).unwrap();
        let targets = "gfx906,gfx90a,gfx942,gfx1030,gfx1100,gfx1201";
        let line = format!("inspect --unmodelled --json --stack {name} --target {targets}");
        let json = Ran::of(work.command(&line).arg(root.join("usr"))).succeeds(&[]).json();
        for (target, gaps) in json["targets"].as_object().unwrap() {
            assert_eq!(gaps["unmodelled"], json!([]), "{layer} on {target}");
        }
    }
}
