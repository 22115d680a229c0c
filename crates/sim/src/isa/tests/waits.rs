//! The counters of outstanding loads.

use super::harness::{GFX900, GFX1030, GFX1100, GFX1201, Workgroup};
use crate::FaultKind;
use crate::dialect::Dialect;

/// Asserts that a use of `v2` after `program` needs the wait `missing` first, or none.
#[track_caller]
fn check_wait(dialect: Dialect, program: &str, missing: Option<&str>) {
    let mut workgroup = Workgroup::new(dialect);
    workgroup.run(0, program);
    let user = "v_mov_b32_e32 v10, v2";
    match missing {
        Some(wait) => workgroup.faults(0, user, FaultKind::MissingWait, &format!("`{wait}`")),
        None => drop(workgroup.run(0, user)),
    }
}

#[test]
fn each_generation_has_the_count_of_loads_in_its_own_bits() {
    // Each word is `s_waitcnt vmcnt(1)`, and then `s_waitcnt vmcnt(17)`.
    for (dialect, load, enough, too_many) in [
        (GFX900, "global_load_dword", "BF8C0F71", "BF8C4F71"),
        (GFX1030, "global_load_dword", "BF8C3F71", "BF8C7F71"),
        (GFX1100, "global_load_b32", "BF8907F7", "BF8947F7"),
    ] {
        let loads = format!("{load} v2, v1, s[4:5]; {load} v3, v1, s[4:5]");
        check_wait(dialect, &format!("{loads}; s_waitcnt vmcnt(1) // {enough}"), None);
        check_wait(
            dialect,
            &format!("{loads}; s_waitcnt vmcnt(17) // {too_many}"),
            Some("s_waitcnt vmcnt(1)"),
        );
    }
}

#[test]
fn stores_count_with_loads_only_on_gcn() {
    let program = "global_load_dword v2, v1, s[4:5]; global_store_dword v1, v0, s[4:5]";
    check_wait(GFX900, program, Some("s_waitcnt vmcnt(1)"));
    check_wait(GFX1030, program, Some("s_waitcnt vmcnt(0)"));
}

#[test]
fn lds_has_a_counter_of_its_own() {
    let loads = "ds_load_b32 v2, v1; ds_load_b32 v3, v1";
    check_wait(GFX1100, &format!("{loads}; s_waitcnt lgkmcnt(1) // BF89FC17"), None);
    check_wait(
        GFX1100,
        &format!("{loads}; s_waitcnt vmcnt(0) // BF8903F7"),
        Some("s_waitcnt lgkmcnt(1)"),
    );
    check_wait(GFX1201, &format!("{loads}; s_wait_dscnt 0x1 // BFC60001"), None);
    check_wait(GFX1201, &format!("{loads}; s_wait_kmcnt 0x0 // BFC70000"), Some("s_wait_dscnt 1"));
}

#[test]
fn scalar_loads_return_in_any_order() {
    let mut workgroup = Workgroup::new(GFX1100);
    workgroup.run(0, "s_load_b32 s8, s[4:5], 0x4; s_load_b32 s9, s[4:5], 0x8");
    let program = "s_waitcnt lgkmcnt(1) // BF89FC17; s_mov_b32 s0, s8";
    workgroup.faults(0, program, FaultKind::MissingWait, "lgkmcnt(0)");
    workgroup.run(0, "s_waitcnt lgkmcnt(0) // BF89FC07; s_mov_b32 s0, s8");
    assert_eq!(workgroup.waves[0].sgpr(0), 101);
}

#[test]
fn a_load_may_overwrite_an_earlier_one_until_gfx12() {
    let twice = "global_load_b32 v2, v1, s[4:5]; global_load_b32 v2, v1, s[4:5]";
    Workgroup::new(GFX1100).run(0, twice);
    Workgroup::new(GFX1201).faults(0, twice, FaultKind::MissingWait, "v2 is overwritten");
}

#[test]
fn a_full_counter_stalls_until_the_oldest_load_is_done() {
    let followed_by = |count: usize| {
        let others = "; global_load_b32 v3, v1, s[4:5]".repeat(count);
        format!("global_load_b32 v2, v1, s[4:5]{others}")
    };
    check_wait(GFX1100, &followed_by(62), Some("s_waitcnt vmcnt(62)"));
    check_wait(GFX1100, &followed_by(63), None);
}

#[test]
fn lanes_that_a_load_leaves_alone_need_no_wait() {
    let load = "s_mov_b32 exec_lo, 0xf0; global_load_b32 v2, v1, s[4:5]";
    check_wait(GFX1100, &format!("{load}; s_mov_b32 exec_lo, 15"), None);
    check_wait(GFX1100, &format!("{load}; s_mov_b32 exec_lo, 31"), Some("s_waitcnt vmcnt(0)"));
}
