//! Instructions that move values between lanes, or between lanes and scalar registers.

use super::operand::{Format, Kind, Uniform};
use super::text::{Decoded, Line, Text};
use crate::registers::{Halves, Register, Vgpr};
use crate::state::{Counter, LANES, Outstanding, Wave, each_lane};

pub(super) enum CrossLane {
    /// With no lane named, the first that is active.
    Read {
        to: u8,
        from: Vgpr,
        lane: Option<Uniform>,
    },
    Write {
        to: Vgpr,
        value: Uniform,
        lane: Uniform,
    },
    Swap(Vgpr, Vgpr),
    /// Each half is a register, and the bit at which it starts.
    SwapHalves([(Vgpr, u32); 2]),
    /// Each lane of a group of 32 takes the value of the one that `pattern` names.
    Swizzle {
        to: Vgpr,
        from: Vgpr,
        pattern: [u8; LANES],
    },
    /// Each lane takes the value of the lane that its address names, or, going `forward`, gives it
    /// its own. That stays within a group of `reach` lanes: a half, on gfx10 and gfx11.
    Permute {
        to: Vgpr,
        address: Vgpr,
        from: Vgpr,
        offset: u32,
        forward: bool,
        reach: usize,
    },
    /// Each lane of a row of 16 takes the one that four bits of `select` name, in its own row or,
    /// with `across` 16, in the other.
    Rows {
        to: Vgpr,
        from: Vgpr,
        select: [Uniform; 2],
        across: usize,
        /// Whether inactive lanes can be read.
        any: bool,
        /// Whether a lane with nothing to read gets zero, rather than keeping its old value.
        zero: bool,
    },
}

impl CrossLane {
    pub(super) fn decode(text: &mut Text<'_>, line: Line<'_>) -> Decoded<Option<Self>> {
        Ok(Some(match text.mnemonic {
            name @ ("v_readlane_b32" | "v_readfirstlane_b32") => Self::Read {
                to: text.write_sgprs()?.0,
                from: text.read_vgprs(1)?,
                lane: if name == "v_readlane_b32" {
                    Some(text.uniform(Format::B32)?)
                } else {
                    None
                },
            },
            "v_writelane_b32" => Self::Write {
                to: text.updated_vgpr()?,
                value: text.uniform(Format::B32)?,
                lane: text.uniform(Format::B32)?,
            },
            "v_swap_b32" => Self::Swap(text.updated_vgpr()?, text.updated_vgpr()?),
            "v_swap_b16" => Self::SwapHalves([updated_half(text)?, updated_half(text)?]),
            "ds_swizzle_b32" => {
                let to = text.write_vgprs(1)?;
                let from = text.read_vgprs(1)?;
                // The text has many ways to spell what the encoding's low 16 bits say.
                let spelt = text.modifier("offset").unwrap_or_default();
                let pattern = swizzle(line.word as u16);
                let pattern = pattern.ok_or_else(|| text.bad_modifier("offset", spelt))?;
                Self::Swizzle { to, from, pattern }
            }
            name @ ("ds_bpermute_b32" | "ds_permute_b32") => Self::Permute {
                to: text.write_vgprs(1)?,
                address: text.read_vgprs(1)?,
                from: text.read_vgprs(1)?,
                offset: text.number("offset")?.unwrap_or(0) as u32,
                forward: name == "ds_permute_b32",
                reach: if text.dialect.wave64 && !matches!(text.dialect.generation, 10 | 11) {
                    2 * LANES
                } else {
                    LANES
                },
            },
            name @ ("v_permlane16_b32" | "v_permlanex16_b32") => {
                let to = text.write_vgprs(1)?;
                let from = text.read_vgprs(1)?;
                let select = [text.uniform(Format::B32)?, text.uniform(Format::B32)?];
                let across = if name == "v_permlanex16_b32" { 16 } else { 0 };
                let flags = text.bits("op_sel", false)?;
                Self::Rows { to, from, select, across, any: flags(0), zero: flags(1) }
            }
            _ => return Ok(None),
        }))
    }

    /// The lanes whose registers it uses.
    pub(super) fn lanes(&self, wave: &Wave) -> u64 {
        match *self {
            Self::Read { lane, .. } => 1 << named(wave, lane),
            Self::Write { lane, .. } => 1 << named(wave, Some(lane)),
            _ => wave.exec(),
        }
    }

    pub(super) fn in_order_with(&self) -> &'static [Counter] {
        if let Self::Permute { .. } | Self::Swizzle { .. } = self { &[Counter::Lds] } else { &[] }
    }

    pub(super) fn execute(&self, wave: &mut Wave) {
        let exec = wave.exec();
        let active = |lane: usize| exec >> lane & 1 != 0;
        let mut values = [0; 64];
        match *self {
            Self::Read { to, from, lane } => {
                wave.set_scalar(to, false, wave.lane(from, named(wave, lane)).into());
            }
            Self::Write { to, value, lane } => {
                wave.set_lane(to, named(wave, Some(lane)), value.read(wave) as u32);
            }
            Self::Swap(a, b) => each_lane(exec).for_each(|lane| {
                let old = wave.lane(a, lane);
                wave.set_lane(a, lane, wave.lane(b, lane));
                wave.set_lane(b, lane, old);
            }),
            Self::SwapHalves(halves) => each_lane(exec).for_each(|lane| {
                let old = halves.map(|(register, at)| wave.lane(register, lane) >> at & 0xffff);
                for ((register, at), new) in halves.into_iter().zip([old[1], old[0]]) {
                    let rest = wave.lane(register, lane) & !(0xffff << at);
                    wave.set_lane(register, lane, rest | new << at);
                }
            }),
            Self::Swizzle { to, from, pattern } => {
                for lane in each_lane(exec) {
                    let other = lane / LANES * LANES + usize::from(pattern[lane % LANES]);
                    values[lane] = if active(other) { wave.lane(from, other) } else { 0 };
                }
                deliver_through_lds(wave, to, &values);
            }
            Self::Permute { to, address, from, offset, forward, reach } => {
                for lane in each_lane(exec) {
                    let named = wave.lane(address, lane).wrapping_add(offset) as usize / 4;
                    let other = lane / reach * reach + named % reach;
                    if forward {
                        values[other] = wave.lane(from, lane);
                    } else if active(other) {
                        values[lane] = wave.lane(from, other);
                    }
                }
                deliver_through_lds(wave, to, &values);
            }
            Self::Rows { to, from, select: [low, high], across, any, zero } => {
                let select = high.read(wave) << 32 | low.read(wave);
                for lane in each_lane(exec) {
                    let other = ((lane & !15) ^ across) + (select >> (lane % 16 * 4) & 15) as usize;
                    values[lane] = match (any || active(other), zero) {
                        (true, _) => wave.lane(from, other),
                        (false, true) => 0,
                        (false, false) => wave.lane(to, lane),
                    };
                }
                each_lane(exec).for_each(|lane| wave.set_lane(to, lane, values[lane]));
            }
        }
    }
}

fn named(wave: &Wave, lane: Option<Uniform>) -> usize {
    lane.map_or(wave.first_lane(), |lane| lane.read(wave) as usize % wave.lanes())
}

/// The LDS unit moves these values, so the result needs a wait as a load from LDS does.
fn deliver_through_lds(wave: &mut Wave, to: Vgpr, values: &[u32; 64]) {
    let lanes = wave.exec();
    each_lane(lanes).for_each(|lane| wave.set_lane(to, lane, values[lane]));
    let first = Register::vector(to);
    wave.counters.issue(Counter::Lds, Outstanding { first, count: 1, halves: Halves::Both, lanes });
}

fn updated_half(text: &mut Text<'_>) -> Decoded<(Vgpr, u32)> {
    let operand = text.operand()?;
    let Kind::Vgpr(register) = operand.kind else { return Err(text.bad_operands()) };
    for read in [true, false] {
        text.usage.record(Register::vector(register), 1, Halves::of(16, operand.high), read);
    }
    Ok((register, if operand.high { 16 } else { 0 }))
}

/// The lane that each reads. The modes for rotations and Fourier transforms are not modelled.
fn swizzle(control: u16) -> Option<[u8; LANES]> {
    let from = |lane: u16| match control >> 15 {
        // Three masks, for AND, OR and XOR.
        0 => (lane & control | control >> 5) ^ control >> 10,
        // Two bits for each lane of a group of four.
        _ => lane & !3 | control >> (lane % 4 * 2) & 3,
    };
    (control < 0xc000).then(|| std::array::from_fn(|lane| from(lane as u16) as u8 % LANES as u8))
}
