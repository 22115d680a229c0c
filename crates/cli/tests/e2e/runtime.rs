//! What the stand-ins for HIP and HSA model beyond memory, streams and plain launches.

use std::fs;

use crate::programs::compile;
use crate::support::{ROOT, Workspace, assert_has};

/// gfx90a has waves of 64, and its `grid.sync()` is a hardware barrier where gfx1100's is a loop.
const TARGETS: [&str; 2] = ["gfx1100", "gfx90a"];

fn with_program(name: &str) -> Workspace {
    let work = Workspace::new();
    let targets = TARGETS.map(|target| format!("--offload-arch={target}")).join(" ");
    let flags = format!("-O1 --rocm-device-lib-path=bitcode {targets} {name}.hip -lamdhip64");
    compile(&work, "hip", name, &flags);
    work
}

fn exec(target: &str, program: &str) -> String {
    format!("exec --target {target} --layer hip -- ./{program}")
}

#[test]
fn graphs_are_built_by_node_and_updated() {
    let ran = with_program("graphs").run(&exec("gfx1100", "graphs")).succeeds(&[]);
    assert_has(&ran.stderr, &["4 kernel launches"]);
}

#[test]
fn kernels_use_registered_memory_within_its_bounds() {
    let work = with_program("registered");
    work.run(&exec("gfx1100", "registered")).succeeds(&[]);
    let ran = work.run(&exec("gfx1100", "registered too-far")).fails(1, &[]);
    assert_has(&ran.stderr, &["4 bytes past the end of registered host memory"]);
}

#[test]
fn kernels_fetch_from_textures_of_linear_memory() {
    let work = with_program("textures");
    for target in TARGETS {
        work.run(&exec(target, "textures")).succeeds(&[]);
    }
}

#[test]
fn a_program_has_several_gpus_and_a_kernel_reaches_another_only_with_peer_access() {
    let work = with_program("devices");
    let ran = work.run(&exec("gfx1100,gfx90a", "devices")).succeeds(&[]);
    assert_eq!(ran.stdout, "gfx1100 has waves of 32\ngfx90a:sramecc-:xnack- has waves of 64\n");
    let ran = work.run(&exec("gfx1100 --gpus 3", "devices no-access"));
    let ran = ran.fails(1, &[]);
    assert_has(&ran.stderr, &["of GPU 1, and GPU 0 has no peer access"]);
    assert_eq!(ran.stdout, "gfx1100 has waves of 32\n".repeat(3));
}

#[test]
fn kernels_print_allocate_and_assert() {
    let work = with_program("hostcalls");
    for target in TARGETS {
        let ran = work.run(&exec(target, "hostcalls")).succeeds(&[
            "-7%  2.50|text  |  12|10000000000|x|44\n",
            "a string that is longer than the 56 bytes of a packet, by some way, and tru\n",
        ]);
        for block in 0..5 {
            for item in [0, 1, 32, 33, 64, 65, 96, 97] {
                let line = format!("work-item {item} of block {block}\n");
                assert_eq!(ran.stdout.matches(&line).count(), 1, "{line}");
            }
        }
        let ran = work.run(&exec(target, "hostcalls assert")).fails(1, &[]);
        assert_has(&ran.stderr, &["assertion `threadIdx.x != 3 || *value == 1' failed", "lane 3"]);
    }
}

#[test]
fn the_workgroups_of_a_cooperative_launch_fit_the_gpu_and_wait_for_each_other() {
    let work = with_program("cooperative");
    // A gfx1100 has 48 multiprocessors and 1,536 registers a SIMD; a gfx90a has 110 and 512.
    for (target, most, by_registers) in [("gfx1100", 96, 6), ("gfx90a", 220, 4)] {
        let ran = work.run(&exec(target, "cooperative"));
        let ran = ran.succeeds(&[&format!("8 by waves, 2 by LDS, {by_registers} by registers")]);
        assert_has(&ran.stderr, &[&format!("holds {most} such workgroups")]);
    }
}

#[test]
fn openmp_programs_print_copy_and_use_several_gpus_and_a_fault_ends_them() {
    let work = Workspace::without_toolchain();
    let source = format!("{ROOT}/crates/hip-sim/tests/offload/features.c");
    work.write("features.c", fs::read(source).unwrap());
    let exec = "exec --component gcc --target gfx90a --gpus 2 --layer hsa --";
    let offload = "-fopenmp -foffload-options=amdgcn-amdhsa=-march=gfx90a";
    work.run(&format!("{exec} gcc -O1 {offload} features.c -o features")).succeeds(&[]);
    let ran = work.run(&format!("{exec} ./features")).succeeds(&[
        "GPU 0: counter 5, host 0\nGPU 1: counter 5, host 0\n",
        "the reduction gives 499500",
        "the rectangle adds up to 30",
    ]);
    assert_eq!(ran.stdout.matches("from the GPU").count(), 1100);
    let ran = work.run(&format!("{exec} ./features too-far")).fails(134, &[]);
    assert_has(&ran.stderr, &["past the end of device memory"]);
}

/// Fails unless `files`, or else the ROCm software in the sysroot, import just the `refused` calls.
fn check_imports(work: &Workspace, sysroot: &str, files: &str, refused: &str) {
    let script = format!("{ROOT}/crates/hip-sim/tests/programs/refused_imports.sh");
    work.write("imports.sh", fs::read(script).unwrap());
    // With this empty folder, no GEMM library is built.
    work.write("library/none", "");
    let line =
        format!("exec --target gfx1100 --library library {sysroot} -- sh imports.sh {files}");
    let ran = work.run(line.trim_end()).succeeds(&[&format!("refused: [{refused}]\n")]);
    assert!(!ran.stdout.contains("modelled: 0"), "nothing in `{sysroot}` imports HIP");
}

#[test]
fn rocblas_imports_no_refused_call_and_a_program_that_does_is_found() {
    let work = Workspace::new();
    check_imports(&work, "--layer rocblas-tests", "", "");
    let flags = "-O1 --rocm-device-lib-path=bitcode --offload-arch=gfx1100 broken.hip -lamdhip64";
    compile(&work, "hip", "broken", flags);
    check_imports(&work, "--layer hip", "broken", "hipIpcGetMemHandle");
}

#[test]
#[ignore = "unpacks all of Debian's ROCm libraries and their tests"]
fn debians_libraries_and_their_tests_import_no_refused_call() {
    let work = Workspace::new();
    for sysroot in [
        "--layer rocprim-tests",
        "--layer rocsparse-tests",
        "--layer rocfft-tests",
        // This has rocSOLVER's too.
        "--layer ggml-tests",
        "--stack experimental --layer hipblaslt-tests",
        // forky has no rocRAND.
        "--stack experimental --layer hip --install librocrand1-tests",
    ] {
        check_imports(&work, sysroot, "", "");
    }
}
