//! Conversions between types.

use super::harness::{GFX950, GFX1100, check, double, halves, int, single};

#[test]
fn floats_become_integers_by_truncating_and_saturating() {
    check(
        GFX1100,
        &[
            ("v_cvt_i32_f32_e32 v2, v4", &[single(-2.9)], int(-2)),
            ("v_cvt_i32_f32_e32 v2, v4", &[single(3e9)], 0x7fff_ffff),
            ("v_cvt_i32_f32_e32 v2, v4", &[single(f32::NAN)], 0),
            ("v_cvt_u32_f32_e32 v2, v4", &[single(-1.0)], 0),
            ("v_cvt_u32_f64_e32 v2, v[4:5]", &[double(1e10)], 0xffff_ffff),
            ("v_cvt_i16_f16_e32 v2.l, v4.l", &[halves(-60000.0, 0.0)], 0x1111_8000),
        ],
    );
}

#[test]
fn integers_become_floats_by_rounding_to_even() {
    check(
        GFX1100,
        &[
            ("v_cvt_f32_u32_e32 v2, v4", &[0x100_0001], single(16_777_216.0)),
            ("v_cvt_f32_u32_e32 v2, v4", &[0x100_0003], single(16_777_220.0)),
            ("v_cvt_f32_i32_e32 v2, v4", &[int(-7)], single(-7.0)),
            ("v_cvt_f64_u32_e32 v[2:3], v4", &[0xffff_ffff], double(4_294_967_295.0)),
            ("v_cvt_f32_ubyte2_e32 v2, v4", &[0x01fe_0304], single(254.0)),
        ],
    );
}

#[test]
fn narrowing_to_f16_rounds_to_even_and_overflows_to_infinity() {
    check(
        GFX1100,
        &[
            ("v_cvt_f16_f32_e32 v2.l, v4", &[single(2049.0)], 0x1111_6800),
            ("v_cvt_f16_f32_e32 v2.l, v4", &[single(2051.0)], 0x1111_6802),
            ("v_cvt_f16_f32_e32 v2.h, v4", &[single(65519.0)], 0x7bff_1111),
            ("v_cvt_f16_f32_e32 v2.h, v4", &[single(65520.0)], 0x7c00_1111),
        ],
    );
}

#[test]
fn widening_is_exact() {
    check(
        GFX1100,
        &[
            ("v_cvt_f32_f16_e32 v2, v4.h", &[0x0001_3c00], 0x3380_0000),
            ("v_cvt_f32_f16_e64 v2, -v4.l", &[0x0001_3c00], single(-1.0)),
            ("v_cvt_f64_f32_e32 v[2:3], v4", &[0x3f80_0001], 0x3ff0_0000_2000_0000),
            ("v_cvt_i32_i16_e32 v2, v4.l", &[0x1234_8000], 0xffff_8000),
        ],
    );
}

#[test]
fn bf16_rounds_to_even() {
    check(
        GFX950,
        &[
            ("v_cvt_pk_bf16_f32 v2, v4, v6", &[0x3f80_8000, 0x3f81_8000], 0x3f82_3f80),
            ("v_cvt_f32_bf16_e32 v2, v4", &[0x1234_bfc0], single(-1.5)),
        ],
    );
}
