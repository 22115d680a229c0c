//! Loads into scalar registers.

use crate::isa::operand::{Format, Kind, Uniform};
use crate::isa::text::Text;
use crate::isa::{Decoded, Unit};
use crate::state::{Counter, Halves, Outstanding, Register, Step, Stop, Wave};

#[derive(Clone, Copy)]
pub(crate) struct ScalarLoad {
    first: u8,
    count: u8,
    base: Uniform,
    offset: Uniform,
    constant: i32,
}

impl ScalarLoad {
    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let ((first, count), base) = (text.write_sgprs()?, text.uniform(Format::B64)?);
        let (operand, constant) = (text.operand()?, text.number("offset")?.unwrap_or(0));
        let (offset, constant) = match operand.kind {
            Kind::Integer { value, .. } => (Uniform::Constant(0), value),
            _ => (text.as_uniform(operand, Format::B32)?, constant),
        };
        Ok(Self { first, count, base, offset, constant: constant as i32 })
    }

    pub(super) fn execute(&self, wave: &mut Wave, unit: &mut Unit<'_>) -> Step {
        let address = self.base.read(wave).wrapping_add(self.offset.read(wave));
        let address = address.wrapping_add_signed(self.constant.into()) & !3;
        // Each word travels as a lane.
        let (transfer, count) = (&mut unit.transfers[0], usize::from(self.count));
        (transfer.bytes, transfer.lanes, transfer.cut) = (4, (1 << count) - 1, [0; 64]);
        (0..count)
            .for_each(|word| transfer.addresses[word] = address.wrapping_add(4 * word as u64));
        unit.global.load(transfer).map_err(|mut stop| {
            if let Stop::Fault { lane, .. } = &mut *stop {
                *lane = None;
            }
            stop
        })?;
        for (word, register) in wave.sgprs_mut(self.first, count).iter_mut().enumerate() {
            *register = transfer.word(word, 0);
        }
        let (first, count, halves) = (Register::scalar(self.first), self.count, Halves::Both);
        wave.counters.issue(Counter::Scalar, Outstanding { first, count, halves, lanes: u64::MAX });
        Ok(())
    }
}
