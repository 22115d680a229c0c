//! Samples of upstream's suites, on Debian's builds and on broken ones.

use std::fs;

use rocsmith_catalog::Host;
use serde_json::Value;

use super::install::pack;
use crate::support::{Workspace, stack};

/// The report of a run in which nothing failed, and over half of the sample passed.
#[track_caller]
fn passes(flags: &str, sample: u64) -> Value {
    let ran = Workspace::new().run(&format!("test {flags} --sample {sample} --json"));
    let report = ran.succeeds(&[]).json()["report"].clone();
    let passed = report["passed"].as_object().unwrap().values().filter_map(Value::as_u64);
    assert!(passed.sum::<u64>() > sample / 2, "{report:#}");
    assert!(report["instructions"].as_u64() > Some(0));
    report
}

/// Debian's rocFFT with a wrong root of unity in the source that it compiles its kernels from.
pub(crate) fn broken_rocfft() -> Vec<u8> {
    let root = stack().engine().sysroot_folder(&stack().sysroot("rocfft-tests").unwrap()).unwrap();
    let multiarch = Host::current().unwrap().multiarch();
    let mut library = fs::read(root.join(format!("usr/lib/{multiarch}/librocfft.so.0"))).unwrap();
    let right = b"(0.70710678";
    let place = library.windows(right.len()).position(|bytes| bytes == right).unwrap();
    library[place + 3] = b'6';
    library
}

#[test]
fn rocffts_tests_pass_on_debians_build_and_fail_on_a_broken_prefix_or_package() {
    let flags = "--component rocfft --target gfx90a --filter pow2_1D/*complex_forward_len_32_*";
    passes(flags, 1);

    let work = Workspace::new();
    let multiarch = Host::current().unwrap().multiarch();
    work.write("prefix/lib/librocfft.so.0", broken_rocfft());
    work.write(&format!("librocfft0/usr/lib/{multiarch}/librocfft.so.0"), broken_rocfft());
    pack(&work, "librocfft0", "Version: 9\nArchitecture: all");
    for (broken, tested) in
        [("--prefix prefix", "prefix"), ("--install librocfft0.deb", "packages")]
    {
        let ran = work.run(&format!("test {flags} --sample 1 --json {broken}"));
        assert_eq!(ran.fails(1, &["rocfft-test failed 1 of its cases"]).json()["tested"], tested);
    }
}

#[test]
fn rocblass_levels_1_and_2_pass() {
    let report =
        passes("--component rocblas --target gfx1030 --filter axpy --filter dot --filter gemv", 30);
    assert!(report["passed"].as_object().unwrap().keys().eq(["axpy", "dot", "gemv"]));
}

/// Run it with `cargo test --release --test e2e -- --ignored suites::`.
#[test]
#[ignore = "it downloads 2 GB, and unpacks 8"]
fn a_sample_of_each_large_suite_passes() {
    for component in ["ggml", "hipblaslt", "rocprim", "rocsolver", "rocsparse"] {
        passes(&format!("--component {component} --target gfx1100"), 50);
    }
    let known = "--component rocsolver --target gfx1100 --filter checkin_lapack/POTRF.__double/10";
    Workspace::new()
        .run(&format!("test {known}"))
        .succeeds(&["potf2_kernel_small", "1 with a known bug"]);
}
