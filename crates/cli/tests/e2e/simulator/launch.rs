//! Launches: their shape, their limits, and the same outcome on any number of threads.

use rocsmith_sim::{Class, Config, Device, FaultKind, Launch, Services};

use super::{Run, assemble};

fn on_threads(threads: usize) -> Run<'static> {
    let mut run = Run { grid: 32 * 500, workgroup: 32, ..Run::default() };
    run.config.threads = threads;
    run.config.count_mnemonics = true;
    run
}

#[test]
fn threads_change_no_result_and_no_count() {
    // Each order of these floating-point additions has a sum of its own.
    let sum =
        "s_mul_i32 s8, s2, 0x9e3779; v_cvt_f32_u32 v2, s8; global_atomic_add_f32 v1, v2, s[6:7]";
    let apart = "v_lshl_add_u32 v1, s2, 7, v1; global_store_b32 v1, v1, s[6:7]";
    for body in [sum, apart] {
        let kernel = assemble(body, 32);
        let run = |threads| Run { output: 32 * 500, ..on_threads(threads) }.of(&kernel).unwrap();
        let (output, stats) = run(1);
        assert_ne!(output[1], 0);
        assert_eq!((stats.workgroups, stats.classes()[&Class::VectorMemory]), (500, 500));
        assert_eq!(stats.instructions, stats.mnemonics.values().sum::<u64>());
        (2..8).for_each(|threads| assert!(run(threads) == (output.clone(), stats.clone())));
    }
}

#[test]
fn the_lowest_workgroup_at_fault_is_reported_however_late_it_gets_there() {
    let body = "s_cmp_eq_u32 s2, 0; s_cselect_b32 s8, 0x100000, 0
        wait: s_sub_u32 s8, s8, 1; s_cbranch_scc0 wait; s_trap 2";
    let fault = on_threads(4).of(&assemble(body, 32)).unwrap_err();
    assert_eq!(fault.location.unwrap().workgroup, [0; 3]);
}

#[test]
fn a_wave_that_spins_lets_the_next_release_it() {
    let body = "v_mov_b32 v3, 0; ds_store_b32 v3, v3; s_barrier; v_cmp_lt_u32 vcc_lo, 31, v0
        v_cndmask_b32 v4, 0, 1, vcc_lo
        spin: ds_add_rtn_u32 v2, v3, v4; s_waitcnt 0; v_cmp_eq_u32 vcc_lo, 0, v2; s_cbranch_vccnz spin
        global_store_b32 v1, v2, s[6:7]";
    assert_eq!(Run::default().passes(body)[0], 64);
}

#[test]
fn the_last_workgroup_may_be_partial() {
    let body =
        "v_lshl_add_u32 v1, s2, 7, v1; v_add_nc_u32 v2, 1, v0; global_store_b32 v1, v2, s[6:7]";
    let output = Run { grid: 35, workgroup: 32, ..Run::default() }.passes(body);
    assert_eq!(output[30..37], [31, 32, 1, 2, 3, 0, 0]);
}

#[test]
fn chosen_workgroups_run_on_the_pieces_of_a_sparse_allocation() {
    // Each workgroup copies 8 bytes within its own 4 GiB of the input and the output.
    let body = "s_add_u32 s5, s5, s2; s_add_u32 s7, s7, s2; global_load_b64 v[2:3], v1, s[4:5]
        s_waitcnt 0; global_store_b64 v1, v[2:3], s[6:7]";
    let device = Device::new(Config::default()).unwrap();
    let module = device.load_executable(&assemble(body, 32)).unwrap();
    let memory = device.memory();
    let piece = |workgroup: u64, bytes: u64| workgroup << 32..(workgroup << 32) + bytes;
    let input =
        memory.alloc_sparse(100 << 32, &[piece(3, 8), piece(99, 2)], 7, "the input").unwrap();
    let pieces = [piece(3, 8), piece(50, 8), piece(99, 8)];
    let output = memory.alloc_sparse(100 << 32, &pieces, 0, "the output").unwrap();
    memory.write(input + (99 << 32), &[1, 2]).unwrap();
    let kernarg = [input.to_le_bytes(), output.to_le_bytes()].concat();
    let launch = Launch {
        grid: [100, 1, 1],
        workgroup: [1; 3],
        dynamic_lds: 0,
        services: Services::default(),
        kernarg: &kernarg,
    };
    let run = |ids: &[[u32; 3]]| device.launch_workgroups(&module, "k", &launch, ids);

    assert_eq!(run(&[[99, 0, 0], [50, 0, 0]]).unwrap().workgroups, 2);
    let copies = pieces.map(|piece| {
        let mut bytes = [0; 8];
        memory.read(output + piece.start, &mut bytes).unwrap();
        bytes
    });
    assert_eq!(copies, [[0; 8], [7; 8], [1, 2, 7, 7, 7, 7, 7, 7]]);

    let stray = run(&[[4, 0, 0]]).unwrap_err();
    assert_eq!(stray.kind, FaultKind::OutOfBounds);
    assert!(stray.detail.contains("byte 17179869184 of the output"), "{stray}");
    assert_eq!(run(&[[100, 0, 0]]).unwrap_err().kind, FaultKind::InvalidLaunch);
}

#[test]
fn a_launch_beyond_the_kernels_limits_does_not_start() {
    let kernel = assemble("", 32);
    for (run, kind, part) in [
        (Run { workgroup: 129, ..Run::default() }, FaultKind::InvalidLaunch, "the most is 128"),
        (Run { grid: 0, ..Run::default() }, FaultKind::InvalidLaunch, "is empty"),
        (Run { kernel: "other", ..Run::default() }, FaultKind::NoSuchKernel, "kernel other"),
    ] {
        let fault = run.of(&kernel).unwrap_err();
        assert!(fault.kind == kind && fault.location.is_none(), "{fault}");
        assert!(fault.to_string().contains(part), "{fault}");
    }
}

#[test]
fn a_kernel_may_call_into_another_code_object_while_that_is_loaded() {
    // The other kernel has a function after its branch, and stores the address of that branch.
    let other = "s_getpc_b64 s[8:9]; s_branch over; v_mov_b32 v2, 42; s_setpc_b64 s[10:11]
        over: v_mov_b32 v2, s8; v_mov_b32 v3, s9; global_store_b64 v1, v[2:3], s[4:5]";
    let caller = "s_load_b64 s[8:9], s[4:5], 0; s_waitcnt 0; s_add_u32 s8, s8, 4
        s_swappc_b64 s[10:11], s[8:9]; global_store_b32 v1, v2, s[6:7]";
    let run = Run { grid: 1, workgroup: 1, ..Run::default() };
    run.prepared(&assemble(caller, 32), |device, module, launch| {
        let other = device.load_executable(&assemble(other, 32)).unwrap();
        device.launch(&other, "k", launch).unwrap();
        device.launch(module, "k", launch).unwrap();
        assert_eq!(run.read_output(device, launch)[0], 42);
        drop(other);
        assert_eq!(device.launch(module, "k", launch).unwrap_err().kind, FaultKind::OutOfBounds);
    });
}
