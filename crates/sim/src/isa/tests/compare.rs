//! Vector comparisons, and the lane masks that they give.

use super::harness::{GFX900, GFX1100, GFX1100_WAVE64, check, check_all, single};

/// `holds` says, from the sources' bits, whether `comparison` is true.
#[track_caller]
fn compare(comparison: &str, values: &[u64], holds: impl Fn(u64, u64) -> bool) {
    let program = format!("{comparison}; v_cndmask_b32_e64 v2, 0, 1, vcc_lo");
    check_all(&program, values, |[a, b, _], found| found == u64::from(holds(a, b)));
}

#[test]
fn integers_compare_by_their_sign_and_width() {
    let values = [0, 1, 0x8000, 0x8000_0000, 1 << 32, u64::MAX];
    compare("v_cmp_lt_u32_e32 vcc_lo, v4, v6", &values, |a, b| (a as u32) < b as u32);
    compare("v_cmp_ge_i32_e32 vcc_lo, v4, v6", &values, |a, b| a as i32 >= b as i32);
    compare("v_cmp_gt_i16_e32 vcc_lo, v4.l, v6.l", &values, |a, b| a as i16 > b as i16);
    compare("v_cmp_ne_u64_e32 vcc_lo, v[4:5], v[6:7]", &values, |a, b| a != b);
    compare("v_cmp_le_i64_e32 vcc_lo, v[4:5], v[6:7]", &values, |a, b| a as i64 <= b as i64);
}

#[test]
fn only_the_negated_predicates_hold_for_a_nan() {
    use std::cmp::Ordering::{Equal, Greater, Less};

    let values = [0.0, -0.0, 1.0, -1.0, f32::NAN].map(single);
    let order = |a: u64, b: u64| f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32));
    for (name, negation, orders) in [
        ("lt", "nlt", &[Less][..]),
        ("eq", "neq", &[Equal]),
        ("le", "nle", &[Less, Equal]),
        ("gt", "ngt", &[Greater]),
        ("lg", "nlg", &[Less, Greater]),
        ("ge", "nge", &[Greater, Equal]),
        ("o", "u", &[Less, Equal, Greater]),
    ] {
        let holds = |a, b| order(a, b).is_some_and(|order| orders.contains(&order));
        compare(&format!("v_cmp_{name}_f32_e32 vcc_lo, v4, v6"), &values, holds);
        compare(&format!("v_cmp_{negation}_f32_e32 vcc_lo, v4, v6"), &values, |a, b| !holds(a, b));
    }
}

#[test]
fn each_class_of_float_has_one_bit() {
    // A signalling and a quiet NaN, and then from -∞ to +∞.
    let classes = [
        0x7f80_0001,
        0x7fc0_0000,
        0xff80_0000,
        0xbf80_0000,
        0x8000_0001,
        0x8000_0000,
        0,
        1,
        0x3f80_0000,
        0x7f80_0000,
    ];
    let line = "v_cmp_class_f32_e64 s0, v4, v6";
    for (bit, value) in classes.into_iter().enumerate() {
        check(
            GFX1100,
            &[(line, &[value, 1 << bit], 0xffff_ffff), (line, &[value, !(1 << bit)], 0)],
        );
    }
}

#[test]
fn a_mask_has_a_bit_for_each_lane_that_is_on() {
    check(
        GFX1100_WAVE64,
        &[
            ("v_cmp_gt_u32_e32 vcc, 40, v0", &[], (1 << 40) - 1),
            ("s_mov_b64 exec, s[8:9]; v_cmp_gt_u32_e64 s[0:1], 40, v0", &[0xfff << 32], 0xff << 32),
        ],
    );
}

#[test]
fn cmpx_writes_exec_and_on_gcn_its_operand_too() {
    check(
        GFX1100,
        &[
            ("v_cmpx_gt_u32_e32 4, v0; s_mov_b32 s0, exec_lo", &[], 0xf),
            ("s_mov_b32 vcc_lo, 0; v_cmpx_gt_u32_e32 4, v0; s_mov_b32 s0, vcc_lo", &[], 0),
        ],
    );
    check(GFX900, &[("v_cmpx_gt_u32_e32 vcc, 4, v0; s_and_b64 s[0:1], vcc, exec", &[], 0xf)]);
}
