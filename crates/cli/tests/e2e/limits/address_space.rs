//! The simulator on a host that limits a process's address space.

use std::process::Command;

use crate::rocblas_bench::{ZGEMM, assert_no_error};
use crate::support::{ONE_KERNEL, Ran, Workspace};

/// Runs the program with 16 GB of address space. Only 2 GB may be private and writable, which is
/// what strict overcommit counts.
fn limited(work: &Workspace, line: &str) -> Ran {
    let mut command = Command::new("sh");
    command.args(["-ec", "ulimit -v 16000000; ulimit -d 2000000; exec \"$@\"", "sh"]);
    command.arg(env!("CARGO_BIN_EXE_rocsmith")).args(line.split_whitespace());
    Ran::of(command.current_dir(work.path("")))
}

#[test]
fn the_smoke_test_and_rocblas_run_in_little_address_space() {
    let work = Workspace::new();
    work.build(ONE_KERNEL, "--run none").succeeds(&[]);
    // With a seed of its own, the result is not one that is cached.
    let seed = fastrand::u32(..);
    let verify = format!("verify dist --types {ONE_KERNEL} --run sim --jobs 2 --seed {seed}");
    limited(&work, &verify).succeeds(&["1 of 1 kernels agree"]);
    let exec = format!("exec --target gfx1100 --types {ONE_KERNEL} --jobs 2 -- {ZGEMM}");
    assert_no_error(&limited(&work, &exec).succeeds(&[]).stdout);
}

#[test]
fn an_allocation_without_room_fails_alone_and_a_freed_one_gives_its_room_back() {
    let work = Workspace::new();
    let program = r#"
        #include <hip/hip_runtime_api.h>
        int main() {
          char* bytes = nullptr;
          if (hipMalloc(&bytes, 20UL << 30) != hipErrorOutOfMemory) return 3;
          for (int round = 0; round < 40; ++round) {
            char last = 0;
            if (hipMalloc(&bytes, 1 << 30) != hipSuccess) return 4;
            if (hipMemset(bytes + (1 << 30) - 1, round, 1) != hipSuccess) return 5;
            if (hipMemcpy(&last, bytes + (1 << 30) - 1, 1, hipMemcpyDefault) != hipSuccess) return 6;
            if (last != round || hipFree(bytes) != hipSuccess) return 7;
          }
        }"#;
    work.write("room.cpp", program);
    crate::programs::compile(&work, "hip", "room", "-D__HIP_PLATFORM_AMD__ room.cpp -lamdhip64");
    limited(&work, "exec --target gfx1100 --layer hip --jobs 2 -- ./room").succeeds(&[]);
}
