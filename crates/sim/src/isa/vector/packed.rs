//! Packed instructions, which are two parts: on the halves of registers, or on CDNA's pairs of them.

use super::decode::{bind, find};
use super::operation::op2;
use super::part::Part;
use super::staging::{Place, Source};
use crate::isa::operand::{Format, Uniform};
use crate::isa::text::{Decoded, Text};
use crate::registers::Vgpr;

/// `name` is the mnemonic after `v_pk_`.
pub(super) fn decode(text: &mut Text<'_>, name: &str, clamp: bool) -> Decoded<[Part; 2]> {
    if name == "mov_b32" {
        return moves(text);
    }
    let operation = find(text, name, clamp)?;
    let pairs = match operation.result.map(Format::bits) {
        Some(16) => false,
        Some(32) if matches!(name, "add_f32" | "mul_f32" | "fma_f32") => true,
        _ => return Err(text.unknown()),
    };
    let part = bind(text, operation, clamp, 1 + u32::from(pairs))?;
    let mut parts = [part.clone(), part];
    for (part, (halves, signs, upper)) in
        parts.iter_mut().zip([("op_sel_hi", "neg_hi", true), ("op_sel", "neg_lo", false)])
    {
        let high = text.bits(halves, upper)?;
        let neg = text.bits(signs, false)?;
        for (index, source) in part.sources.iter_mut().enumerate() {
            source.neg = neg(index);
            if pairs { take_word(source, high(index)) } else { source.high = high(index) }
        }
        if let Some(result) = &mut part.result {
            if pairs { result.register += Vgpr::from(upper) } else { result.high = upper }
        }
    }
    Ok(finished(text, parts))
}

/// The result's low word is a word of the first source, and its high word one of the second.
fn moves(text: &mut Text<'_>) -> Decoded<[Part; 2]> {
    let low = bind(text, op2(|a: u32, _: u32| a), false, 2)?;
    let high = text.bits("op_sel", false)?;
    let mut parts = [low.clone(), low];
    text.modifier("op_sel_hi");
    for (word, part) in parts.iter_mut().enumerate() {
        let mut source = part.sources[word];
        take_word(&mut source, high(word));
        part.sources.fill(source);
        if let Some(result) = &mut part.result {
            result.register += word as Vgpr;
        }
    }
    Ok(finished(text, parts))
}

fn finished(text: &mut Text<'_>, parts: [Part; 2]) -> [Part; 2] {
    parts.map(|part| part.finished(text.usage))
}

/// A constant fills only the low word.
fn take_word(source: &mut Source, high: bool) {
    match &mut source.place {
        Place::Vgpr(number) => *number += Vgpr::from(high),
        Place::Uniform(Uniform::Sgpr { number, pair }) => {
            *number += u8::from(high);
            *pair = false;
        }
        Place::Uniform(Uniform::Constant(bits)) if high => *bits = 0,
        _ => {}
    }
}
