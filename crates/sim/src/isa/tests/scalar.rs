//! Scalar arithmetic and branches.

use super::harness::{GFX900, GFX1100, GFX1201, Workgroup, check, halves, int, single};
use crate::FaultKind;
use crate::isa::Flow;

#[test]
fn scc_is_the_carry_of_an_unsigned_sum_and_the_overflow_of_a_signed_one() {
    check(
        GFX1100,
        &[
            ("s_add_u32 s0, s8, s10; s_cselect_b32 s0, 1, 0", &[0xffff_ffff, 1], 1),
            ("s_add_u32 s0, s8, s10; s_cselect_b32 s0, 1, 0", &[0x7fff_ffff, 1], 0),
            ("s_add_i32 s0, s8, s10; s_cselect_b32 s0, 1, 0", &[0xffff_ffff, 1], 0),
            ("s_add_i32 s0, s8, s10; s_cselect_b32 s0, 1, 0", &[0x7fff_ffff, 1], 1),
            ("s_add_u32 s0, s8, s10; s_addc_u32 s1, s9, s11", &[0x1_ffff_ffff, 0x2_0000_0001], 4),
            ("s_add_u32 s0, s8, lit(0xffffffff)", &[7], 6),
            ("s_sub_u32 s0, s8, s10; s_subb_u32 s1, s9, s11", &[0x5_0000_0000, 0x2_0000_0001], 2),
        ],
    );
    check(
        GFX1201,
        &[
            (
                "s_add_co_u32 s0, s8, s10; s_add_co_ci_u32 s1, s9, s11",
                &[0x1_ffff_ffff, 0x2_0000_0001],
                4,
            ),
            ("s_add_nc_u64 s[0:1], s[8:9], s[10:11]", &[0x1_ffff_ffff, 1], 0x2_0000_0000),
        ],
    );
}

#[test]
fn products_shifts_and_extremes_follow_the_sign_and_the_width() {
    check(
        GFX1100,
        &[
            ("s_mul_i32 s0, s8, -3", &[5], int(-15)),
            ("s_mul_hi_u32 s0, s8, 4", &[0xffff_ffff], 3),
            ("s_mul_hi_i32 s0, s8, 4", &[0xffff_ffff], int(-1)),
            ("s_lshl_b32 s0, s8, 33", &[3], 6),
            ("s_lshl_b64 s[0:1], s[8:9], 33", &[3], 3 << 33),
            ("s_ashr_i32 s0, s8, 4", &[0x8000_0000], 0xf800_0000),
            ("s_lshr_b32 s0, s8, 4", &[0x8000_0000], 0x0800_0000),
            ("s_min_i32 s0, s8, 1", &[int(-1)], int(-1)),
            ("s_min_u32 s0, s8, 1", &[int(-1)], 1),
        ],
    );
}

#[test]
fn bit_fields_and_counts() {
    check(
        GFX1100,
        &[
            // The second source has the width in its upper half, and the offset in its lower.
            ("s_bfe_u32 s0, s8, 0xc0008", &[0x12ab_cd34], 0xbcd),
            ("s_bfe_i32 s0, s8, 0xc0008", &[0x12ab_cd34], 0xffff_fbcd),
            ("s_bfe_u32 s0, s8, 8", &[0x12ab_cd34], 0),
            ("s_bfm_b32 s0, 4, 8", &[], 0xf00),
            ("s_bcnt1_i32_b64 s0, s[8:9]", &[0xf_0000_0003], 6),
            ("s_ctz_i32_b64 s0, s[8:9]", &[1 << 40], 40),
            ("s_clz_i32_u32 s0, s8", &[0], int(-1)),
            ("s_bitset0_b32 s0, 4", &[], 0x1111_1101),
            ("s_pack_lh_b32_b16 s0, s8, s10", &[0x1111_2222, 0x3333_4444], 0x3333_2222),
        ],
    );
}

#[test]
fn a_16_bit_constant_is_extended_by_the_instructions_sign() {
    check(
        GFX1100,
        &[
            ("s_movk_i32 s0, 0x8000", &[], 0xffff_8000),
            ("s_addk_i32 s8, 0xffff", &[10], 9),
            ("s_mulk_i32 s8, 0xfffe", &[10], int(-20)),
            ("s_cmpk_eq_u32 s8, 0x8000; s_cselect_b32 s0, 1, 0", &[0x8000], 1),
            ("s_cmpk_eq_i32 s8, 0x8000; s_cselect_b32 s0, 1, 0", &[0x8000], 0),
        ],
    );
}

#[test]
fn a_bitwise_result_sets_scc_and_a_move_leaves_it() {
    check(
        GFX1100,
        &[
            ("s_and_b32 s0, s8, 2; s_cselect_b32 s0, 1, 0", &[1], 0),
            ("s_and_b32 s0, s8, 1; s_mov_b32 s0, 0; s_cselect_b32 s0, 1, 0", &[1], 1),
            ("s_and_not1_b32 s0, s8, s10", &[0b1100, 0b1010], 0b0100),
        ],
    );
    check(GFX900, &[("s_andn2_b32 s0, s8, s10", &[0b1100, 0b1010], 0b0100)]);
}

#[test]
fn saveexec_gives_the_old_mask_and_sets_the_new() {
    check(
        GFX900,
        &[
            (
                "s_mov_b64 exec, s[8:9]; s_and_saveexec_b64 s[0:1], s[10:11]",
                &[0xff << 32, 0xf0f << 32],
                0xff << 32,
            ),
            (
                "s_mov_b64 exec, s[8:9]; s_and_saveexec_b64 s[0:1], s[10:11]
                s_mov_b64 s[0:1], exec",
                &[0xff << 32, 0xf0f << 32],
                0xf << 32,
            ),
        ],
    );
}

#[test]
fn scalar_floating_point() {
    check(
        GFX1201,
        &[
            ("s_mul_f32 s0, s8, s10", &[single(1.5), single(-2.0)], single(-3.0)),
            ("s_fmac_f32 s12, s8, s10", &[single(1.5), single(2.0), single(1.0)], single(4.0)),
            ("s_cvt_hi_f32_f16 s0, s8", &[halves(1.0, 2.0)], single(2.0)),
            ("s_cmp_lt_f32 s8, s10; s_cselect_b32 s0, 1, 0", &[single(-2.0), single(-1.0)], 1),
            ("v_s_rcp_f32 s0, s8", &[single(4.0)], single(0.25)),
        ],
    );
}

#[test]
fn a_branch_is_taken_on_its_condition() {
    for (program, expected) in [
        ("s_cmp_lt_i32 -1, 0; s_cbranch_scc1 3", Flow::Branch),
        ("s_cmp_lt_u32 -1, 0; s_cbranch_scc1 3", Flow::Next),
        ("s_mov_b64 vcc, 0; s_cbranch_vccz 3", Flow::Branch),
        ("s_mov_b64 vcc, 0; s_mov_b32 vcc_hi, 1; s_cbranch_vccz 3", Flow::Next),
        ("s_cbranch_execz 3", Flow::Next),
        ("s_mov_b64 s[0:1], 64; s_setpc_b64 s[0:1]", Flow::Jump(64)),
    ] {
        assert_eq!(Workgroup::new(GFX900).run(0, program), expected, "{program}");
    }
}

#[test]
fn what_is_not_modelled_is_refused_by_name() {
    for (line, name) in [
        ("s_wqm_b32 s0, s1", "`s_wqm_b32`"),
        ("s_mov_b32 s0, ttmp9", "`ttmp9`"),
        ("v_mul_lo_u32 v2, v0, v0 clamp", "`clamp`"),
        ("ds_store_b32 v1, v0 gds", "`gds`"),
    ] {
        Workgroup::new(GFX1100).faults(0, line, FaultKind::Unsupported, name);
    }
}

#[test]
fn scc_can_be_an_operand() {
    check(GFX1100, &[("s_cmp_eq_u32 s8, 5; v_mov_b32_e32 v2, src_scc", &[5], 1)]);
    check(GFX1100, &[("s_cmp_eq_u32 s8, 5; s_mov_b32 s0, src_scc", &[6], 0)]);
}

#[test]
fn a_clock_goes_forward_at_each_reading() {
    let program = "s_getreg_b32 s8, hwreg(HW_REG_SHADER_CYCLES, 0, 20); s_memrealtime s[10:11]
        s_cmp_gt_u32 s10, s8; s_cselect_b32 s0, 1, 0";
    check(GFX1100, &[(program, &[], 1)]);
}
