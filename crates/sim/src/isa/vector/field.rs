//! Sub-dword addressing, before gfx11: an operand that is a byte or a half of its register.

use super::part::Part;
use crate::isa::text::{Decoded, Text};
use crate::state::Lanes;

#[derive(Clone, Copy)]
pub(super) struct Field {
    shift: u32,
    bits: u32,
    /// Whether the bits above it repeat its sign. Otherwise they are zero.
    signed: bool,
    /// Whether a result leaves the rest of its register alone.
    keeps_rest: bool,
}

impl Field {
    /// A 16-bit result that clears the upper half.
    pub(super) const PADDED_HALF: Self =
        Self { shift: 0, bits: 16, signed: false, keeps_rest: false };

    /// One byte, beside which a result leaves the others alone.
    pub(super) fn byte(number: i64) -> Self {
        Self { shift: 8 * (number & 3) as u32, bits: 8, signed: false, keeps_rest: true }
    }

    /// Gives a part the fields that the text's modifiers name.
    pub(super) fn decode_all(text: &mut Text<'_>, part: &mut Part) -> Decoded<()> {
        for (source, name) in part.sources.iter_mut().zip(["src0_sel", "src1_sel"]) {
            source.field =
                Self::decode(text, name)?.map(|field| Self { signed: source.sext, ..field });
        }
        if let (Some(result), Some(field)) = (&mut part.result, Self::decode(text, "dst_sel")?) {
            let rest = text.modifier("dst_unused");
            let signed = rest == Some("UNUSED_SEXT");
            let keeps_rest = rest == Some("UNUSED_PRESERVE");
            result.field = Some(Self { signed, keeps_rest, ..field });
        }
        Ok(())
    }

    fn decode(text: &mut Text<'_>, name: &str) -> Decoded<Option<Self>> {
        let Some(value) = text.modifier(name) else { return Ok(None) };
        let (bits, index) = match value.split_once('_').map(|(unit, index)| (unit, index.parse())) {
            None if value == "DWORD" => (32, 0),
            Some(("WORD", Ok(index @ 0..2))) => (16, index),
            Some(("BYTE", Ok(index @ 0..4))) => (8, index),
            _ => return Err(text.bad_modifier(name, value)),
        };
        Ok(Some(Self { shift: bits * index, bits, signed: false, keeps_rest: false }))
    }

    #[inline(always)]
    pub(super) fn extract(self, lanes: &mut Lanes) {
        lanes.apply(|bits| bits >> self.shift);
        self.extend(lanes);
    }

    /// Moves a result into its place, and returns the bits of the register that it replaces.
    #[inline(always)]
    pub(super) fn place(self, lanes: &mut Lanes) -> u32 {
        self.extend(lanes);
        lanes.apply(|bits| bits << self.shift);
        if self.keeps_rest { u32::MAX >> (32 - self.bits) << self.shift } else { u32::MAX }
    }

    #[inline(always)]
    fn extend(self, lanes: &mut Lanes) {
        let unused = 32 - self.bits;
        if self.signed {
            lanes.apply(|bits| ((bits << unused) as i32 >> unused) as u32);
        } else {
            lanes.apply(|bits| bits << unused >> unused);
        }
    }
}
