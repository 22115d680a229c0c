//! Groups instructions that differ only in their general registers and constants.
//!
//! A library has a billion instructions, of some ten thousand such forms. Whether the simulator
//! models one depends only on its form, so a census disassembles one example of each.

/// The words of an encoding, with its general registers and constants replaced by the first one.
pub(crate) type Form = [u32; 3];

const LITERAL: u32 = 0xff;
/// Sources from this number on are vector registers.
const FIRST_VGPR: u32 = 256;

/// The form of one whole instruction.
pub(crate) fn form(generation: u8, encoding: &[u8]) -> Form {
    let mut words = [0; 3];
    for (word, bytes) in words.iter_mut().zip(encoding.as_chunks().0) {
        *word = u32::from_le_bytes(*bytes);
    }
    match words[0] >> 30 {
        0 | 1 => short_vector(words),
        2 => scalar(words),
        _ => long(generation, words),
    }
}

/// Replaces the operand in a field of `bits` bits by the first of its kind.
fn generalise(word: u32, shift: u32, bits: u32) -> u32 {
    let mask = (1 << bits) - 1;
    let first = match word >> shift & mask {
        0..102 => 0,
        128..=208 => 128,
        FIRST_VGPR.. => FIRST_VGPR,
        special => special,
    };
    word & !(mask << shift) | first << shift
}

/// VOP1, VOP2 and VOPC.
fn short_vector([first, second, _]: Form) -> Form {
    const VOP1: u32 = 0x3f;
    const VOPC: u32 = 0x3e;
    const DESTINATION: u32 = 0xff << 17;
    const SECOND_SOURCE: u32 = 0xff << 9;
    let registers = match first >> 25 {
        VOP1 => DESTINATION,
        VOPC => SECOND_SOURCE,
        _ => DESTINATION | SECOND_SOURCE,
    };
    // A further word is a constant, or else a lane selection that starts with a register.
    let selects_lanes = (0xe9..LITERAL).contains(&(first & 0x1ff));
    [generalise(first, 0, 9) & !registers, if selects_lanes { second & !0xff } else { 0 }, 0]
}

fn scalar([first, second, _]: Form) -> Form {
    const SOP1: u32 = 0x7d;
    const SOPC: u32 = 0x7e;
    const SOPP: u32 = 0x7f;
    const FIRST_SOPK: u32 = 0x60;
    let destination = |word| generalise(word, 16, 7);
    let sources = |word| generalise(generalise(word, 0, 8), 8, 8);
    match first >> 23 & 0x7f {
        SOPP => [first, 0, 0],
        SOP1 => [destination(generalise(first, 0, 8)), 0, 0],
        SOPC => [sources(first), 0, 0],
        // The constant of `s_setreg_imm32_b32` says which mode is set.
        FIRST_SOPK.. => [destination(first), second, 0],
        _ => [destination(sources(first)), 0, 0],
    }
}

fn long(generation: u8, [first, second, third]: Form) -> Form {
    let three_sources = || [0, 9, 18].iter().fold(second, |word, at| generalise(word, *at, 9));
    let is_gcn = generation < 10;
    match first >> 26 {
        // VOP3 and VOP3P.
        0x34 if is_gcn => [first & !0xff, three_sources(), 0],
        0x33 | 0x35 if !is_gcn => {
            let selects_lanes = (0xe9..LITERAL).contains(&(second & 0x1ff));
            [first & !0xff, three_sources(), if selects_lanes { third & !0xff } else { 0 }]
        }
        // VOPD.
        0x32 if generation >= 11 => {
            [generalise(first, 0, 9) & !(0xff << 9), generalise(second & 0x1ff, 0, 9), 0]
        }
        // LDS.
        0x36 => [first, 0, 0],
        // Flat, global and scratch memory.
        0x37 => [first & !0x7ff, generalise(second & 0xff << 16, 16, 7), 0],
        0x3b if generation >= 12 => [generalise(first, 0, 7), second & 0x7f_ff00, 0],
        // Buffers.
        0x38 => [first & !0xfff, generalise(second & !0x1f_ffff, 24, 8), 0],
        0x31 if generation >= 12 => [generalise(first, 0, 7), second & 0xfffc_0000, 0],
        // Scalar memory.
        0x30 if is_gcn => [generalise(first & !0x3f, 6, 7), 0, 0],
        0x3d if !is_gcn => {
            [generalise(first & !0x3f, 6, 7), generalise(second & !0 << 25, 25, 7), 0]
        }
        _ => [first, second, third],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(generation: u8, words: &[u32]) -> Form {
        form(generation, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    #[test]
    fn general_registers_and_constants_do_not_change_the_form() {
        // v_add_f32 v1, v2, v3 and v_add_f32 v9, v8, v7
        assert_eq!(of(11, &[0x0602_0702]), of(11, &[0x0612_0f08]));
        // s_mov_b32 s0, 0x2200 and s_mov_b32 s5, 0x1234
        assert_eq!(of(11, &[0xbe80_00ff, 0x2200]), of(11, &[0xbe85_00ff, 0x1234]));
    }

    #[test]
    fn opcodes_special_registers_and_lane_selections_do() {
        // v_add_f32 and v_sub_f32
        assert_ne!(of(11, &[0x0602_0702]), of(11, &[0x0802_0702]));
        // s_mov_b32 from s1 and from ttmp0
        assert_ne!(of(11, &[0xbe80_0001]), of(11, &[0xbe80_006c]));
        // v_mov_b32_dpp with row_shr:1 and with row_bcast:15
        assert_ne!(of(9, &[0x7e00_02fa, 0xff01_1100]), of(9, &[0x7e00_02fa, 0xff01_4200]));
    }
}
