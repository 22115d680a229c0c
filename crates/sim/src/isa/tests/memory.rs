//! What LDS, global memory and buffers hold after an access.

use super::harness::{
    GFX900, GFX908, GFX942, GFX950, GFX1030, GFX1100, GFX1201, Workgroup, check, check_lanes, int,
    single,
};
use crate::FaultKind;
use crate::dialect::Dialect;

#[test]
fn two_addresses_count_in_elements_or_in_64_of_them() {
    let program = "ds_store_2addr_stride64_b32 v1, v0, v1 offset0:1 offset1:2";
    check_lanes(GFX1100, &format!("{program}; ds_load_b32 v2, v1 offset:256"), |lane| lane);
    check_lanes(GFX1100, &format!("{program}; ds_load_b32 v2, v1 offset:512"), |lane| 4 * lane);
    let program = "ds_write_b32 v1, v0; ds_read2_b32 v[2:3], v1 offset0:3 offset1:1";
    check_lanes(GFX900, program, |lane| if lane < 61 { lane + 3 } else { 0 });
}

#[test]
fn an_atomic_operation_gives_each_lane_the_sum_of_those_before_it() {
    let program = "v_mov_b32_e32 v4, 0; ds_store_b32 v4, v4; ds_add_rtn_u32 v2, v4, v0";
    check_lanes(GFX1100, program, |lane| (0..lane).sum());
}

#[test]
fn a_buffer_reads_as_zero_beyond_its_size() {
    let program = "s_mov_b32 s6, 40; s_mov_b32 s7, 0x31004000
        buffer_load_b32 v2, v1, s[4:7], 0 offen offset:8";
    check_lanes(GFX1100, program, |lane| if lane < 8 { 102 + lane } else { 0 });
}

#[test]
fn an_access_may_end_at_the_end_of_its_memory_and_no_further() {
    for (access, last, kind, words) in [
        ("ds_store_b32 v1, v0", 8192 - 128, FaultKind::LdsOutOfBounds, "8192 bytes of LDS"),
        (
            "global_load_b32 v2, v1, s[4:5]",
            128,
            FaultKind::OutOfBounds,
            "past the end of the input",
        ),
        ("scratch_store_b32 off, v0, off", 12, FaultKind::OutOfBounds, "16 bytes of scratch"),
    ] {
        let mut workgroup = Workgroup::new(GFX1100);
        workgroup.run(0, &format!("{access} offset:{last}"));
        workgroup.faults(0, &format!("{access} offset:{}", last + 1), kind, words);
    }
}

#[test]
fn waves_share_lds_only_across_a_barrier() {
    let mut workgroup = Workgroup::new(GFX1100);
    let load = "ds_load_b32 v2, v1 offset:128";
    let store = "ds_store_b32 v1, v1";
    workgroup.run(1, "ds_store_b32 v1, v0");
    workgroup.faults(0, load, FaultKind::LdsRace, "reads LDS at 0x80, which wave 1 wrote");
    workgroup.barrier();
    workgroup.run(0, load);
    assert_eq!(workgroup.lanes(2), Vec::from_iter(32..64));
    workgroup.faults(1, store, FaultKind::LdsRace, "writes LDS at 0x80, which wave 0 used");
    workgroup.barrier();
    workgroup.run(1, store);
}

#[test]
fn bank_conflicts_follow_the_stride_the_width_and_the_generation() {
    const ALL: u32 = u32::MAX;
    // At a stride of 64 bytes, lane 20 has lane 0's banks.
    const TWO: u32 = 1 << 20 | 1;
    for (dialect, lanes, stride, access, expected) in [
        (GFX1100, ALL, 0, "ds_load_b32 v4, v2", 0),
        (GFX1100, ALL, 4, "ds_load_b32 v4, v2", 0),
        (GFX1100, ALL, 8, "ds_load_b32 v4, v2", 1),
        (GFX1100, ALL, 128, "ds_load_b32 v4, v2", 31),
        (GFX1100, ALL, 132, "ds_load_b32 v4, v2", 0),
        (GFX1100, ALL, 2, "ds_load_u16 v4, v2", 0),
        (GFX1100, ALL, 8, "ds_load_b64 v[4:5], v2", 0),
        (GFX1100, ALL, 16, "ds_load_b128 v[4:7], v2", 0),
        (GFX1100, ALL, 32, "ds_store_b128 v2, v[4:7]", 4),
        (GFX1100, TWO, 64, "ds_load_b128 v[4:7], v2", 1),
        (GFX1201, TWO, 64, "ds_load_b128 v[4:7], v2", 0),
        (GFX942, ALL, 128, "ds_read_b64 v[4:5], v2", 2 * 15),
        (GFX950, ALL, 128, "ds_read_b64 v[4:5], v2", 15),
        (GFX950, ALL, 16, "ds_read_b128 v[4:7], v2", 0),
    ] {
        let mut workgroup = Workgroup::new(dialect);
        let program =
            format!("s_mov_b64 exec, {lanes:#x}; v_mul_u32_u24_e32 v2, {stride}, v0; {access}");
        workgroup.run(0, &program);
        assert_eq!(workgroup.traffic.lds_bank_conflicts, expected, "{dialect:?}: {program}");
    }
}

#[test]
fn narrow_loads_extend_their_value_or_fill_half_a_register() {
    check(
        GFX1100,
        &[
            ("ds_store_b32 v1, v4; ds_load_u8 v2, v1 offset:1", &[0x80f1_8200], 0x82),
            ("ds_store_b32 v1, v4; ds_load_i8 v2, v1 offset:1", &[0x80f1_8200], 0xffff_ff82),
            ("ds_store_b32 v1, v4; ds_load_i16 v2, v1 offset:2", &[0x80f1_8200], 0xffff_80f1),
            ("ds_store_b32 v1, v4; ds_load_u16_d16_hi v2, v1", &[0x80f1_8200], 0x8200_1111),
            ("ds_store_b16_d16_hi v1, v4; ds_load_i8_d16 v2, v1", &[0x80f1_8200], 0x1111_fff1),
        ],
    );
    check(
        Dialect { ecc: true, ..GFX908 },
        &[
            // With SRAM ECC on, the other half is cleared.
            ("ds_write_b32 v1, v4; ds_read_u16_d16_hi v2, v1", &[0x80f1_8200], 0x8200_0000),
        ],
    );
}

#[test]
fn compare_and_store_swapped_its_operands_in_gfx11() {
    check(
        GFX1100,
        &[
            ("ds_store_b32 v1, v4; ds_cmpstore_b32 v1, v6, v4; ds_load_b32 v2, v1", &[5, 9], 9),
            ("ds_store_b32 v1, v4; ds_cmpstore_b32 v1, v6, v8; ds_load_b32 v2, v1", &[5, 9, 6], 5),
        ],
    );
    check(
        GFX1030,
        &[("ds_write_b32 v1, v4; ds_cmpst_b32 v1, v4, v6; ds_read_b32 v2, v1", &[5, 9], 9)],
    );
}

#[test]
fn atomic_operations_follow_their_type() {
    check(
        GFX1100,
        &[
            ("ds_store_b32 v1, v4; ds_min_i32 v1, v6; ds_load_b32 v2, v1", &[5, int(-1)], int(-1)),
            ("ds_store_b32 v1, v4; ds_min_u32 v1, v6; ds_load_b32 v2, v1", &[5, int(-1)], 5),
            ("ds_store_b32 v1, v4; ds_inc_u32 v1, v6; ds_load_b32 v2, v1", &[5, 5], 0),
            ("ds_store_b32 v1, v4; ds_dec_u32 v1, v6; ds_load_b32 v2, v1", &[0, 7], 7),
            (
                "ds_store_b32 v1, v4; ds_add_f32 v1, v4; ds_load_b32 v2, v1",
                &[single(1.5)],
                single(3.0),
            ),
        ],
    );
}

#[test]
fn a_load_races_with_an_atomic_operation_unless_that_compares() {
    let mut workgroup = Workgroup::new(GFX1100);
    let first_of_a_loop = "s_waitcnt 0; ds_load_b32 v2, v4; ds_cmpstore_b32 v4, v0, v0";
    for wave in 0..2 {
        workgroup.run(wave, "v_mov_b32 v4, 0");
        workgroup.run(wave, first_of_a_loop);
    }
    workgroup.faults(0, "ds_store_b32 v4, v0", FaultKind::LdsRace, "updated");
    workgroup.barrier();
    workgroup.run(1, "ds_add_u32 v4, v0");
    workgroup.faults(0, first_of_a_loop, FaultKind::LdsRace, "which wave 1 updated");
}

#[test]
fn a_transposing_load_gives_each_lane_one_element_of_eight_lanes() {
    // Lane n loads words 4n to 4n+3 of the input. Its first two elements are the halves of the first.
    let program =
        "v_and_b32 v4, 15, v0; v_lshlrev_b32 v4, 4, v4; global_load_tr_b128 v[2:5], v4, s[4:5]";
    check_lanes(GFX1201, program, |lane| {
        let of_lane = |other: u32| if lane % 2 == 0 { 100 + 4 * other + lane % 8 / 2 } else { 0 };
        of_lane(lane & 8) | of_lane((lane & 8) + 1) << 16
    });
}

#[test]
fn a_texel_is_found_by_its_index_and_read_in_its_format() {
    // Eight signed bytes, four bytes apart.
    let resource = "s_or_b32 s5, s5, 0x40000; s_mov_b32 s6, 8; s_mov_b32 s7, 0x6fac";
    let load = "buffer_load_format_x v2, v0, s[4:7], 0 idxen";
    let program = format!("v_mov_b32 v2, 0xfe; global_store_b8 v1, v2, s[4:5]; {resource}; {load}");
    check_lanes(GFX1100, &program, |lane| if lane < 8 { -2_i32 as u32 } else { 0 });
    let normalised = format!("{resource}; s_mov_b32 s7, 0x1fac; {load}");
    Workgroup::new(GFX1100).faults(0, &normalised, FaultKind::Unsupported, "format");
}

#[test]
fn scalar_accesses_go_through_buffers_and_write_too() {
    let in_buffer = "s_mov_b32 s6, 12; s_buffer_load_b64 s[0:1], s[4:7], 0x8";
    check(GFX1100, &[(in_buffer, &[], 102)]);
    let counted =
        "s_store_dword s8, s[4:5], 0x4 glc; s_mov_b32 s0, 99; s_atomic_dec s0, s[4:5], 0x4 glc";
    check(GFX900, &[(counted, &[5], 5)]);
    check(GFX900, &[(&format!("{counted}; s_waitcnt 0; s_load_dword s0, s[4:5], 0x4"), &[5], 4)]);
}

#[test]
fn an_atomic_operation_must_be_aligned() {
    let program = "global_atomic_add_u32 v1, v0, s[4:5] offset:2";
    Workgroup::new(GFX1100).faults(0, program, FaultKind::OutOfBounds, "misaligned");
}
