//! The tracer and the timing model on kernels that are not GEMMs. The full simulator is the reference.

use rocsmith_sim::{Access, Executable, Fault, FaultKind, WaveTrace};
use rocsmith_timing::{Calibration, Model, Profile, Sampling};

use super::{Run, assemble_for};

const LOAD: &str = "global_load_b32 v2, v1, s[4:5]; s_waitcnt 0";
const STORE: &str = "global_store_b32 v1, v2, s[6:7]";
/// Loops as often as the first lane's `v2` says.
const COUNT_DOWN: &str = "v_readfirstlane_b32 s8, v2
    again: s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 again";

/// The waves of every workgroup. Together they must execute as many instructions as a full run does.
#[track_caller]
fn traced(run: &Run<'_>, kernel: &Executable) -> Vec<WaveTrace> {
    let outcome = run.prepared(kernel, |device, module, launch| {
        device.trace(module, "k", launch, |tracer| {
            let mut waves = Vec::new();
            for workgroup in 0..tracer.workgroups() {
                waves.extend(tracer.run(workgroup)?);
            }
            Ok((waves, tracer.blocks()))
        })
    });
    let (waves, blocks) = outcome.unwrap_or_else(|fault| panic!("{fault}"));
    let path = waves.iter().flat_map(|wave| &wave.path);
    let instructions: usize = path.map(|&block| blocks[block as usize].len()).sum();
    let (_, stats) = run.of(kernel).unwrap_or_else(|fault| panic!("{fault}"));
    assert_eq!(instructions as u64, stats.instructions);
    assert!(cycles(run, kernel).unwrap() > 0.0);
    waves
}

/// The predicted time.
fn cycles(run: &Run<'_>, kernel: &Executable) -> Result<f64, Fault> {
    let model = Model::new(run.gpu(), &Calibration::shipped().unwrap());
    let profile = run.prepared(kernel, |device, module, launch| {
        Profile::record(&model.gpu, device, module, "k", launch, Sampling::Spread)
    })?;
    Ok(model.estimate(&[profile]).predicted_us * model.constants.megahertz(&model.gpu))
}

/// The address of each lane in a wave's global access number `index`, less the first lane's.
fn offsets(wave: &WaveTrace, index: usize) -> Vec<u64> {
    let Access::Global { lanes, .. } = &wave.accesses[index] else { panic!("it is in LDS") };
    lanes.iter().map(|(_, address)| address - lanes[0].1).collect()
}

#[test]
fn a_gather_goes_where_the_loaded_offsets_say() {
    let with_stride = |stride: u32| {
        let mut input = Vec::from_iter((0..64).map(|lane| lane * stride));
        input.resize(4096, 0);
        Run { input, ..Run::default() }
    };
    let kernel = with_stride(4)
        .assemble(&format!("{LOAD}; global_load_b32 v2, v2, s[4:5]; s_waitcnt 0; {STORE}"));
    let waves = traced(&with_stride(256), &kernel);
    assert_eq!(offsets(&waves[1], 1), Vec::from_iter((0..32).map(|lane| 256 * lane)));
    let [dense, sparse] = [4, 256].map(|stride| cycles(&with_stride(stride), &kernel).unwrap());
    assert!(sparse > dense, "{sparse} and {dense}");
}

#[test]
fn a_loop_runs_to_its_loaded_bound() {
    let with_bound = |bound| Run { input: vec![bound; 64], ..Run::default() };
    let kernel = Run::default().assemble(&format!("{LOAD}; {COUNT_DOWN}"));
    let waves = traced(&Run::default(), &kernel);
    assert_eq!(waves[1].path.len() - waves[0].path.len(), 32);
    // An iteration is three instructions, of which one is a taken branch of some 20 cycles.
    let [short, long] = [1000, 2000].map(|bound| cycles(&with_bound(bound), &kernel).unwrap());
    let iteration = (long - short) / 1000.0;
    assert!((15.0..40.0).contains(&iteration), "{iteration}");
}

#[test]
fn lanes_leave_a_loop_as_their_data_says() {
    let body = format!(
        "{LOAD}; again: v_add_nc_u32 v2, -1, v2; v_cmpx_lt_u32 90, v2; s_cbranch_execnz again"
    );
    for lanes in [32, 64] {
        let waves = traced(&Run::default(), &assemble_for("gfx1100", lanes, 16, &body));
        assert_eq!(waves.len() as u32, 64 / lanes);
        assert_eq!(waves[0].lanes.count_ones(), lanes);
        assert_eq!(offsets(&waves[0], 0).len() as u32, lanes);
    }
}

#[test]
fn a_loaded_value_stays_in_the_lanes_that_a_later_write_leaves_out() {
    let body = format!(
        "{LOAD}; s_mov_b32 exec_lo, 2; v_mov_b32 v2, 1; s_mov_b32 exec_lo, -1; {COUNT_DOWN}"
    );
    let run = Run::default();
    assert!(traced(&run, &run.assemble(&body))[0].path.len() > 100);
}

#[test]
fn a_prediction_changes_neither_memory_nor_what_counts_as_written() {
    let run = Run { unwritten: 64, ..Run::default() };
    // The loop makes the tracer run every instruction, the stores among them.
    let writer = run.assemble(&format!(
        "{LOAD}; {STORE}; global_atomic_add_u32 v1, v2, s[6:7]
        global_store_b32 v1, v2, s[4:5] offset:256; {COUNT_DOWN}"
    ));
    let reader =
        run.assemble(&format!("global_load_b32 v2, v1, s[4:5] offset:256; s_waitcnt 0; {STORE}"));
    run.prepared(&writer, |device, writer, launch| {
        let reader = device.load_executable(&reader).unwrap();
        Profile::record(&run.gpu(), device, writer, "k", launch, Sampling::Spread).unwrap();
        assert_eq!(run.read_output(device, launch), [0; 64]);
        let fault = device.launch(&reader, "k", launch).unwrap_err();
        assert_eq!(fault.kind, FaultKind::Uninitialized);

        device.launch(writer, "k", launch).unwrap();
        assert_eq!(run.read_output(device, launch)[0], 200);
        device.launch(&reader, "k", launch).unwrap();
    });
}

#[test]
fn a_fault_after_a_store_leaves_memory_as_it_was() {
    let run = Run::default();
    let kernel = run.assemble(&format!("{LOAD}; {STORE}; {COUNT_DOWN}; s_trap 2"));
    run.prepared(&kernel, |device, module, launch| {
        let fault =
            Profile::record(&run.gpu(), device, module, "k", launch, Sampling::Spread).unwrap_err();
        assert_eq!(fault.kind, FaultKind::Trap);
        assert_eq!(run.read_output(device, launch), [0; 64]);
    });
}

#[test]
fn a_kernel_that_waits_for_another_workgroup_gets_a_reason() {
    let mut run = Run { workgroup: 32, ..Run::default() };
    run.config.instruction_budget = 100_000;
    let kernel = run.assemble(&format!(
        "s_cmp_eq_u32 s2, 0; s_cbranch_scc0 spin; v_mov_b32 v2, 1; {STORE}; s_endpgm
        spin: global_load_b32 v2, v1, s[6:7] glc; s_waitcnt 0
        v_cmp_eq_u32 vcc_lo, 0, v2; s_cbranch_vccnz spin"
    ));
    let fault = cycles(&run, &kernel).unwrap_err();
    assert_eq!(fault.kind, FaultKind::Endless);
    assert!(fault.detail.starts_with("workgroup 1,"), "{fault}");
    assert!(fault.detail.contains("waiting for another workgroup"), "{fault}");
}

#[test]
fn an_instruction_that_is_not_modelled_gets_a_reason_even_if_only_data_depends_on_it() {
    let run = Run::default();
    let kernel = run.assemble(&format!("{LOAD}; v_cubeid_f32 v2, v2, v2, v2; {STORE}"));
    let fault = cycles(&run, &kernel).unwrap_err();
    assert_eq!(fault.kind, FaultKind::Unsupported);
    assert!(fault.detail.contains("`v_cubeid_f32`"), "{fault}");
}

#[test]
fn a_function_returns_to_each_of_its_callers() {
    let call = "s_swappc_b64 s[30:31], s[10:11]";
    let body = format!(
        "s_getpc_b64 s[10:11]; s_add_u32 s10, s10, count@rel32@lo+4
        s_addc_u32 s11, s11, count@rel32@hi+12
        v_mov_b32 v2, 3; {call}; {LOAD}; {call}; s_endpgm; .size k, .-k
        .type count,@function; count: {COUNT_DOWN}; s_setpc_b64 s[30:31]; .size count, .-count"
    );
    let run = Run::default();
    assert!(traced(&run, &run.assemble(&body))[0].path.len() > 103);
}

#[test]
fn scratch_keeps_a_bound_and_interleaves_the_lanes() {
    let body = format!(
        "v_add_nc_u32 v3, 7, v0; scratch_store_b32 off, v3, off offset:4
        scratch_load_b32 v2, off, off offset:4; s_waitcnt 0; {COUNT_DOWN}"
    );
    let run = Run::default();
    let waves = traced(&run, &run.assemble(&body));
    assert_eq!(offsets(&waves[0], 1), Vec::from_iter((0..32).map(|lane| 4 * lane)));
}

#[test]
fn the_last_workgroup_has_only_the_waves_and_lanes_that_are_left() {
    let run = Run { grid: 64 + 3, ..Run::default() };
    let waves = traced(&run, &run.assemble(&format!("{LOAD}; s_barrier; {STORE}")));
    assert_eq!(Vec::from_iter(waves.iter().map(|wave| wave.lanes.count_ones())), [32, 32, 3]);
    assert_eq!(offsets(&waves[2], 0), [0, 4, 8]);
}

#[test]
fn three_inner_workgroups_stand_for_the_grid_and_the_first_and_last_only_for_a_round() {
    // The workgroup whose number is loaded loops a hundred times as often as the others.
    let kernel = Run::default().assemble(&format!(
        "{LOAD}; v_readfirstlane_b32 s8, v2; s_cmp_eq_u32 s8, s2; s_cselect_b32 s8, 5000, 50
        v_mov_b32 v2, s8; {COUNT_DOWN}"
    ));
    let with_slow = |workgroup| {
        let run = Run { grid: 64 * 20_000, input: vec![workgroup; 64], ..Run::default() };
        cycles(&run, &kernel).unwrap()
    };
    let [none, first, last] = [u32::MAX, 0, 19_999].map(with_slow);
    assert_eq!(first, last);
    assert!(last > 2.0 * none, "{last} and {none}");
    for inner in [7639, 12_360, 17_082].map(with_slow) {
        assert!(inner > 2.0 * last, "{inner} and {last}");
    }
}

#[test]
fn a_split_barrier_passes_a_bound_from_one_wave_to_the_other() {
    let body = format!(
        "v_add_nc_u32 v2, 1, v0; ds_store_b32 v1, v2; s_wait_dscnt 0; s_barrier_signal -1
        v_xor_b32 v3, 128, v1; s_barrier_wait -1; ds_load_b32 v2, v3; s_wait_dscnt 0; {COUNT_DOWN}"
    );
    let run = Run::on("gfx1201");
    let waves = traced(&run, &run.assemble(&body));
    assert_eq!(waves[0].path.len() - waves[1].path.len(), 32);
}

#[test]
fn a_matrix_instruction_on_gfx942_takes_its_16_cycles() {
    let run = Run::on("gfx942");
    let with_iterations = |count: u32| {
        let multiply = "v_mfma_f32_16x16x16_f16 v[4:7], v[2:3], v[2:3], 0\n".repeat(64);
        let kernel = run.assemble(&format!(
            "global_load_dword v2, v1, s[4:5]; v_mov_b32 v3, 0; s_waitcnt 0; s_mov_b32 s8, {count}
            again: {multiply} s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 again"
        ));
        traced(&run, &kernel);
        cycles(&run, &kernel).unwrap()
    };
    // The fitted gap between two of them adds a little.
    let each = (with_iterations(60) - with_iterations(30)) / (30.0 * 64.0);
    assert!((16.0..25.0).contains(&each), "{each}");
}
