//! `verify`, `inspect` and `doctor` on installs that rocsmith did not lay out.

mod debian;
mod doctor;
mod hipblaslt;
mod hostile;
mod inspect;
mod installs;
mod kernel_packs;
mod mutations;
mod other_libraries;
mod outputs;
mod packages;
mod places;

use std::fs;
use std::os::unix::fs::symlink;

use rocsmith_engine::{Action, Tree};
use serde_json::Value;

use crate::support::{Files, ONE_KERNEL, Ran, SHARD, Workspace, assert_has, stack, tree};

/// The library folder in the prefix `usr`.
const FOLDER: &str = "usr/lib64/rocblas/library";

const KERNELS: &str = r#"#include <hip/hip_runtime.h>
#define JOIN(a, b) a##b
#define NAMED(a, b) JOIN(a, b)
extern "C" __global__ void NAMED(scale, N)(float *x) { x[threadIdx.x] *= N; }
extern "C" __global__ void NAMED(reverse, N)(float *x) {
  __shared__ float held[64 * N];
  held[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = held[64 * N - 1 - threadIdx.x];
}"#;

fn shard(target: &str) -> String {
    SHARD.replace("gfx1100", target)
}

/// What `script` leaves in `out`, in a layer's sysroot. LLVM's programs are on its `PATH`.
fn made_by(stack: &crate::support::Fixture, layer: &str, script: &str, inputs: Tree) -> Files {
    let script = format!("PATH={}:$PATH; mkdir out; {script}", stack.llvm_bin());
    let action =
        Action::new("make samples", &stack.sysroot(layer).unwrap(), ["sh", "-ec", &script]);
    let out =
        stack.engine().run(&action.inputs(inputs).output("out")).unwrap().outputs.subtree("out");
    let read =
        |(name, _): (&str, _)| (name.to_owned(), out.read(stack.engine().store(), name).unwrap());
    out.iter().map(read).collect()
}

/// The same where `$HIP -DN=1` compiles two kernels.
fn made_with_hip(script: &str) -> Files {
    let mut inputs = tree(&[("k.hip", KERNELS.as_bytes())]);
    inputs.merge("bitcode", &stack().device_libs().unwrap().outputs).unwrap();
    let script = format!("HIP='clang++ -O1 -fPIC --rocm-device-lib-path=bitcode k.hip'\n{script}");
    made_by(stack(), "hip", &script, inputs)
}

/// The prefix `usr`, whose library has one kernel for each of `targets`.
fn prefix(targets: &str, flags: &str) -> Workspace {
    let work = Workspace::new();
    work.run(&format!("build --target {targets} --types {ONE_KERNEL} --run none {flags}"))
        .succeeds(&[]);
    for (path, bytes) in work.files("dist").into_iter().filter(|(path, _)| path.contains("/lib/")) {
        work.write(&format!("{FOLDER}/{}", path.rsplit('/').next().unwrap()), bytes);
    }
    work
}

/// Adds a `librocblas` with device code for `targets`.
fn with_host_library(work: &Workspace, targets: &str) {
    let flags =
        String::from_iter(targets.split(',').map(|target| format!(" --offload-arch={target}")));
    let made = made_with_hip(&format!("$HIP -DN=1{flags} -shared -o out/lib"));
    work.write("usr/lib64/librocblas.so.4.4", &made["lib"]);
    let _ = symlink("librocblas.so.4.4", work.path("usr/lib64/librocblas.so.4"));
}

fn remove(work: &Workspace, name: &str) {
    fs::remove_file(work.path(FOLDER).join(name)).unwrap();
}

fn verify(work: &Workspace, line: &str) -> Ran {
    work.run(&format!("verify {line} --types {ONE_KERNEL}"))
}

/// Expects findings of the kind `id` alone, and gives the first.
#[track_caller]
fn finds(work: &Workspace, line: &str, id: &str) -> Value {
    let answer = verify(work, &format!("{line} --json")).fails(1, &[]).json();
    let findings = answer["findings"].as_array().unwrap();
    assert!(
        !findings.is_empty() && findings.iter().all(|finding| finding["id"] == id),
        "{findings:#?}"
    );
    findings[0].clone()
}

#[track_caller]
fn says(value: &Value, parts: &[&str]) {
    assert_has(&value.to_string(), parts);
}
