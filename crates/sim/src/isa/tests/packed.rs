//! Instructions on two values in a register, or in a pair of them.

use super::harness::{GFX90A, GFX908, GFX1100, check, halves, single};

/// The bits of two f32s.
fn pair(low: f32, high: f32) -> u64 {
    single(high) << 32 | single(low)
}

#[test]
fn each_half_is_computed_apart() {
    check(
        GFX1100,
        &[
            (
                "v_pk_add_f16 v2, v4, v6",
                &[halves(1.0, 2.0), halves(10.0, 20.0)],
                halves(11.0, 22.0),
            ),
            (
                "v_pk_fma_f16 v2, v4, v4, v6",
                &[halves(2.0, 3.0), halves(1.0, -1.0)],
                halves(5.0, 8.0),
            ),
            ("v_pk_add_u16 v2, v4, v6", &[0x0001_ffff, 0x0001_0002], 0x0002_0001),
            ("v_pk_max_i16 v2, v4, v6", &[0x8000_0005, 0x0001_ffff], 0x0001_0005),
        ],
    );
}

#[test]
fn modifiers_choose_and_negate_halves() {
    check(
        GFX1100,
        &[
            (
                "v_pk_add_f16 v2, v4, v6 op_sel:[1,0] op_sel_hi:[0,1]",
                &[halves(1.0, 2.0), halves(10.0, 20.0)],
                halves(12.0, 21.0),
            ),
            (
                "v_pk_add_f16 v2, v4, v6 neg_lo:[1,0] neg_hi:[0,1]",
                &[halves(1.0, 2.0), halves(10.0, 20.0)],
                halves(9.0, -18.0),
            ),
            ("v_pk_mul_f16 v2, v4, 2.0 op_sel_hi:[1,0]", &[halves(1.0, 3.0)], halves(2.0, 6.0)),
            (
                "v_pk_add_f16 v4, v4, v6 op_sel:[1,0] op_sel_hi:[0,1]",
                &[halves(1.0, 2.0), 0],
                halves(2.0, 1.0),
            ),
        ],
    );
}

#[test]
fn pairs_of_words_choose_their_sources_and_read_before_they_write() {
    check(
        GFX90A,
        &[
            (
                "v_pk_mul_f32 v[4:5], v[4:5], s[10:11]",
                &[pair(2.0, 4.0), pair(0.5, -1.0)],
                pair(1.0, -4.0),
            ),
            ("v_pk_add_f32 v[4:5], v[4:5], v[4:5] op_sel:[1,0]", &[pair(2.0, 4.0)], pair(6.0, 8.0)),
            (
                "v_pk_fma_f32 v[4:5], v[4:5], 2.0, s[10:11] op_sel_hi:[0,0,1] neg_lo:[0,0,1]",
                &[pair(2.0, 4.0), pair(0.5, -1.0)],
                pair(3.5, 3.0),
            ),
            ("v_pk_mov_b32 v[4:5], v[4:5], v[4:5] op_sel:[1,0]", &[pair(2.0, 4.0)], pair(4.0, 2.0)),
            ("v_pk_mov_b32 v[4:5], 1.0, s[8:9] op_sel:[0,1]", &[pair(0.5, -1.0)], pair(1.0, -1.0)),
        ],
    );
}

#[test]
fn a_mixed_multiply_add_takes_each_source_in_its_own_precision() {
    check(
        GFX1100,
        &[
            (
                "v_fma_mix_f32 v2, v4, v6, v8 op_sel:[1,0,0] op_sel_hi:[1,1,0]",
                &[halves(9.0, 2.0), halves(3.0, 9.0), single(0.5)],
                single(6.5),
            ),
            ("v_fma_mixlo_f16 v2, v4, v4, v4", &[single(1.0)], 0x1111_4000),
            ("v_fma_mixhi_f16 v2, v4, v4, v4", &[single(1.0)], 0x4000_1111),
        ],
    );
}

#[test]
fn only_gfx90a_drops_denormals_from_dot_products() {
    check(
        GFX908,
        &[
            (
                "v_dot2_f32_f16 v2, v4, v6, v8",
                &[halves(2.0, 3.0), halves(4.0, -1.0), single(0.5)],
                single(5.5),
            ),
            ("v_dot2c_f32_f16_e32 v8, v4, v6", &[1, halves(1.0, 0.0), 0], 0x3380_0000),
        ],
    );
    check(GFX90A, &[("v_dot2c_f32_f16_e32 v8, v4, v6", &[1, halves(1.0, 0.0), 0], 0)]);
}
