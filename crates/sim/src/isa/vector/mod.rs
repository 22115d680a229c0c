//! Vector arithmetic: each lane's result comes from that lane's sources.
//!
//! An [`Operation`](operation::Operation) knows only typed values. Where they come from and go to, with which halves,
//! signs and conversions, is the business of a [`Part`]. So a packed instruction is two parts that
//! take different halves, a dual-issue pair is two that have nothing in common, and a mixed
//! multiply-add is an f32 one with some sources in f16.

mod compare;
mod decode;
mod divide;
mod dpp;
mod field;
mod float;
mod integer;
mod operation;
mod packed;
mod part;
mod plain;
mod reduce;
mod staging;
mod uniform;

use self::decode::{bind, find};
use self::dpp::Dpp;
use self::field::Field;
use self::part::Part;
use super::operand::Format;
use super::text::{Decoded, Text};
use crate::host::Host;
use crate::state::Wave;
pub(super) use plain::Plain;
pub(super) use uniform::ScalarFloat;

pub(super) struct Vector {
    /// One or two, which read all their sources before any result is written.
    parts: Box<[Part]>,
    /// Whether they can run one after the other, straight to their registers. Nearly all of a GEMM's can.
    pub plain: bool,
}

impl Vector {
    fn new(parts: Box<[Part]>) -> Self {
        let crossed = matches!(&*parts, [first, second] if second.reads_result_of(first));
        Self { plain: parts.iter().all(Part::is_plain) && !crossed, parts }
    }

    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let name = text.mnemonic.strip_prefix("v_").ok_or_else(|| text.unknown())?;
        let name = name.strip_prefix("dual_").unwrap_or(name);
        let clamp = text.flag("clamp");
        if let Some(name) = name.strip_prefix("pk_") {
            return Ok(Self::new(packed::decode(text, name, clamp)?.into()));
        }
        let high = text.bits("op_sel", false)?;
        let mut operation = find(text, name, clamp)?;
        if name.contains("_mix") {
            let narrow = text.bits("op_sel_hi", false)?;
            for index in 0..3 {
                if narrow(index) {
                    operation.sources[index] = Some(Format::F16);
                }
            }
        }
        let mut part = bind(text, operation, clamp, 1)?;
        for (index, source) in part.sources.iter_mut().enumerate() {
            source.high |= high(index) && source.format.bits() == 16;
        }
        if let Some(result) = &mut part.result {
            let high = high(part.sources.len()) || name.ends_with("_mixhi_f16");
            let narrow = result.format.bits() == 16;
            result.high |= high && narrow;
            if narrow && text.dialect.clears_upper_half(text.written) {
                result.field = Some(Field::PADDED_HALF);
            }
        }
        Field::decode_all(text, &mut part)?;
        if name.starts_with("cvt_sr_") {
            // gfx942 gives the byte's number as two bits, and gfx12 as a modifier.
            let from_bits = i64::from(high(2)) + 2 * i64::from(high(3));
            let byte = text.number("byte_sel")?.unwrap_or(from_bits);
            part.result.iter_mut().for_each(|result| result.field = Some(Field::byte(byte)));
        } else if let Some(byte) = text.number("byte_sel")? {
            part.sources[0].field = Some(Field::byte(byte));
        }
        part.dpp = Dpp::decode(text, part.sources.first())?.map(Box::new);
        Ok(Self::new(Box::new([part.finished(text.usage)])))
    }

    /// The dual-issue pair of two instructions.
    pub(super) fn beside(self, other: Self) -> Self {
        Self::new(self.parts.into_iter().chain(other.parts).collect())
    }

    #[inline(always)]
    pub(super) fn execute(&self, wave: &mut Wave, host: Host) {
        if !(self.plain && wave.all_active() && wave.mode.keeps_denormals()) {
            return part::execute(&self.parts, wave, host);
        }
        self.parts.iter().for_each(|part| part.execute_plainly(wave, host));
    }
}
