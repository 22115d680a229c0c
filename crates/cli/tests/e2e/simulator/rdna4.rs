//! What RDNA 4 does differently, and each check on it.

use rocsmith_sim::FaultKind::*;

use super::Run;

const LOAD: &str = "global_load_b32 v2, v1, s[4:5]";
const STORE: &str = "global_store_b32 v1, v2, s[6:7]";

#[test]
fn each_kind_of_load_has_a_counter_of_its_own() {
    let run = Run::on("gfx1201");
    let store = ("global_store", 0, 0, 0);
    let two = format!("{LOAD}; global_load_b32 v3, v1, s[4:5]; s_wait_loadcnt 1; {STORE}");
    let fault = run.breaks(&two, ("loadcnt 1", "loadcnt 2"), MissingWait, store);
    assert!(fault.detail.contains("`s_wait_loadcnt 1`"), "{fault}");
    run.breaks(&two, ("loadcnt 1", "storecnt 0"), MissingWait, store);
    // Loads no longer write their registers in order.
    run.breaks(&two, ("v3", "v2"), MissingWait, ("global_load", 0, 0, 0));

    let lds = format!("ds_store_b32 v1, v0; ds_load_b32 v2, v1; s_wait_dscnt 0; {STORE}");
    run.breaks(&lds, ("dscnt", "kmcnt"), MissingWait, store);
    let scalar = "s_load_b32 s8, s[4:5], 0; s_wait_kmcnt 0; v_mov_b32 v2, s8";
    run.breaks(scalar, ("kmcnt", "dscnt"), MissingWait, ("v_mov_b32", 0, 0, 0));

    let both = format!(
        "ds_store_b32 v1, v0; ds_load_b32 v3, v1; {LOAD}; s_wait_loadcnt_dscnt 0
        v_add_nc_u32 v2, v2, v3"
    );
    for (count, needed) in [("dscnt 0x100", "s_wait_loadcnt 0"), ("dscnt 1", "s_wait_dscnt 0")] {
        let fault = run.breaks(&both, ("dscnt 0", count), MissingWait, ("v_add", 0, 0, 0));
        assert!(fault.detail.contains(needed), "{fault}");
    }
}

#[test]
fn a_split_barrier_orders_only_what_is_before_its_signal_with_what_is_after_its_wait() {
    let run = Run::on("gfx1201");
    let store = "ds_store_b32 v1, v0";
    let signal = "s_barrier_signal -1";
    let wait = "s_barrier_wait -1";
    let load = "ds_load_b32 v2, v3";
    let body = format!(
        "v_xor_b32 v3, 128, v1; {store}; {signal}; {wait}; {load}; s_wait_dscnt 0; {STORE}"
    );
    assert_eq!(run.passes(&body)[0], 32);
    let swap = |first: &str, second: &str, place| {
        let edit = (format!("{first}; {second}"), format!("{second}; {first}"));
        run.breaks(&body, (&edit.0, &edit.1), LdsRace, place);
    };
    swap(store, signal, ("ds_load", 0, 0, 0));
    swap(wait, load, ("ds_store", 0, 1, 0));
    run.breaks(&body, (signal, ""), Endless, ("s_barrier_wait", 0, 0, 0));
    run.breaks(&body, (wait, signal), Unsupported, ("s_barrier_signal", 0, 0, 0));

    let early = format!("{body}; {load}; {signal}; {wait}; ds_store_b32 v1, v3");
    let edit = (format!("{load}; {signal}"), format!("{signal}; {load}"));
    run.breaks(&early, (&edit.0, &edit.1), LdsRace, ("ds_store", 0, 0, 0));
}

#[test]
fn the_ids_of_the_workgroup_and_the_wave_are_in_trap_registers() {
    let run = Run { grid: 192, beyond_x: [[4, 5], [1; 2]], ..Run::on("gfx1200") };
    // The last workgroup's values stay.
    let body = format!(
        "s_lshl_b32 s8, ttmp9, 8; s_or_b32 s8, s8, ttmp7; s_or_b32 s8, s8, ttmp8
        v_mov_b32 v2, s8; {STORE}"
    );
    assert_eq!(run.passes(&body)[31..33], [0x0004_0203, 0x0204_0203]);
}

#[test]
fn a_grid_whose_y_or_z_needs_more_than_16_bits_is_a_fault() {
    let run = |processor, y_z| {
        let run = Run { grid: 1, workgroup: 1, beyond_x: [y_z, [1; 2]], ..Run::on(processor) };
        run.of(&run.assemble("")).map(|(_, stats)| stats.workgroups)
    };
    for (y_z, axis) in [([65_537, 1], "in y"), ([1, 65_537], "in z")] {
        let fault = run("gfx1201", y_z).unwrap_err();
        assert!(fault.kind == GridTooLarge && fault.detail.contains(axis), "{fault}");
        assert_eq!(run("gfx1100", y_z), Ok(65_537));
    }
    assert_eq!(run("gfx1201", [65_536, 1]), Ok(65_536));
}

#[test]
fn scalar_loads_may_be_narrow() {
    let run = Run { input: vec![0x80f1_7f00], ..Run::on("gfx1201") };
    let load = |name: &str, at: u32| {
        format!("s_load_{name} s8, s[4:5], {at}; s_wait_kmcnt 0; v_mov_b32 v2, s8; {STORE}")
    };
    let found = [("u8", 3), ("i8", 3), ("u16", 2), ("i16", 2)]
        .map(|(name, at)| run.passes(&load(name, at))[0]);
    assert_eq!(found, [0x80, 0xffff_ff80, 0x80f1, 0xffff_80f1]);
    run.breaks(&load("u8", 3), ("], 3", "], 4"), OutOfBounds, ("s_load_u8", 0, 0, 0));
}

#[test]
fn an_atomic_operation_returns_a_value_on_a_hint() {
    let body = format!(
        "global_atomic_add_u32 v2, v1, v0, s[4:5] th:TH_ATOMIC_RETURN scope:SCOPE_DEV
        s_wait_loadcnt 0; {STORE}"
    );
    assert_eq!(Run::on("gfx1201").passes(&body)[7], 107);
}

#[test]
fn a_matrix_instruction_that_nothing_confirms_is_named() {
    let mut run = Run::on("gfx1201");
    run.config.count_mnemonics = true;
    let both = "v_wmma_f32_16x16x16_f16 v[8:15], v[4:7], v[4:7], 0
        v_wmma_f16_16x16x16_f16 v[8:11], v[4:7], v[4:7], 0";
    let (_, stats) = run.of(&run.assemble(both)).unwrap();
    assert_eq!(Vec::from_iter(stats.unconfirmed), ["v_wmma_f16_16x16x16_f16"]);
}
