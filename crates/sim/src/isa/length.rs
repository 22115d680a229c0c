//! Guesses where an instruction ends, so that each distinct one is disassembled only once.
//!
//! Only speed depends on this. What an instruction is, its length included, is always the
//! disassembler's word, and a function in which a guess fails is disassembled whole.

/// The source operand that stands for a 32-bit constant after the instruction.
const LITERAL: u32 = 0xff;
/// The first operands that stand for a further word of lane selection: DPP8 twice, SDWA and DPP16.
const LANE_SELECTIONS: [u32; 4] = [0xe9, 0xea, 0xf9, 0xfa];

/// The likely length in bytes of the instruction at the start of `code`.
pub(crate) fn likely_length(generation: u8, code: &[u8]) -> usize {
    let words = code.as_chunks().0;
    let word = |index: usize| words.get(index).map_or(0, |word| u32::from_le_bytes(*word));
    let first = word(0);
    let count = match first >> 30 {
        0 | 1 => 1 + usize::from(short_vector_goes_on(generation, first)),
        2 => 1 + usize::from(scalar_has_literal(generation, first)),
        _ => 2 + usize::from(has_third_word(generation, first, word(1))),
    };
    (4 * count).min(code.len())
}

/// For the encodings VOP1, VOP2 and VOPC.
fn short_vector_goes_on(generation: u8, word: u32) -> bool {
    // The multiply-adds that always have a constant, such as `v_fmaak_f32`.
    let with_constant: &[u32] = match generation {
        ..=9 => &[0x17, 0x18, 0x24, 0x25],
        10 => &[0x20, 0x21, 0x2c, 0x2d, 0x37, 0x38],
        _ => &[0x2c, 0x2d, 0x37, 0x38],
    };
    let source = word & 0x1ff;
    source == LITERAL || LANE_SELECTIONS.contains(&source) || with_constant.contains(&(word >> 25))
}

fn scalar_has_literal(generation: u8, word: u32) -> bool {
    const SOP1: u32 = 0x7d;
    const SOPC: u32 = 0x7e;
    const SOPP: u32 = 0x7f;
    const FIRST_SOPK: u32 = 0x60;
    const FMAAK_AND_FMAMK: [u32; 2] = [0x45, 0x46];
    let setreg_with_constant = match generation {
        ..=9 => FIRST_SOPK + 20,
        10 => FIRST_SOPK + 21,
        _ => FIRST_SOPK + 19,
    };
    let sources = [word & 0xff, word >> 8 & 0xff];
    match word >> 23 & 0x7f {
        SOPP => false,
        SOP1 => sources[0] == LITERAL,
        SOPC => sources.contains(&LITERAL),
        opcode @ FIRST_SOPK.. => opcode == setreg_with_constant,
        opcode => sources.contains(&LITERAL) || FMAAK_AND_FMAMK.contains(&opcode),
    }
}

fn has_third_word(generation: u8, first: u32, second: u32) -> bool {
    const BUFFER_SINCE_GFX12: u32 = 0x31;
    const VOPD: u32 = 0x32;
    const VOP3P: u32 = 0x33;
    const VOP3: u32 = 0x35;
    const FLAT_SINCE_GFX12: u32 = 0x3b;
    match first >> 26 {
        VOP3 | VOP3P if generation >= 10 => {
            let sources = [0, 9, 18].map(|shift| second >> shift & 0x1ff);
            sources.contains(&LITERAL) || LANE_SELECTIONS.contains(&sources[0])
        }
        VOPD if generation >= 11 => {
            // Opcodes 1 and 2 are the multiply-adds that always have a constant.
            let opcodes = [first >> 22 & 0xf, first >> 17 & 0x1f];
            [first & 0x1ff, second & 0x1ff].contains(&LITERAL)
                || opcodes.iter().any(|opcode| matches!(opcode, 1 | 2))
        }
        BUFFER_SINCE_GFX12 | FLAT_SINCE_GFX12 => generation >= 12,
        _ => false,
    }
}
