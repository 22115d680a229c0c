//! Custom kernels. The logic file and the HIP source are the manual's.

use super::{DGEMM, launched};
use crate::support::Workspace;

const MANUAL: &str = include_str!("../../../../../docs/tuning.md");
const LOGIC: &str = "logic/mine.yaml";
const HIP: &str = "logic/plain_dgemm.hip";

fn example(language: &str) -> &'static str {
    let start = MANUAL.split_once(&format!("```{language}\n")).unwrap().1;
    start.split_once("```").unwrap().0
}

fn workspace(source: &str, text: &str) -> Workspace {
    let work = Workspace::new();
    work.write(LOGIC, example("yaml"));
    work.write(source, text);
    work
}

#[test]
fn stock_rocblas_takes_a_hip_kernel_only_where_its_assertions_hold() {
    let work = workspace(HIP, example("cpp"));
    work.build(DGEMM, "--logic logic").succeeds(&["3 of 3 kernels", "custom     plain_dgemm"]);
    assert_eq!(launched(&work, "-f gemm -m 16 -n 8 -k 5 --alpha 2 --beta 1"), "plain_dgemm");
    for call in [
        "-f gemm -m 17 -n 8 -k 5 --beta 1",
        "-f gemm -m 16 -n 8 -k 5 --beta 2",
        "-f gemm_ex -m 16 -n 8 -k 5 --beta 1 --outofplace",
    ] {
        assert!(launched(&work, call).starts_with(DGEMM), "{call}");
    }
    let show = |flags| work.run(&format!("logic show {LOGIC} --c-equals-d {flags}"));
    show("--size 16x8x5 --beta 1").succeeds(&["kernel     plain_dgemm\n", "beta is 1, C is D"]);
    show("--size 17x8x5 --beta 1").succeeds(&["needs M to be a multiple of 8", "none here"]);
}

#[test]
fn an_assembly_kernel_is_verified_and_goes_with_a_merged_file() {
    let work = workspace("logic/plain_dgemm.s", include_str!("plain_dgemm.s"));
    work.run(&format!("logic merge {LOGIC} --out merged/all.yaml")).succeeds(&[]);
    work.build(DGEMM, "--logic merged").succeeds(&["3 of 3 kernels"]);
    work.edit("merged/plain_dgemm.s", "null, 8, 1,", "null, 0, 1,");
    work.build(DGEMM, "--logic merged").fails(1, &["plain_dgemm fails at", "wrong result"]);
}

#[test]
fn a_kernel_that_is_wrong_or_needs_more_than_it_asserts_fails_the_build() {
    for (file, from, to, code, parts) in [
        (HIP, "+= p.alpha *", "-= p.alpha *", 1, ["plain_dgemm fails at", "wrong result"]),
        (LOGIC, "BetaValue: 1", "BetaValue: false", 1, ["plain_dgemm fails at", "wrong result"]),
        (LOGIC, "0ElementMultiple: 8", "0ElementMultiple: 1", 1, ["plain_dgemm fails at", "M 11"]),
        (HIP, "size_t batch", "int16_t batch", 1, ["plain_dgemm fails at", "batch "]),
        (HIP, "double sum", "dubble sum", 1, ["plain_dgemm.hip:13", "dubble"]),
        (HIP, "void plain_dgemm", "void other", 1, ["plain_dgemm", "is not in the file"]),
        (LOGIC, "plain_dgemm", "absent", 2, ["mine.yaml:6", "absent.hip"]),
        (LOGIC, "BetaValue: 1", "BetaValue: 2", 2, ["mine.yaml:14", "expected 1, -1 or false"]),
    ] {
        let work = workspace(HIP, example("cpp"));
        work.edit(file, from, to);
        work.build(DGEMM, "--logic logic").fails(code, &parts);
        assert!(!work.path("dist").exists());
    }
}
