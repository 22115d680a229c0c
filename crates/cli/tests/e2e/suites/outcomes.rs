//! Each way in which a case can end, in a GoogleTest program and a suite of the test's own.

use serde_json::Value;

use crate::support::{Workspace, assert_has};

const PROGRAM: &str = r#"
#include <gtest/gtest.h>
#include <hip/hip_runtime.h>
#include <unistd.h>

__global__ void count(volatile int* sum, int offset, int steps) {
  for (int step = 0; step < steps; ++step) sum[offset] = step + 1;
}
__global__ void race(int* sum) {
  __shared__ volatile int last;
  if (threadIdx.x == 0) last = 1;
  sum[0] = last;
}
int counted(int offset, int steps, size_t bytes = 4, bool races = false) {
  int* sum;
  int result = -1;
  if (hipMalloc(&sum, bytes) != hipSuccess) exit(1);
  if (races) race<<<1, 128>>>(sum); else count<<<1, 1>>>(sum, offset, steps);
  EXPECT_EQ(hipMemcpy(&result, sum, 4, hipMemcpyDeviceToHost), hipSuccess);
  EXPECT_EQ(hipFree(sum), hipSuccess);
  return result;
}
TEST(Own, First) { EXPECT_EQ(counted(0, 5), 5); }
TEST(Own, Long) { counted(0, 1000000); }
TEST(Own, Wrong) { EXPECT_EQ(counted(0, 5), 6); }
TEST(Own, Faults) { counted(1 << 28, 1); }
TEST(Own, Races) { counted(0, 0, 4, true); }
TEST(Own, RacesHarmlessly) { EXPECT_EQ(counted(0, 0, 4, true), 1); }
TEST(Own, Large) { counted(0, 1, 64 << 20); }
TEST(Own, Crashes) { abort(); }
TEST(Own, Declines) { GTEST_SKIP() << "not today"; }
TEST(Own, Last) { EXPECT_EQ(counted(0, 7), 7); }
TEST(Other, Hangs) { pause(); }
"#;

const SUITE: &str = r#"format = 1
layer = "hip"
harness = "googletest"
program = "own_*"
folder = "/nowhere"
sample = 99
work-limit = 10000
memory-limit-mib = 16
allowances = [{ cases = ["*Harmlessly"], kernels = ["*race*"], allow = ["lds-race"], reason = "a test" }]
known-bugs = [{ cases = ["*"], failures = ["LDS race*race"], reason = "it races", reproducer = "own_tests" }]
"#;

/// Each case of a list in the report, without its program and suite, and the start of its reason.
fn findings(list: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let case = finding["case"].as_str().unwrap().rsplit('.').next().unwrap().to_owned();
        format!("{case}: {}", finding["reason"].as_str().unwrap().lines().next().unwrap())
    };
    list.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn no_case_takes_another_with_it() {
    let work = Workspace::new();
    work.write("own.hip", PROGRAM);
    work.write("overlay/manifests/suites/own.toml", SUITE);
    work.write("prefix/lib/empty", "");
    work.write("prefix/bin/empty", "");
    let test = |flags: &str| {
        work.run(&format!(
            "test --overlay overlay --component own --target gfx1100 --prefix prefix {flags}"
        ))
    };
    test("").fails(2, &["prefix has no tests of own"]);
    work.run(
        "exec --target gfx1100 --layer hip --install libgtest-dev,rocm-device-libs-21 -- clang++-21 -O1 \
         --offload-arch=gfx1100 own.hip -o prefix/bin/own_tests -lgtest_main -lgtest -lamdhip64",
    )
    .succeeds(&[]);

    let ran =
        test("--filter */Own.* --jobs 1 --json --junit results.xml").fails(1, &["failed 3 of"]);
    let report = &ran.json()["report"];
    assert_eq!(report["passed"]["own_tests"], 3, "{report:#}");
    let failed = findings(&report["failed"]);
    assert_eq!(failed[..2], ["Crashes: own_tests crashed", "Faults: a kernel goes out of bounds"]);
    assert!(failed[2].starts_with("Wrong: own.hip:"), "{failed:?}");
    assert_eq!(findings(&report["known_bugs"]), ["Races: it races"]);
    let skipped = [
        "Declines: own_tests skips it: not today",
        "Large: too large to simulate: over 16 MiB of memory",
        "Long: too large to simulate: over 10000 wave instructions",
    ];
    assert_eq!(findings(&report["skipped"]), skipped);
    let counts = [r#"tests="10""#, r#"failures="3""#, r#"<skipped message="known bug: it races""#];
    assert_has(&work.read("results.xml"), &counts);

    test("--filter *Long --work-limit 99000000").succeeds(&["1 passed"]);
    test("--filter *Races --allow lds-race").succeeds(&["1 passed"]);
    test("--filter *Long").fails(1, &["no case of own_* ran"]);
    let ran = test("--filter *Hangs --timeout 1").fails(1, &["failed 1 of"]);
    assert_has(&ran.stdout, &["it did not end within 1 s"]);
}

#[test]
fn what_cannot_be_tested_is_refused_before_any_download() {
    let work = Workspace::without_toolchain();
    for (flags, code, why) in [
        ("--component rocsolvr", 2, "did you mean `rocsolver`"),
        ("--component hipblaslt", 1, "is not built for gfx1030"),
        ("--component hipblaslt --stack forky", 1, "pass `--stack experimental`"),
        ("--component ggml --routines gemm", 2, "use `--filter`"),
        ("--component ggml --bench", 2, "drop `--component`"),
        ("--component ggml --shard 3/2", 2, "expected K/N"),
        ("--seed 2", 2, "add `--sample N`"),
    ] {
        let mut command =
            work.with_cache("cache", &format!("test --offline --target gfx1030 {flags}"));
        crate::support::Ran::of(&mut command).fails(code, &[why]);
    }
}
