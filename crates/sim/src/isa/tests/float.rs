//! Floating-point vector arithmetic.

use half::f16;

use super::harness::{GFX900, GFX1100, GFX1201, check, check_all, double, halves, single};

const SINGLES: [f32; 10] =
    [0.0, -0.0, 1.0, -2.5, 0.1, 1e-40, 3e38, 16_777_215.0, f32::INFINITY, f32::NAN];
const DOUBLES: [f64; 9] = [0.0, -0.0, 1.0, -2.5, 0.1, 1e-310, 1e308, f64::NEG_INFINITY, f64::NAN];

#[track_caller]
fn singles(line: &str, host: fn(f32, f32, f32) -> f32) {
    check_all(line, &SINGLES.map(single), |sources, found| {
        let [a, b, c] = sources.map(|bits| f32::from_bits(bits as u32));
        let expected = host(a, b, c);
        found == single(expected) || expected.is_nan() && f32::from_bits(found as u32).is_nan()
    });
}

#[track_caller]
fn doubles(line: &str, host: fn(f64, f64, f64) -> f64) {
    check_all(line, &DOUBLES.map(double), |sources, found| {
        let [a, b, c] = sources.map(f64::from_bits);
        let expected = host(a, b, c);
        found == double(expected) || expected.is_nan() && f64::from_bits(found).is_nan()
    });
}

#[test]
fn single_precision_is_the_hosts() {
    singles("v_add_f32_e32 v2, v4, v6", |a, b, _| a + b);
    singles("v_subrev_f32_e32 v2, v4, v6", |a, b, _| b - a);
    singles("v_mul_f32_e32 v2, v4, v6", |a, b, _| a * b);
    singles("v_fma_f32 v2, v4, v6, v8", f32::mul_add);
    singles("v_sqrt_f32_e32 v2, v4", |a, _, _| a.sqrt());
}

#[test]
fn double_precision_is_the_hosts() {
    doubles("v_add_f64 v[2:3], v[4:5], v[6:7]", |a, b, _| a + b);
    doubles("v_mul_f64 v[2:3], v[4:5], v[6:7]", |a, b, _| a * b);
    doubles("v_fma_f64 v[2:3], v[4:5], v[6:7], v[8:9]", f64::mul_add);
}

#[test]
fn a_source_is_made_absolute_before_it_is_negated() {
    singles("v_fma_f32 v2, -v4, |v6|, -|v8|", |a, b, c| (-a).mul_add(b.abs(), -c.abs()));
    doubles("v_add_f64 v[2:3], -|v[4:5]|, -v[6:7]", |a, b, _| -a.abs() - b);
}

/// The sequence that LLVM emits for a correctly rounded quotient.
#[test]
fn the_division_sequence_gives_the_hosts_quotient() {
    let program = "v_div_scale_f32 v10, null, v6, v6, v4
        v_rcp_f32_e32 v11, v10
        v_fma_f32 v12, -v10, v11, 1.0
        v_fmac_f32_e32 v11, v12, v11
        v_div_scale_f32 v12, vcc_lo, v4, v6, v4
        v_mul_f32_e32 v13, v12, v11
        v_fma_f32 v14, -v10, v13, v12
        v_fmac_f32_e32 v13, v14, v11
        v_fma_f32 v10, -v10, v13, v12
        v_div_fmas_f32 v10, v10, v11, v13
        v_div_fixup_f32 v2, v10, v6, v4";
    singles(program, |a, b, _| a / b);
}

#[test]
fn half_precision_sums_and_products_are_rounded_once() {
    let values = [0.0, 1.0, -0.333, 2047.0, 6e-8, 3e-5, 65504.0].map(|value| halves(value, 0.0));
    let wide = |bits: u64| f16::from_bits(bits as u16).to_f64();
    let is_nearest = |exact: f64, found: u64| f16::from_f64(exact).to_bits() == found as u16;
    check_all("v_add_f16_e32 v2.l, v4.l, v6.l", &values, |[a, b, _], found| {
        is_nearest(wide(a) + wide(b), found)
    });
    check_all("v_mul_f16_e32 v2.l, v4.l, v6.l", &values, |[a, b, _], found| {
        is_nearest(wide(a) * wide(b), found)
    });
}

#[test]
fn a_half_precision_multiply_add_is_rounded_once() {
    check(
        GFX1100,
        &[
            // 3 * 683 is 2049, halfway between two f16s. The least addend decides, though an f32 would lose it.
            (
                "v_fma_f16 v2.l, v4.l, v6.l, v8.l",
                &[halves(3.0, 0.0), halves(683.0, 0.0), 0x0001],
                0x1111_6801,
            ),
            (
                "v_fma_f16 v2.l, v4.l, v6.l, v8.l",
                &[halves(3.0, 0.0), halves(683.0, 0.0), 0x8001],
                0x1111_6800,
            ),
        ],
    );
}

#[test]
fn the_older_multiply_add_rounds_twice_and_drops_denormals() {
    check(
        GFX900,
        &[
            // 4097 squared needs 25 bits.
            ("v_fma_f32 v2, v4, v4, v6", &[single(4097.0), single(-16_785_408.0)], single(1.0)),
            ("v_mad_f32 v2, v4, v4, v6", &[single(4097.0), single(-16_785_408.0)], 0),
            ("v_mad_f32 v2, v4, 1.0, 0", &[1], 0),
        ],
    );
}

#[test]
fn accumulators_and_literals_take_their_places() {
    check(
        GFX1100,
        &[
            ("v_fmac_f32_e32 v8, v4, v6", &[single(2.0), single(3.0), single(1.0)], single(7.0)),
            ("v_fmaak_f32 v2, v4, v6, 0x41200000", &[single(2.0), single(3.0)], single(16.0)),
            ("v_fmamk_f32 v2, v4, 0x41200000, v6", &[single(2.0), single(3.0)], single(23.0)),
            // A literal is the upper word of an f64, and an inline integer is not converted.
            ("v_add_f64 v[2:3], 0x40240000, v[4:5]", &[double(1.0)], double(11.0)),
            ("v_add_f32_e32 v2, 1, v4", &[0], 1),
        ],
    );
}

#[test]
fn min_and_max_order_zeros_and_pass_over_a_nan() {
    check(
        GFX1100,
        &[
            ("v_min_f32_e32 v2, v4, v6", &[0, single(-0.0)], single(-0.0)),
            ("v_max_f32_e32 v2, v4, v6", &[single(-0.0), 0], 0),
            ("v_min_f32_e32 v2, v4, v6", &[single(f32::NAN), single(2.0)], single(2.0)),
            ("v_max_f32_e32 v2, v4, v6", &[single(2.0), single(f32::NAN)], single(2.0)),
            ("v_med3_f32 v2, v4, v6, v8", &[single(5.0), single(-1.0), single(2.0)], single(2.0)),
        ],
    );
    check(
        GFX1201,
        &[
            ("v_max_num_f32_e32 v2, v4, v6", &[single(2.0), single(f32::NAN)], single(2.0)),
            (
                "v_maximum_f32 v2, v4, v6; v_cmp_u_f32_e64 s0, v2, v2",
                &[single(2.0), single(f32::NAN)],
                0xffff_ffff,
            ),
        ],
    );
}

#[test]
fn rounding_to_whole_numbers() {
    check(
        GFX1100,
        &[
            ("v_rndne_f32_e32 v2, v4", &[single(2.5)], single(2.0)),
            ("v_rndne_f32_e32 v2, v4", &[single(-3.5)], single(-4.0)),
            ("v_floor_f32_e32 v2, v4", &[single(-2.5)], single(-3.0)),
            ("v_ceil_f32_e32 v2, v4", &[single(-0.5)], single(-0.0)),
            ("v_trunc_f64_e32 v[2:3], v[4:5]", &[double(-2.9)], double(-2.0)),
            // A fraction stays below one.
            ("v_fract_f32_e32 v2, v4", &[single(-1e-20)], 0x3f7f_ffff),
            ("v_fract_f16_e32 v2.l, 0x8400", &[], 0x1111_3bff),
        ],
    );
}

#[test]
fn exponents_and_logarithms_are_to_base_two() {
    check(
        GFX1100,
        &[
            ("v_exp_f32_e32 v2, v4", &[single(-3.0)], single(0.125)),
            ("v_log_f32_e32 v2, v4", &[single(1024.0)], single(10.0)),
            ("v_rsq_f32_e32 v2, v4", &[single(16.0)], single(0.25)),
            ("v_ldexp_f32 v2, v4, -2", &[single(3.0)], single(0.75)),
            ("v_frexp_mant_f32_e32 v2, v4", &[single(-12.0)], single(-0.75)),
            ("v_frexp_exp_i32_f32_e32 v2, v4", &[single(-12.0)], 4),
        ],
    );
}

#[test]
fn angles_are_in_turns() {
    check(
        GFX1100,
        &[
            ("v_sin_f32_e32 v2, v4", &[single(1.25)], single(1.0)),
            ("v_sin_f32_e32 v2, 0.5", &[], 0),
            ("v_cos_f32_e32 v2, 0.5", &[], single(-1.0)),
        ],
    );
}

#[test]
fn output_modifiers_scale_and_then_clamp() {
    check(
        GFX1100,
        &[
            ("v_mul_f32_e64 v2, 0.5, |v4| clamp div:2", &[single(-3.0)], single(0.75)),
            ("v_mul_f32_e64 v2, 0.5, |v4| clamp div:2", &[single(5.0)], single(1.0)),
            ("v_add_f32_e64 v2, v4, v4 mul:4", &[single(1.5)], single(12.0)),
            ("v_add_f32_e64 v2, v4, v4 clamp", &[single(-1.0)], 0),
            ("v_add_f32_e64 v2, v4, v4 clamp", &[single(f32::NAN)], 0),
        ],
    );
}

#[test]
fn denormals_follow_the_mode() {
    check(
        GFX1100,
        &[
            (
                "s_denorm_mode 15 // BF92000F; v_mul_f32_e32 v2, 1.0, v4",
                &[0x8000_0005],
                0x8000_0005,
            ),
            (
                "s_denorm_mode 12 // BF92000C; v_mul_f32_e32 v2, 1.0, v4",
                &[0x8000_0005],
                0x8000_0000,
            ),
            // Denormal sources are kept, and denormal results are not.
            ("s_denorm_mode 13 // BF92000D; v_mul_f32_e32 v2, 2.0, v4", &[0x40_0000], 0x80_0000),
            ("s_denorm_mode 13 // BF92000D; v_mul_f32_e32 v2, 0.5, v4", &[0x80_0000], 0),
            // The upper two bits are for f16 and f64.
            ("s_denorm_mode 12 // BF92000C; v_mul_f64 v[2:3], 1.0, v[4:5]", &[5], 5),
            ("s_denorm_mode 3 // BF920003; v_mul_f64 v[2:3], 1.0, v[4:5]", &[5], 0),
        ],
    );
}
