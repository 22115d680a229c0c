//! What CDNA adds to GCN, and each check on it.

use rocsmith_sim::FaultKind::*;

use super::Run;

const STORE: &str = "global_store_dword v1, v2, s[6:7]";

#[test]
fn accumulation_registers_are_a_file_of_their_own_with_its_own_bounds() {
    for processor in ["gfx908", "gfx90a", "gfx942", "gfx950"] {
        let run = Run::on(processor);
        let body = format!(
            "v_accvgpr_write_b32 a15, v0; v_mov_b32 v15, 7; v_accvgpr_read_b32 v2, a15; {STORE}"
        );
        assert_eq!(run.passes(&body)[63], 63);
        let fault = run.breaks(&body, ("a15", "a16"), OutOfBounds, ("v_accvgpr_write", 0, 0, 0));
        assert!(fault.detail.contains("16 vector registers and 16 accumulation"), "{fault}");
        run.breaks(&body, ("v15", "v16"), OutOfBounds, ("v_mov_b32", 0, 0, 0));
    }
}

#[test]
fn loads_into_accumulation_registers_need_their_waits() {
    let run = Run::on("gfx90a");
    let body = "global_load_dword a2, v1, s[4:5]; v_mov_b32 v2, 0; s_waitcnt vmcnt(0)
        ds_write_b32 v1, a2; ds_read_b32 a3, v1; s_waitcnt lgkmcnt(0)
        v_mfma_f32_4x4x1f32 a[4:7], v2, v2, a[0:3]; global_store_dword v1, a3, s[6:7]";
    assert_eq!(run.passes(body)[5], 105);
    let fault = run.breaks(body, ("vmcnt(0)", "vmcnt(1)"), MissingWait, ("ds_write", 0, 0, 0));
    assert!(fault.detail.contains("a2 is read"), "{fault}");
    run.breaks(body, ("lgkmcnt(0)", "lgkmcnt(1)"), MissingWait, ("v_mfma", 0, 0, 0));
}

#[test]
fn zeros_from_far_beyond_lds_need_no_wait() {
    let body = "v_mov_b32 v3, 0xf00000; ds_read_b32 a0, v3; v_accvgpr_read_b32 v2, a0";
    Run::on("gfx90a").breaks(body, ("0xf00000", "0"), MissingWait, ("v_accvgpr_read", 0, 0, 0));
}

#[test]
fn unwritten_memory_is_followed_through_a_matrix_instruction() {
    let run = Run { input: vec![0; 63], unwritten: 1, ..Run::on("gfx942") };
    // The last lane has the last row of the last block, which ends in the fourth register.
    let body = "global_load_dword v2, v1, s[4:5]; s_waitcnt 0
        v_mfma_f32_4x4x1_16b_f32 v[4:7], v2, v0, 0; global_store_dword v1, v6, s[6:7]";
    run.breaks(body, ("v1, v6", "v1, v7"), Uninitialized, ("global_store", 0, 0, 60));
}

#[test]
fn floating_point_atomic_operations() {
    let body = "v_mov_b32 v1, 0; v_cvt_f64_u32 v[2:3], v0; v_mov_b32 v4, 0x40003c00
        global_atomic_add_f64 v1, v[2:3], s[6:7]; global_atomic_pk_add_f16 v1, v4, s[6:7] offset:8
        global_atomic_add v5, v1, v0, s[6:7] offset:12 sc0; s_waitcnt 0
        global_store_dword v1, v5, s[6:7] offset:16";
    let sum = (2016_f64.to_bits() >> 32) as u32;
    assert_eq!(Run::on("gfx942").passes(body)[..5], [0, sum, 0x5800_5400, 2016, 2016 - 63]);
}

#[test]
fn work_item_ids_share_a_register_from_gfx90a_on() {
    let body = format!(
        ".amdhsa_system_vgpr_workitem_id 1; v_mov_b32 v2, v0; v_mbcnt_lo_u32_b32 v1, -1, 0
        v_lshlrev_b32 v1, 2, v1; {STORE}"
    );
    let ninth = |processor| {
        let run = Run { grid: 8, workgroup: 8, beyond_x: [[2, 1]; 2], ..Run::on(processor) };
        run.passes(&body)[9]
    };
    assert_eq!([ninth("gfx908"), ninth("gfx90a")], [1, 1 << 10 | 1]);
}

#[test]
fn preloaded_arguments_skip_the_code_that_would_load_them() {
    let body = ".amdhsa_user_sgpr_kernarg_preload_length 2
        .amdhsa_user_sgpr_kernarg_preload_offset 2
        s_trap 2; .p2align 8; v_lshlrev_b32 v1, 2, v0; global_store_dword v1, v0, s[2:3]";
    assert_eq!(Run::on("gfx942").passes(body)[9], 9);
}

#[test]
fn gfx950_has_more_lds_with_the_same_checks() {
    let run = |processor| Run {
        dynamic_lds: 159 << 10,
        grid: 128,
        workgroup: 128,
        output: 128,
        ..Run::on(processor)
    };
    // The two addresses are the same in their low 16 bits.
    let body = format!(
        "v_add_u32 v3, 0x20000, v1; ds_write_b32 v3, v0 offset:0; ds_write_b32 v1, v1
        s_barrier; v_xor_b32 v3, 256, v3; v_cmpx_lt_u32 vcc, 63, v0; ds_read_b32 v2, v3; s_waitcnt 0; {STORE}"
    );
    assert_eq!(run("gfx950").passes(&body)[67], 3);
    run("gfx950").breaks(&body, ("s_barrier", ""), LdsRace, ("ds_read", 0, 1, 0));
    let beyond = ("offset:0", "offset:32764");
    run("gfx950").breaks(&body, beyond, LdsOutOfBounds, ("ds_write", 0, 0, 1));
    let older = run("gfx942");
    assert_eq!(older.of(&older.assemble(&body)).unwrap_err().kind, InvalidLaunch);
}

#[test]
fn gfx950_converts_and_combines_bits() {
    let one = |body: &str| Run::on("gfx950").passes(&format!("{body}; {STORE}"))[0];
    // Each lies halfway between two bf16s.
    let ties = "v_mov_b32 v2, 0x3f808000; v_mov_b32 v3, 0x3f818000; v_cvt_pk_bf16_f32 v2, v2, v3";
    assert_eq!(one(ties), 0x3f82_3f80);
    let table = "v_mov_b32 v2, 0xf0; v_mov_b32 v3, 0xcc; v_mov_b32 v4, 0xaa";
    assert_eq!(one(&format!("{table}; v_bitop3_b32 v2, v2, v3, v4 bitop3:0x9c")), 0x9c);
    let dot = "v_mov_b32 v3, 0x40003f80; v_mov_b32 v2, 1.0; v_dot2c_f32_bf16 v2, v3, v3";
    assert_eq!(one(dot), 6_f32.to_bits());
}

#[test]
fn a_buffer_load_can_go_straight_to_lds() {
    // The buffer has 40 words, of which the offset skips two.
    let body = "s_mov_b64 s[8:9], s[4:5]; s_mov_b32 s10, 160; s_mov_b32 s11, 0x20000
        s_mov_b32 m0, 256; buffer_load_dword v1, s[8:11], 0 offen offset:8 lds; s_waitcnt vmcnt(0)
        ds_read_b32 v2, v1 offset:264; s_waitcnt lgkmcnt(0); global_store_dword v1, v2, s[6:7]";
    assert_eq!(Run::on("gfx908").passes(body), Vec::from_iter((102..140).chain([0; 26])));
}
