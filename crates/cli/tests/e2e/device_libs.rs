//! The kernels are linked with the device libraries that were just built, and with no others.

use rocsmith_diagnostic::Result;
use rocsmith_engine::Tree;

use crate::support::{ONE_KERNEL, llvm, plan, stack, stdout, tree};

fn build_with(bitcode: &Tree) -> Result<usize> {
    Ok(stack().compiler(bitcode)?.build(stack().engine(), &plan(ONE_KERNEL))?.files.len())
}

#[test]
fn the_bitcode_defines_what_the_kernels_call() {
    let bitcode = stack().device_libs().unwrap().outputs;
    let symbols = stdout(&llvm("llvm-nm --defined-only ockl.bc", bitcode.clone(), &[]).unwrap());
    for name in ["__ockl_get_local_id", "__ockl_get_group_id", "__ockl_sdot4"] {
        assert!(symbols.contains(&format!(" {name}\n")), "{name}");
    }
    assert_eq!(build_with(&bitcode), Ok(4));
}

#[test]
fn nothing_in_the_sysroot_stands_in_for_the_bitcode() {
    let error = build_with(&Tree::new()).unwrap_err().to_string();
    assert!(error.contains("cannot find ROCm device library"), "{error}");
}

#[test]
fn linking_fails_when_ockl_is_empty() {
    let source = tree(&[("ockl.ll", b"target triple = \"amdgcn-amd-amdhsa\"")]);
    let empty = llvm("llvm-as ockl.ll", source, &["ockl.bc"]).unwrap().outputs;
    let mut bitcode = stack().device_libs().unwrap().outputs;
    bitcode.remove("ockl.bc").unwrap();
    bitcode.merge("", &empty).unwrap();
    let error = build_with(&bitcode).unwrap_err().to_string();
    assert!(error.starts_with("link ") && error.contains("symbol: __ockl_get_"), "{error}");
}
