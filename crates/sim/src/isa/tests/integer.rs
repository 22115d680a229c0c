//! Vector instructions on integers and bits.

use super::harness::{
    GFX803, GFX900, GFX908, GFX950, GFX1030, GFX1100, GFX1100_WAVE64, OLD, check, check_all,
    check_lanes, int,
};

const EDGES: [u64; 9] =
    [0, 1, 31, 33, 0x80_0001, 0x7fff_ffff, 0x8000_0000, 0xdead_beef, 0xffff_ffff];

/// `exact` works on unbounded numbers, and the result is its low 32 bits.
#[track_caller]
fn unsigned(line: &str, exact: fn(i128, i128, i128) -> i128) {
    check_all(line, &EDGES, |sources, found| {
        let [a, b, c] = sources.map(i128::from);
        found == u64::from(exact(a, b, c) as u32)
    });
}

#[track_caller]
fn signed(line: &str, exact: fn(i128, i128, i128) -> i128) {
    check_all(line, &EDGES, |sources, found| {
        let [a, b, c] = sources.map(|bits| i128::from(bits as i32));
        found == u64::from(exact(a, b, c) as u32)
    });
}

#[test]
fn sums_and_differences_wrap() {
    unsigned("v_add_nc_u32_e32 v2, v4, v6", |a, b, _| a + b);
    unsigned("v_sub_nc_u32_e32 v2, v4, v6", |a, b, _| a - b);
    unsigned("v_subrev_nc_u32_e32 v2, v4, v6", |a, b, _| b - a);
    unsigned("v_add3_u32 v2, v4, v6, v8", |a, b, c| a + b + c);
    unsigned("v_xad_u32 v2, v4, v6, v8", |a, b, c| (a ^ b) + c);
}

#[test]
fn clamped_sums_saturate() {
    unsigned("v_add_nc_u32_e64 v2, v4, v6 clamp", |a, b, _| (a + b).min(0xffff_ffff));
    unsigned("v_sub_nc_u32_e64 v2, v4, v6 clamp", |a, b, _| (a - b).max(0));
    unsigned("v_subrev_nc_u32_e64 v2, v4, v6 clamp", |a, b, _| (b - a).max(0));
    signed("v_add_nc_i32 v2, v4, v6 clamp", |a, b, _| (a + b).clamp(-1 << 31, (1 << 31) - 1));
}

#[test]
fn products_give_their_low_or_their_high_word() {
    unsigned("v_mul_lo_u32 v2, v4, v6", |a, b, _| a * b);
    unsigned("v_mul_hi_u32 v2, v4, v6", |a, b, _| (a * b) >> 32);
    signed("v_mul_hi_i32 v2, v4, v6", |a, b, _| (a * b) >> 32);
}

#[test]
fn products_of_24_bits_ignore_the_top_byte() {
    const RANGE: i128 = 1 << 24;
    fn low_signed(value: i128) -> i128 {
        (value + RANGE / 2).rem_euclid(RANGE) - RANGE / 2
    }
    unsigned("v_mad_u32_u24 v2, v4, v6, v8", |a, b, c| (a % RANGE) * (b % RANGE) + c);
    unsigned("v_mul_hi_u32_u24_e32 v2, v4, v6", |a, b, _| ((a % RANGE) * (b % RANGE)) >> 32);
    signed("v_mad_i32_i24 v2, v4, v6, v8", |a, b, c| low_signed(a) * low_signed(b) + c);
}

#[test]
fn shifts_use_five_bits_of_their_count() {
    unsigned("v_lshlrev_b32_e32 v2, v4, v6", |count, value, _| value << (count & 31));
    unsigned("v_lshrrev_b32_e32 v2, v4, v6", |count, value, _| value >> (count & 31));
    signed("v_ashrrev_i32_e32 v2, v4, v6", |count, value, _| value >> (count & 31));
    unsigned("v_lshl_add_u32 v2, v4, v6, v8", |a, count, c| (a << (count & 31)) + c);
    unsigned("v_add_lshl_u32 v2, v4, v6, v8", |a, b, count| (a + b) << (count & 31));
    unsigned("v_alignbit_b32 v2, v4, v6, v8", |high, low, count| {
        (high << 32 | low) >> (count & 31)
    });
}

#[test]
fn the_least_the_greatest_and_the_median_follow_the_sign() {
    fn sorted(mut values: [i128; 3]) -> [i128; 3] {
        values.sort_unstable();
        values
    }
    unsigned("v_min3_u32 v2, v4, v6, v8", |a, b, c| sorted([a, b, c])[0]);
    unsigned("v_med3_u32 v2, v4, v6, v8", |a, b, c| sorted([a, b, c])[1]);
    signed("v_med3_i32 v2, v4, v6, v8", |a, b, c| sorted([a, b, c])[1]);
    signed("v_max3_i32 v2, v4, v6, v8", |a, b, c| sorted([a, b, c])[2]);
}

#[test]
fn lanes_that_are_off_keep_their_value() {
    let program = "s_mov_b64 exec, 0x100000002; v_add_nc_u32_e32 v2, 5, v0";
    check_lanes(
        GFX1100_WAVE64,
        program,
        |lane| if lane == 1 || lane == 32 { lane + 5 } else { OLD },
    );
}

#[test]
fn a_carry_passes_through_vcc() {
    check(
        GFX1100,
        &[
            (
                "v_add_co_u32 v2, vcc_lo, v4, v6; v_add_co_ci_u32_e32 v2, vcc_lo, v5, v7, vcc_lo",
                &[0x1_ffff_ffff, 0x2_0000_0001],
                4,
            ),
            (
                "v_add_co_u32 v2, vcc_lo, v4, v6; v_add_co_ci_u32_e32 v2, vcc_lo, v5, v7, vcc_lo",
                &[0x1_ffff_fffe, 0x2_0000_0001],
                3,
            ),
            (
                "v_sub_co_u32 v2, vcc_lo, v4, v6; v_sub_co_ci_u32_e32 v2, vcc_lo, v5, v7, vcc_lo",
                &[0x5_0000_0000, 0x2_0000_0001],
                2,
            ),
            // The carry that comes in is enough to make one go out.
            (
                "s_mov_b32 s1, -1; v_add_co_ci_u32_e64 v2, s0, v4, 0, s1; s_mov_b32 s0, s0",
                &[0xffff_ffff],
                0xffff_ffff,
            ),
        ],
    );
}

#[test]
fn only_gfx8_writes_a_carry_from_a_plain_add() {
    check(
        GFX803,
        &[("v_add_u32_e32 v2, vcc, v4, v6; s_mov_b64 s[0:1], vcc", &[0xffff_ffff, 1], u64::MAX)],
    );
    check(
        GFX900,
        &[(
            "s_mov_b64 vcc, 0; v_add_u32_e32 v2, v4, v6; s_mov_b64 s[0:1], vcc",
            &[0xffff_ffff, 1],
            0,
        )],
    );
}

#[test]
fn results_of_64_bits() {
    check(
        GFX1100,
        &[
            (
                "v_mad_u64_u32 v[2:3], null, v4, v6, v[8:9]",
                &[0xffff_ffff, 0xffff_ffff, 1 << 32],
                0xffff_ffff_0000_0001,
            ),
            ("v_mad_i64_i32 v[2:3], null, v4, v6, v[8:9]", &[int(-2), 3, 1], -5_i64 as u64),
            ("v_lshlrev_b64 v[2:3], v4, v[6:7]", &[64 + 33, 3], 3 << 33),
            ("v_ashrrev_i64 v[2:3], v4, v[6:7]", &[60, 1 << 63], -8_i64 as u64),
        ],
    );
}

#[test]
fn bit_fields() {
    check(
        GFX1100,
        &[
            ("v_bfe_u32 v2, v4, 8, 12", &[0x12ab_cd34], 0xbcd),
            ("v_bfe_i32 v2, v4, 8, 12", &[0x12ab_cd34], 0xffff_fbcd),
            ("v_bfe_i32 v2, v4, 8, 0", &[0xffff_ffff], 0),
            ("v_bfi_b32 v2, v4, v6, v8", &[0xff00, 0x1234, 0xabcd], 0x12cd),
            ("v_bfm_b32 v2, 4, 8", &[], 0xf00),
            ("v_bfrev_b32_e32 v2, v4", &[6], 0x6000_0000),
        ],
    );
}

#[test]
fn counts_of_bits_are_minus_one_with_no_bit_to_stop_at() {
    check(
        GFX1100,
        &[
            ("v_bcnt_u32_b32 v2, v4, 10", &[0xf0f], 18),
            ("v_clz_i32_u32_e32 v2, v4", &[0x100], 23),
            ("v_clz_i32_u32_e32 v2, v4", &[0], int(-1)),
            ("v_ctz_i32_b32_e32 v2, v4", &[0x100], 8),
            ("v_cls_i32_e32 v2, v4", &[0xfff0_0000], 12),
            ("v_cls_i32_e32 v2, v4", &[0xffff_ffff], int(-1)),
        ],
    );
    check(
        GFX900,
        &[("v_ffbh_u32_e32 v2, v4", &[0x100], 23), ("v_ffbl_b32_e32 v2, v4", &[0], int(-1))],
    );
}

#[test]
fn a_permutation_picks_bytes_signs_and_constants() {
    check(
        GFX1100,
        &[
            ("v_perm_b32 v2, v4, v6, v8", &[0x8877_6655, 0x4433_2211, 0x0007_0304], 0x1188_4455),
            ("v_perm_b32 v2, v4, v6, v8", &[0x8877_6655, 0x4433_2211, 0x0d0c_0b08], 0xff00_ff00),
        ],
    );
}

#[test]
fn dot_products_of_bytes_take_each_sign() {
    check(
        GFX1100,
        &[
            ("v_dot4_i32_iu8 v2, v4, v6, v8", &[0xff02_0304, 0x0201_0101, 100], 619),
            ("v_dot4_i32_iu8 v2, v4, v6, v8 neg_lo:[1,0,0]", &[0xff02_0304, 0x0201_0101, 100], 107),
        ],
    );
    check(
        GFX908,
        &[
            ("v_dot4_i32_i8 v2, v4, v6, v8", &[0x8000_0000, 0x8000_0000, 1], 0x4001),
            ("v_dot4_i32_i8 v2, v4, v6, v8 clamp", &[1, 1, 0x7fff_ffff], 0x7fff_ffff),
        ],
    );
}

#[test]
fn a_truth_table_gives_any_function_of_three_bits() {
    check(
        GFX950,
        &[
            ("v_bitop3_b32 v2, v4, v6, v8 bitop3:0x9c", &[0xf0, 0xcc, 0xaa], 0x9c),
            (
                "v_bitop3_b32 v2, v4, v6, v8 bitop3:0x96",
                &[0x1234, 0xff00, 0x0ff0],
                0x1234 ^ 0xff00 ^ 0x0ff0,
            ),
        ],
    );
}

#[test]
fn a_16_bit_result_clears_the_upper_half_only_on_gcn() {
    check(
        GFX900,
        &[
            ("v_add_u16_e32 v2, v4, v6", &[0xffff, 3], 2),
            ("v_mad_u16 v2, v4, v6, v8", &[2, 3, 1], 0x1111_0007),
        ],
    );
    check(GFX1030, &[("v_add_nc_u16 v2, v4, v6", &[0xffff, 3], 0x1111_0002)]);
    check(GFX1100, &[("v_add_nc_u16 v2.h, v4.h, v6.l", &[0x5_0000, 3], 0x0008_1111)]);
}

#[test]
fn sub_dword_addressing_takes_and_places_fields() {
    check(
        GFX900,
        &[
            (
                "v_mov_b32_sdwa v2, v4 dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2",
                &[0x1280_5678],
                0x80,
            ),
            (
                "v_mov_b32_sdwa v2, sext(v4) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:BYTE_2",
                &[0x1280_5678],
                0xffff_ff80,
            ),
            (
                "v_mov_b32_sdwa v2, v4 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1",
                &[0x1280_5678],
                0x1111_8011,
            ),
            (
                "v_mov_b32_sdwa v2, v4 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:WORD_1",
                &[0x1280_5678],
                0xffff_8000,
            ),
        ],
    );
}

#[test]
fn a_dual_issue_pair_reads_before_it_writes() {
    check(
        GFX1100,
        &[(
            "v_dual_mov_b32 v4, v7 :: v_dual_mov_b32 v7, v4; v_lshl_add_u32 v2, v7, 8, v4",
            &[1, 2 << 32],
            0x102,
        )],
    );
}

#[test]
fn three_halves_are_ordered_by_their_type() {
    for (name, place) in [("min3", 0), ("med3", 1), ("max3", 2)] {
        for is_signed in [false, true] {
            let kind = if is_signed { "i16" } else { "u16" };
            let number = |bits: u64| if is_signed { i32::from(bits as i16) } else { bits as i32 };
            let line = format!("v_{name}_{kind} v2, v4, v6, v8");
            check_all(&line, &[0, 1, 0x7fff, 0x8000, 0xffff], |sources, found| {
                let mut sorted = sources.map(number);
                sorted.sort_unstable();
                number(found & 0xffff) == sorted[place]
            });
        }
    }
}
