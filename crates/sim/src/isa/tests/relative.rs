//! Moves between registers that an index chooses.

use std::sync::Arc;

use super::harness::{GFX900, GFX1100, OLD, check, check_lanes};
use crate::isa::{Instruction, Line, apply_index_mode};

#[test]
fn m0_is_added_to_the_source_or_to_the_destination() {
    check(
        GFX1100,
        &[
            ("s_mov_b32 m0, 4; v_movrels_b32_e32 v2, v4", &[7, 8, 9], 9),
            ("s_mov_b32 m0, 2; v_movreld_b32_e32 v0, v6; v_mov_b32_e32 v2, v2", &[7, 8], 8),
        ],
    );
}

#[test]
fn out_of_range_a_read_gives_v0_and_a_write_is_dropped() {
    check_lanes(GFX1100, "s_mov_b32 m0, 0x1000; v_movrels_b32_e32 v2, v4", |lane| lane);
    check_lanes(GFX1100, "s_mov_b32 m0, 0x10000; v_movreld_b32_e32 v2, v0", |_| OLD);
}

#[test]
fn on_gfx9_only_moves_are_indexed_and_only_while_the_mode_is_on() {
    let program = [
        "s_set_gpr_idx_on s0, gpr_idx(SRC0)",
        "v_mov_b32_e32 v2, v4",
        "v_add_u32_e32 v2, v4, v4",
        "s_set_gpr_idx_off",
        "v_mov_b32_e32 v2, v4",
    ];
    let decode = |text| Arc::new(Instruction::decode(Line { address: 0, text, word: 0 }, GFX900));
    let mut instructions = program.map(decode);
    apply_index_mode(&mut instructions, GFX900);
    let reads = |index: usize| instructions[index].usage.read.indexes().count();
    assert!(reads(1) > 1 && reads(4) == 1);
    assert_eq!(instructions[1].text(), program[1]);
    assert_eq!(instructions[2].unknown(), Some("`v_add_u32` is not modelled with an index"));
}
