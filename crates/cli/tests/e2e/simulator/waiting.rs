//! Workgroups that wait for each other.

use rocsmith_sim::FaultKind;

use super::Run;

const WORKGROUPS: u32 = 300;

fn on_threads(processor: &str, threads: usize) -> Run<'_> {
    let output = 1 + WORKGROUPS as usize;
    let mut run = Run { grid: WORKGROUPS, workgroup: 1, output, ..Run::on(processor) };
    run.config.threads = threads;
    run
}

#[test]
fn a_workgroup_may_wait_for_one_that_comes_later() {
    // Each but the last waits until the next has written its word, and then writes one more.
    let body = "v_lshlrev_b32 v1, 2, s2; v_mov_b32 v2, 0; s_cmp_eq_u32 s2, 299; s_cbranch_scc1 done
        poll: global_load_b32 v2, v1, s[6:7] offset:4 glc; s_waitcnt 0
        v_cmp_eq_u32 vcc_lo, 0, v2; s_cbranch_vccnz poll
        done: v_add_nc_u32 v2, 1, v2; global_store_b32 v1, v2, s[6:7]";
    for threads in [1, 3] {
        let expected = Vec::from_iter((0..=WORKGROUPS).rev());
        assert_eq!(on_threads("gfx1100", threads).passes(body), expected);
    }
}

#[test]
fn the_grids_barrier_holds_every_workgroup_until_the_last_arrives() {
    let body =
        "v_mov_b32 v2, 1; global_atomic_add v1, v2, s[6:7]; v_mov_b32 v4, 299; s_mov_b32 m0, 0
        ds_gws_barrier v4 gds
        global_load_dword v2, v1, s[6:7]; v_lshlrev_b32_e64 v1, 2, s2; s_waitcnt 0
        global_store_dword v1, v2, s[6:7] offset:4";
    let run = on_threads("gfx90a", 2);
    assert_eq!(run.passes(body), [WORKGROUPS; 1 + WORKGROUPS as usize]);
    assert_ne!(run.passes(&body.replace("ds_gws_barrier v4 gds", ""))[1], WORKGROUPS);
}

#[test]
fn a_wait_that_nothing_ends_is_a_fault() {
    let mut run = on_threads("gfx1100", 2);
    run.config.instruction_budget = 1 << 22;
    let fault = run.of(&run.assemble("poll: s_sleep 1; s_branch poll")).unwrap_err();
    assert_eq!(fault.kind, FaultKind::Endless);
    assert!(fault.detail.contains("no workgroup and no host"), "{fault}");
}

#[test]
fn a_fault_is_reported_although_an_earlier_workgroup_waits_for_its_author() {
    let body = "s_cmp_eq_u32 s2, 7; s_cbranch_scc0 poll; s_trap 2; poll: s_sleep 1; s_branch poll";
    for threads in [1, 3] {
        let run = on_threads("gfx1100", threads);
        let fault = run.of(&run.assemble(body)).unwrap_err();
        assert_eq!((fault.kind, fault.location.unwrap().workgroup[0]), (FaultKind::Trap, 7));
    }
}

#[test]
fn no_atomic_addition_is_lost_between_threads() {
    let body = "v_mov_b32 v2, 1; s_movk_i32 s8, 999
        again: global_atomic_add_u32 v1, v2, s[6:7]; s_sub_u32 s8, s8, 1; s_cbranch_scc0 again";
    assert_eq!(on_threads("gfx1100", 4).passes(body)[0], 1000 * WORKGROUPS);
}
