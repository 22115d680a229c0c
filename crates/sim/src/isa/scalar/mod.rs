//! Scalar arithmetic.

mod binding;
mod table;

use self::binding::{Compute, Operands, Shape, Width};
use super::operand::{Format, Uniform};
use super::text::{Decoded, Text};
use crate::registers::{EXEC, NULL, Register};
use crate::state::Wave;

#[derive(Clone)]
pub(super) struct Scalar {
    compute: Compute,
    operands: Operands,
}

impl Scalar {
    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let name = text.mnemonic.strip_prefix("s_").and_then(|name| name.rsplit_once('_'));
        let (stem, kind) = name.ok_or_else(|| text.unknown())?;
        let wide = kind.ends_with("64");
        let signed = kind.starts_with('i');
        // A `k` form has a 16-bit constant for its last operand, and may read its first.
        let short =
            ["movk", "cmovk", "addk", "mulk", "cmpk"].iter().any(|prefix| stem.starts_with(prefix));
        let plain = if short { &stem.replacen('k', "", 1) } else { stem };
        let (shape, compute) =
            table::find(plain, kind, Width { wide, signed }).ok_or_else(|| text.unknown())?;

        let (dest, count) = if shape == Shape::Compare { (NULL, 1) } else { text.write_sgprs()? };
        let format = match (wide, signed) {
            (true, true) => Format::I64,
            (true, false) => Format::B64,
            (false, _) => Format::B32,
        };
        let mut sources = [Uniform::Constant(0); 2];
        let mut slots = sources.iter_mut();
        let in_place = shape == Shape::InPlace || matches!(stem, "addk" | "mulk");
        if in_place && let Some(slot) = slots.next_back() {
            text.usage.reads(Register::scalar(dest), count);
            *slot = Uniform::Sgpr { number: dest, pair: count == 2 };
        }
        for slot in slots.take(text.operands_left()) {
            *slot = match text.uniform(format)? {
                Uniform::Constant(bits) if short && signed => {
                    Uniform::Constant((bits as i16 as u32).into())
                }
                other => other,
            };
        }
        if let Shape::SaveExec = shape {
            sources[1] = Uniform::Sgpr { number: EXEC, pair: wide };
        }
        Ok(Self { compute, operands: Operands { dest, dest_pair: count == 2, sources } })
    }

    #[inline(always)]
    pub(super) fn execute(&self, wave: &mut Wave) {
        (self.compute)(&self.operands, wave);
    }
}
