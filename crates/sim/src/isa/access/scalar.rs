//! Loads into scalar registers, and GCN's stores and atomic operations from them.

use super::atomic;
use crate::isa::operand::{Format, Kind, Uniform};
use crate::isa::text::{Decoded, Text};
use crate::isa::unit::Unit;
use crate::registers::{Halves, Register};
use crate::state::{Counter, Outstanding, Pass, Step, Stop, Transfer, Update, Wave};

#[derive(Clone, Copy)]
pub(crate) struct ScalarAccess {
    action: Action,
    /// The data's registers.
    first: u8,
    count: u8,
    /// The size and sign of what goes into each register.
    bytes: u8,
    signed: bool,
    base: Base,
    offset: Uniform,
    constant: i32,
    /// Whether it goes past the caches, or for an atomic operation, returns the old value.
    pub is_coherent: bool,
}

#[derive(Clone, Copy)]
enum Action {
    Load,
    Store,
    Atomic(Update),
}

#[derive(Clone, Copy)]
enum Base {
    Pointer(Uniform),
    /// The resource in these four scalar registers.
    Buffer(u8),
}

impl ScalarAccess {
    /// `verb` and `kind` are the last words of the mnemonic.
    pub(super) fn decode(
        text: &mut Text<'_>,
        verb: &str,
        kind: &str,
        is_coherent: bool,
    ) -> Decoded<Self> {
        let bits: u32 =
            kind.get(1..).and_then(|digits| digits.parse().ok()).ok_or_else(|| text.unknown())?;
        let action = match verb {
            "load" => Action::Load,
            "store" => Action::Store,
            _ if bits != 32 || verb == "cmpswap" => return Err(text.unknown()),
            _ => Action::Atomic(atomic::find(verb, kind).ok_or_else(|| text.unknown())?),
        };
        let data = text.operand()?;
        let Kind::Sgpr(first) = data.kind else { return Err(text.bad_operands()) };
        let count = data.count.min(16);
        match action {
            Action::Load => text.usage.writes(Register::scalar(first), count),
            Action::Store | Action::Atomic(_) => text.usage.reads(Register::scalar(first), count),
        }
        let base = match (text.mnemonic.starts_with("s_buffer"), text.uniform(Format::B64)?) {
            (false, pointer) => Base::Pointer(pointer),
            (true, Uniform::Sgpr { number, .. }) => Base::Buffer(number),
            (true, _) => return Err(text.bad_operands()),
        };
        let operand = text.operand()?;
        let constant = text.number("offset")?.unwrap_or(0);
        let (offset, constant) = match operand.kind {
            Kind::Integer { value, .. } => (Uniform::Constant(0), value as i32),
            _ => (text.as_uniform(operand, Format::B32)?, constant as i32),
        };
        let bytes = (bits / 8).clamp(1, 4) as u8;
        let signed = kind.starts_with('i');
        Ok(Self { action, first, count, bytes, signed, base, offset, constant, is_coherent })
    }

    pub(super) fn is_atomic(&self) -> bool {
        matches!(self.action, Action::Atomic(_))
    }

    pub(super) fn execute(&self, wave: &mut Wave, unit: &mut Unit<'_>) -> Step {
        let transfer = &mut unit.transfers[0];
        self.locate(wave, transfer);
        let count = usize::from(self.count);
        for word in 0..count {
            let is_load = matches!(self.action, Action::Load);
            transfer.data[word] = [0; 16];
            transfer.set_word(
                word,
                0,
                if is_load { 0 } else { wave.sgpr(self.first + word as u8) },
            );
        }
        let (outcome, returns) = match self.action {
            Action::Load => (unit.global.load(transfer), true),
            Action::Store => (unit.global.store(transfer), false),
            Action::Atomic(update) => (unit.global.update(transfer, update), self.is_coherent),
        };
        outcome.map_err(|mut stop| {
            if let Stop::Fault { lane, .. } = &mut *stop {
                *lane = None;
            }
            stop
        })?;
        if !returns {
            return Ok(());
        }
        if self.is_coherent {
            unit.global.polled(transfer);
        }
        if unit.global.pass != Pass::Second
            && let Some(traffic) = &mut unit.traffic
        {
            traffic.scalar(transfer.addresses[0], count * transfer.bytes);
        }
        let unused = 32 - 8 * transfer.bytes;
        for (word, register) in wave.sgprs_mut(self.first, count).iter_mut().enumerate() {
            let raised = transfer.word(word, 0) << unused;
            *register =
                if self.signed { (raised as i32 >> unused) as u32 } else { raised >> unused };
        }
        let first = Register::scalar(self.first);
        let count = self.count;
        let halves = Halves::Both;
        wave.counters.issue(Counter::Scalar, Outstanding { first, count, halves, lanes: u64::MAX });
        Ok(())
    }

    /// Each word travels as a lane. One that is beyond a buffer's size is left out.
    fn locate(&self, wave: &Wave, transfer: &mut Transfer) {
        let offset = self.offset.read(wave).wrapping_add_signed(self.constant.into());
        let (base, words_in_range) = match self.base {
            Base::Pointer(pointer) => (pointer.read(wave), u64::MAX),
            Base::Buffer(resource) => {
                let stride = u64::from(wave.sgpr(resource + 1) >> 16 & 0x3fff);
                let size = u64::from(wave.sgpr(resource + 2)) * stride.max(1);
                let base = wave.scalar(resource, true) & ((1 << 48) - 1);
                (base, size.saturating_sub(offset).div_ceil(4))
            }
        };
        let address = base.wrapping_add(offset) & !(u64::from(self.bytes) - 1);
        transfer.bytes = self.bytes.into();
        transfer.lanes = (1 << words_in_range.min(self.count.into())) - 1;
        transfer.cut = [0; 64];
        for word in 0..usize::from(self.count) {
            transfer.addresses[word] = address.wrapping_add(4 * word as u64);
        }
    }
}
