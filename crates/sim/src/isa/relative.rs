//! Moves between registers that `m0` chooses, with which a kernel indexes an array in registers.

use super::operand::{Format, Kind, Uniform};
use super::text::{Decoded, Text};
use crate::registers::{M0, Register, Vgpr};
use crate::state::{LANES, Lanes, Wave};

/// The most registers that LLVM indexes as one array.
const LONGEST_ARRAY: u8 = 32;

pub(super) enum Relative {
    Move {
        to: Vgpr,
        from: Source,
        /// Whether the index is added to the destination, rather than to the source.
        is_write: bool,
    },
    /// `s_set_gpr_idx_on`, with its index. gfx9 has it in place of the relative moves.
    Start { index: Uniform, is_write: bool },
    /// `s_set_gpr_idx_off`.
    Stop,
}

#[derive(Clone, Copy)]
pub(super) enum Source {
    Vgpr(Vgpr),
    Uniform(Uniform),
}

impl Relative {
    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Option<Self>> {
        let is_write = match text.mnemonic {
            "v_movrels_b32" => false,
            "v_movreld_b32" => true,
            "s_set_gpr_idx_off" => return Ok(Some(Self::Stop)),
            "s_set_gpr_idx_on" => {
                let index = text.uniform(Format::B32)?;
                let is_write = text.keyword("gpr_idx(DST)");
                text.keyword("gpr_idx(SRC0)");
                text.usage.writes(Register::scalar(M0), 1);
                return Ok(Some(Self::Start { index, is_write }));
            }
            _ => return Ok(None),
        };
        let Kind::Vgpr(to) = text.operand()?.kind else { return Err(text.bad_operands()) };
        let operand = text.operand()?;
        let from = match operand.kind {
            Kind::Vgpr(first) => Source::Vgpr(first),
            _ if is_write => Source::Uniform(text.as_uniform(operand, Format::B32)?),
            _ => return Err(text.bad_operands()),
        };
        text.usage.reads(Register::scalar(M0), 1);
        if let Source::Vgpr(first) = from {
            text.usage.reads(Register::vector(first), 1);
            text.usage.may_read(Register::vector(first), if is_write { 1 } else { LONGEST_ARRAY });
        }
        match is_write {
            true => text.usage.may_write(Register::vector(to), LONGEST_ARRAY),
            false => text.usage.writes(Register::vector(to), 1),
        }
        Ok(Some(Self::Move { to, from, is_write }))
    }

    /// Compilers index out of range where the result is not used, so that is no fault. As on a GPU,
    /// such a read gives `v0`, and such a write is dropped.
    pub(super) fn execute(&self, wave: &mut Wave) {
        let (to, from, is_write) = match *self {
            Self::Move { to, from, is_write } => (to, from, is_write),
            Self::Start { index, .. } => {
                return wave.set_scalar(M0, false, index.read(wave) & 0xff);
            }
            Self::Stop => return,
        };
        let indexed = |first: Vgpr| {
            let register = u32::from(first).wrapping_add(wave.sgpr(M0));
            (register < wave.counters.given()[0].into()).then_some(register as Vgpr)
        };
        let Some(to) = (if is_write { indexed(to) } else { Some(to) }) else { return };
        let from = match from {
            Source::Vgpr(first) if !is_write => Source::Vgpr(indexed(first).unwrap_or(0)),
            other => other,
        };
        let exec = wave.exec();
        for half in 0..wave.halves {
            let values = match from {
                Source::Vgpr(register) => *wave.vgpr(half, register),
                Source::Uniform(uniform) => Lanes::splat(uniform.read(wave) as u32),
            };
            wave.vgpr_mut(half, to).blend(&values, (exec >> (LANES * half)) as u32, u32::MAX);
        }
    }
}
