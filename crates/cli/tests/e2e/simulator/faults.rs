//! Each check passes a sound kernel, and finds the fault in a copy that is broken on purpose.

use rocsmith_sim::FaultKind::{self, *};
use rocsmith_sim::{Checks, Fault};

use super::{Run, assemble};
use crate::support::assert_has;

const LOAD: &str = "global_load_b32 v2, v1, s[4:5]";
const STORE: &str = "global_store_b32 v1, v2, s[6:7]";

/// The instruction's start, the workgroup, the wave and the lane.
type Place<'a> = (&'a str, u32, u32, u32);

impl Run<'_> {
    /// Asserts that `body` passes, and that with one edit it faults.
    #[track_caller]
    pub(super) fn breaks(
        &self,
        body: &str,
        edit: (&str, &str),
        kind: FaultKind,
        place: Place<'_>,
    ) -> Fault {
        self.passes(body);
        assert!(body.contains(edit.0));
        let fault = self.of(&self.assemble(&body.replacen(edit.0, edit.1, 1))).unwrap_err();
        let location = fault.location.as_ref().unwrap();
        assert!(location.instruction.starts_with(place.0), "{fault}");
        let found = (fault.kind, location.workgroup, location.wave, location.lane);
        assert_eq!(found, (kind, [place.1, 0, 0], place.2, place.3), "{fault}");
        fault
    }
}

#[test]
fn a_report_names_the_kernel_instruction_workgroup_and_lane() {
    let body = format!("v_lshl_add_u32 v1, s2, 7, v1; v_mov_b32 v2, 1; {STORE} offset:0");
    let run = Run { workgroup: 32, ..Run::default() };
    let fault =
        run.breaks(&body, ("offset:0", "offset:9"), OutOfBounds, ("global_store", 1, 0, 29));
    let text = fault.to_string();
    assert_has(
        &text,
        &[
            "ends 1 bytes past the end of the output (256 bytes",
            "kernel k\n",
            ": global_store_b32 v1, v2, s[6:7] offset:9",
            "workgroup (1, 0, 0), wave 0, lane 29",
        ],
    );
}

#[test]
fn accesses_outside_each_kind_of_memory() {
    let run = Run::default();
    let before = ("offset:0", "offset:-4");
    run.breaks(&format!("{LOAD} offset:0"), before, OutOfBounds, ("global_load", 0, 0, 0));
    let scalar = "s_load_b64 s[8:9], s[4:5], 248";
    run.breaks(scalar, ("248", "252"), OutOfBounds, ("s_load_b64", 0, 0, 0));
    let lds = "ds_store_b32 v1, v0 offset:768";
    run.breaks(lds, ("768", "776"), LdsOutOfBounds, ("ds_store", 0, 1, 30));
    // Far beyond LDS is where kernels send the lanes that they want dropped.
    let parked = "v_mov_b32 v2, 0xf00000; ds_store_b32 v2, v0";
    run.breaks(parked, ("0xf00000", "-4"), LdsOutOfBounds, ("ds_store", 0, 0, 0));
    let scratch = "scratch_store_b32 off, v0, off offset:12";
    run.breaks(scratch, ("12", "16"), OutOfBounds, ("scratch_store", 0, 0, 0));
    run.breaks("v_mov_b32 v15, 0", ("v15", "v16"), OutOfBounds, ("v_mov_b32", 0, 0, 0));
    let jump = "s_getpc_b64 s[8:9]; s_add_u32 s8, s8, 8; s_setpc_b64 s[8:9]";
    run.breaks(jump, (", 8;", ", 9;"), OutOfBounds, ("s_setpc", 0, 0, 0));
}

#[test]
fn a_buffer_hides_what_is_beyond_its_size_but_not_a_wrong_size() {
    let body = format!(
        "s_mov_b64 s[8:9], s[4:5]; s_mov_b32 s10, 256; s_mov_b32 s11, 0x31004000
        buffer_load_b64 v[2:3], v1, s[8:11], 0 offen offset:8; s_waitcnt vmcnt(0)
        v_lshl_add_u32 v2, v3, 16, v2; {STORE}"
    );
    let run = Run::default();
    assert_eq!(run.passes(&body)[60..], [163 << 16 | 162, 163, 0, 0]);
    run.breaks(&body, ("256", "260"), OutOfBounds, ("buffer_load", 0, 1, 29));
}

/// Its last three lanes read words that were never written.
fn with_unwritten() -> Run<'static> {
    Run { input: (100..161).collect(), unwritten: 3, ..Run::default() }
}

#[test]
fn a_result_that_depends_on_unwritten_memory() {
    let run = with_unwritten();
    let start = format!("{LOAD}; s_waitcnt vmcnt(0)");
    let place = ("global_store", 0, 1, 29);
    // An integer zero hides its other factor. A floating-point zero does not hide a NaN.
    let scaled = format!("{start}; v_mul_lo_u32 v2, 0, v2; {STORE}");
    let fault = run.breaks(&scaled, ("v_mul_lo_u32", "v_mul_f32"), Uninitialized, place);
    assert!(fault.detail.contains("the first read was of byte 244 of the input"), "{fault}");

    let masked = format!("{start}; v_cmpx_gt_u32 61, v0; {STORE}");
    run.breaks(&masked, ("61", "62"), Uninitialized, place);
    let through_lds = format!(
        "{start}; ds_store_b32 v1, v2; ds_load_b32 v2, v1; s_waitcnt lgkmcnt(0); v_cmpx_gt_u32 61, v0; {STORE}"
    );
    run.breaks(&through_lds, ("61", "62"), Uninitialized, place);
    let address = format!("{start}; v_and_b32 v2, 0, v2; global_load_b32 v3, v2, s[4:5]");
    run.breaks(&address, ("v2, 0,", "v2, 4,"), Uninitialized, ("global_load_b32 v3", 0, 1, 29));
    let branch = format!(
        "{start}; v_readlane_b32 s8, v2, 0; s_cmp_eq_u32 s8, 0; s_cbranch_scc1 over; global_store_b32 v1, v0, s[6:7]; over:"
    );
    run.breaks(&branch, ("v2, 0;", "v2, 31;"), Uninitialized, ("s_cbranch", 0, 1, 0));
    let atomic = "global_atomic_swap_b32 v1, v0, s[4:5]";
    run.breaks(atomic, ("swap_b32", "add_u32"), Uninitialized, ("global_atomic", 0, 1, 29));
}

#[test]
fn a_branch_on_unwritten_memory_is_a_fault_only_if_it_changes_what_is_stored() {
    let run = Run { input: Vec::new(), unwritten: 64, ..Run::default() };
    let body = format!(
        "global_load_b32 v3, v1, s[4:5]; v_mov_b32 v2, 1; s_waitcnt 0; v_readlane_b32 s8, v3, 0
        s_cmp_eq_u32 s8, 0; s_cbranch_scc1 other; v_mov_b32 v4, 2; s_branch both
        other: v_mov_b32 v5, 3; both: {STORE}"
    );
    run.breaks(&body, ("v4, 2", "v2, 2"), Uninitialized, ("global_store", 0, 0, 0));
    run.breaks(&body, ("v5, 3", "v2, 3"), Uninitialized, ("global_store", 0, 0, 0));
    run.breaks(&body, ("v_mov_b32 v4, 2", "s_barrier"), Uninitialized, ("s_cbranch", 0, 0, 0));
    let counted = ("v_mov_b32 v4, 2", "again: s_sub_u32 s8, s8, 1; s_cbranch_scc0 again");
    run.breaks(&body, counted, Uninitialized, ("s_cbranch_scc1", 0, 0, 0));
}

#[test]
fn unwritten_lds_and_scratch_are_followed_byte_by_byte() {
    let run = Run::default();
    let place = ("global_store", 0, 0, 0);
    for (store, load) in [
        ("ds_store_b16 v1, v0", "ds_load_b32 v2, v1"),
        ("scratch_store_b16 off, v0, off", "scratch_load_b32 v2, off, off"),
    ] {
        let body = format!("{store}; {load}; s_waitcnt 0; v_and_b32 v2, 0xffff, v2; {STORE}");
        run.breaks(&body, ("0xffff", "0x1ffff"), Uninitialized, place);
    }
}

#[test]
fn a_register_used_before_its_wait() {
    let run = Run::default();
    let two = format!("{LOAD}; global_load_b32 v3, v1, s[4:5]; s_waitcnt vmcnt(1); {STORE}");
    let fault = run.breaks(&two, ("vmcnt(1)", "vmcnt(2)"), MissingWait, ("global_store", 0, 0, 0));
    assert!(fault.detail.contains("v2 is read") && fault.detail.contains("vmcnt(1)"), "{fault}");
    run.breaks(&two, (STORE, "v_mov_b32 v3, 0"), MissingWait, ("v_mov_b32", 0, 0, 0));

    let lds = format!("ds_store_b32 v1, v0; ds_load_b32 v2, v1; s_waitcnt lgkmcnt(0); {STORE}");
    run.breaks(&lds, ("lgkmcnt", "vmcnt"), MissingWait, ("global_store", 0, 0, 0));
    // Scalar loads return in any order, so only a wait for all of them tells anything.
    let scalar = "s_load_b32 s8, s[4:5], 0; s_load_b32 s9, s[4:5], 4; s_waitcnt lgkmcnt(0); v_mov_b32 v2, s8";
    run.breaks(scalar, ("lgkmcnt(0)", "lgkmcnt(1)"), MissingWait, ("v_mov_b32", 0, 0, 0));
    let lanes =
        format!("s_mov_b32 exec_lo, 0xf0; {LOAD}; s_mov_b32 exec_lo, 0x0f; v_mov_b32 v2, 0");
    run.breaks(&lanes, ("0x0f", "0x2f"), MissingWait, ("v_mov_b32", 0, 0, 5));
}

#[test]
fn the_halves_of_a_register_wait_apart_and_arithmetic_beside_a_load_is_counted() {
    let run = Run::default();
    let start = "v_mov_b32 v2, 0; global_load_d16_hi_b16 v2, v1, s[4:5]";
    let store = format!("{start}; ds_store_b16 v1, v2");
    run.breaks(&store, ("store_b16", "store_b16_d16_hi"), MissingWait, ("ds_store", 0, 0, 0));
    let hazards = |body: &str| run.of(&assemble(body, 32)).unwrap().1.half_hazards;
    assert_eq!(hazards(&store), 0);
    assert_eq!(hazards(&format!("{start}; v_cvt_f32_f16 v3, v2.l")), 2);
}

#[test]
fn lds_races_in_each_order() {
    let run = Run::default();
    // The waves exchange values, and then each overwrites what the other has read.
    let body = format!(
        "ds_store_b32 v1, v0; s_barrier; v_xor_b32 v3, 128, v1; ds_load_b32 v2, v3
        s_waitcnt lgkmcnt(0);s_barrier; v_cmpx_lt_u32 35, v0; ds_store_b32 v1, v2; {STORE}"
    );
    assert_eq!(run.passes(&body)[36..40], [4, 5, 6, 7]);
    let fault = run.breaks(&body, (";s_barrier", ""), LdsRace, ("ds_store", 0, 1, 4));
    assert!(fault.detail.contains("writes LDS at 0x90, which wave 0 used"), "{fault}");

    let read = "ds_store_b32 v1, v0; s_barrier; v_and_b32 v3, 127, v1; ds_load_b32 v2, v3";
    run.breaks(read, ("s_barrier", ""), LdsRace, ("ds_load", 0, 1, 0));
    // It is a race even if this data happens to hide it.
    let again = format!("ds_store_b32 v1, v0;s_barrier; {read}");
    run.breaks(&again, ("; s_barrier", ""), LdsRace, ("ds_load", 0, 1, 0));
}

#[test]
fn waves_may_store_the_same_value_and_share_atomic_operations() {
    let run = Run::default();
    let same = "v_mov_b32 v2, 0; ds_store_b32 v2, v2; ds_load_b32 v3, v2; s_nop 0";
    run.breaks(same, ("v2, v2", "v2, v0"), LdsRace, ("ds_store", 0, 1, 0));
    let second = "v_cmpx_lt_u32 31, v0";
    run.breaks(
        same,
        ("s_nop 0", &format!("{second}; ds_store_b32 v2, v0")),
        LdsRace,
        ("ds_store", 0, 1, 0),
    );

    let count = "v_mov_b32 v2, 0; v_cmpx_gt_u32 32, v0; ds_store_b32 v2, v2; s_mov_b32 exec_lo, -1
        s_barrier; ds_add_u32 v2, v0;s_barrier; ds_load_b32 v3, v2";
    run.breaks(count, ("s_barrier;", ""), LdsRace, ("ds_add", 0, 1, 0));
    run.breaks(count, (";s_barrier", ""), LdsRace, ("ds_add", 0, 1, 0));
    run.breaks(count, (";s_barrier", &format!(";{second}")), LdsRace, ("ds_load", 0, 1, 0));
}

#[test]
fn bytes_that_are_no_instruction_are_not_stepped_over() {
    for words in [".long 0, 0, 0, 0", ".long 0x7e100401", ".long 0xffffffff"] {
        let kernel = assemble(words, 32);
        assert_eq!(Run::default().of(&kernel).unwrap_err().kind, Unsupported, "{words}");
    }
}

#[test]
fn a_kernel_that_never_ends() {
    let mut run = Run { workgroup: 32, ..Run::default() };
    run.config.instruction_budget = 100_000;
    let body = "s_mov_b32 exec_lo, 8; s_cmp_eq_u32 s2, 2; again: s_cbranch_scc1 again";
    run.breaks(body, ("s2, 2", "s2, 1"), Endless, ("s_cbranch_scc1", 1, 0, 3));
    let barriers = assemble("again: s_barrier; s_branch again", 32);
    assert_eq!(run.of(&barriers).unwrap_err().kind, Endless);
}

#[test]
fn what_is_not_modelled_is_named_when_it_is_reached() {
    let run = Run::default();
    for (text, name) in [
        ("v_cubeid_f32 v2, v0, v0, v0", "`v_cubeid_f32`"),
        ("v_wmma_i32_16x16x16_iu4 v[8:15], v[2:3], v[4:5], 0", "`v_wmma_i32_16x16x16_iu4`"),
        ("ds_store_b32 v1, v0 gds", "`gds`"),
        ("s_mov_b32 s8, ttmp9", "`ttmp9`"),
    ] {
        let body = format!("s_branch over; {text}; over:");
        let fault = run.breaks(&body, ("s_branch over", ""), Unsupported, (text, 0, 0, 0));
        assert!(fault.detail.contains(name), "{fault}");
        assert!(assemble(&body, 32).inspect("k").unwrap().unknown[0].contains(name));
    }
    run.breaks("s_nop 2", ("s_nop", "s_trap"), Trap, ("s_trap", 0, 0, 0));
}

#[test]
fn each_check_can_be_turned_off() {
    type Switch = fn(&mut Checks) -> &mut bool;
    let cases: [(&str, Switch); 4] = [
        ("ds_store_b32 v1, v0 offset:1000", |checks| &mut checks.lds_bounds),
        (&format!("{LOAD}; s_waitcnt 0; {STORE}"), |checks| &mut checks.uninitialized),
        (&format!("{LOAD}; v_mov_b32 v3, v2"), |checks| &mut checks.waitcnt),
        ("v_mov_b32 v2, 0; ds_store_b32 v2, v0", |checks| &mut checks.lds_races),
    ];
    for (body, check) in cases {
        let mut run = with_unwritten();
        let kernel = assemble(body, 32);
        run.of(&kernel).unwrap_err();
        *check(&mut run.config.checks) = false;
        run.of(&kernel).unwrap();
    }
}
