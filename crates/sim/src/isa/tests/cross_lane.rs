//! Instructions that move values between lanes.

use super::harness::{GFX900, GFX1100, GFX1100_WAVE64, OLD, Workgroup, check, check_lanes};
use crate::FaultKind::{MissingWait, Unsupported};

#[test]
fn data_parallel_primitives_stay_within_a_row() {
    let moved = |control: &str, expected: fn(u32) -> u32| {
        check_lanes(GFX1100_WAVE64, &format!("v_mov_b32_dpp v2, v0 {control}"), expected);
    };
    moved("quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf", |lane| lane ^ 1);
    moved("row_shl:3", |lane| if lane % 16 < 13 { lane + 3 } else { OLD });
    moved("row_shr:3 bound_ctrl:1", |lane| if lane % 16 >= 3 { lane - 3 } else { 0 });
    moved("row_ror:1", |lane| if lane % 16 == 0 { lane + 15 } else { lane - 1 });
    moved("row_half_mirror", |lane| lane / 8 * 8 + 7 - lane % 8);
    moved("row_share:5", |lane| lane / 16 * 16 + 5);
    moved("row_xmask:9", |lane| lane ^ 9);
    moved("dpp8:[7,7,7,7,0,0,0,0]", |lane| lane / 8 * 8 + if lane % 8 < 4 { 7 } else { 0 });
}

#[test]
fn row_and_bank_masks_choose_the_lanes_that_are_written() {
    let line = "v_add_u32_dpp v2, v0, v1 row_mirror row_mask:0x4 bank_mask:0x2";
    check_lanes(
        GFX900,
        line,
        |lane| if (36..40).contains(&lane) { 79 - lane + 4 * lane } else { OLD },
    );
}

#[test]
fn a_lane_that_is_off_is_read_only_on_request() {
    let program = "s_mov_b32 exec_lo, 1; v_mov_b32_dpp v2, v0 row_shl:1";
    check_lanes(GFX1100, program, |_| OLD);
    check_lanes(GFX1100, &format!("{program} fi:1"), |lane| if lane == 0 { 1 } else { OLD });
}

#[test]
fn permutes_reach_the_whole_wave_except_on_gfx10_and_gfx11() {
    for (dialect, reach) in [(GFX900, 64), (GFX1100, 32), (GFX1100_WAVE64, 32)] {
        let rotated = |lane: u32, by: u32| lane / reach * reach + (lane + by) % reach;
        check_lanes(dialect, "ds_bpermute_b32 v2, v1, v0 offset:4", |lane| rotated(lane, 1));
        check_lanes(dialect, "ds_permute_b32 v2, v1, v0 offset:4", |lane| rotated(lane, reach - 1));
    }
}

#[test]
fn permlane_selects_in_its_own_row_or_in_the_other() {
    let select = "s_mov_b32 s8, 0x89abcdef; s_mov_b32 s9, 0x1234567";
    check_lanes(GFX1100, &format!("{select}; v_permlane16_b32 v2, v0, s8, s9"), |lane| lane ^ 15);
    check_lanes(GFX1100, &format!("{select}; v_permlanex16_b32 v2, v0, s8, s9"), |lane| lane ^ 31);
}

#[test]
fn single_lanes_and_lane_numbers_follow_the_wave_size() {
    for (dialect, lanes) in [(GFX1100, 32), (GFX1100_WAVE64, 64)] {
        check_lanes(
            dialect,
            "v_mbcnt_lo_u32_b32 v2, -1, 0; v_mbcnt_hi_u32_b32 v2, -1, v2",
            |lane| lane,
        );
        let program = "v_readlane_b32 s8, v0, 40; v_writelane_b32 v2, s8, 2";
        check_lanes(dialect, program, |lane| if lane == 2 { 40 % lanes } else { OLD });
    }
}

#[test]
fn the_first_lane_is_the_lowest_that_is_on_or_else_lane_zero() {
    check(
        GFX900,
        &[
            ("s_mov_b64 exec, s[8:9]; v_readfirstlane_b32 s0, v0", &[0x30 << 32], 36),
            ("s_mov_b64 exec, 0; v_readfirstlane_b32 s0, v0", &[], 0),
        ],
    );
}

#[test]
fn on_gcn_they_also_cross_rows() {
    // The destination is the source, so a lane must not see another's new value.
    let moved = |control: &str, expected: fn(u32) -> u32| {
        check_lanes(GFX900, &format!("v_mov_b32 v2, v0; v_mov_b32_dpp v2, v2 {control}"), expected);
    };
    moved(
        "row_bcast:15 row_mask:0xa",
        |lane| if lane / 16 % 2 == 1 { lane / 16 * 16 - 1 } else { lane },
    );
    moved("row_bcast:31 row_mask:0xc", |lane| lane.min(31));
    moved("wave_shl:1 bound_ctrl:1", |lane| (lane + 1) % 64);
    moved("wave_shr:1", |lane| lane.saturating_sub(1));
    moved("wave_rol:1", |lane| (lane + 1) % 64);
    moved("wave_ror:1", |lane| (lane + 63) % 64);
}

#[test]
fn a_swizzle_stays_within_32_lanes_and_needs_a_wait() {
    let swizzled = |control: u16, expected: fn(u32) -> u32| {
        check_lanes(GFX900, &format!("ds_swizzle_b32 v2, v0 // {control:x}"), expected);
    };
    swizzled(15 << 5, |lane| lane / 32 * 32 + 15);
    swizzled(0x1f | 16 << 10, |lane| lane ^ 16);
    swizzled(0x8000 | 0b00_01_10_11, |lane| lane ^ 3);
    let mut workgroup = Workgroup::new(GFX900);
    workgroup.faults(0, "ds_swizzle_b32 v2, v0; v_mov_b32 v3, v2", MissingWait, "lgkmcnt(0)");
    workgroup.faults(1, "ds_swizzle_b32 v2, v0 offset:swizzle(FFT,5) // e005", Unsupported, "FFT");
}

#[test]
fn halves_of_registers_swap() {
    let both = "v_swap_b16 v4.h, v6.l; v_xor_b32 v2, v4, v6";
    check(GFX1100, &[(both, &[0x1000_0200, 0x0030_0004], 0x0004_0200 ^ 0x0030_1000)]);
}
