//! How a memory instruction forms each lane's address.

use super::texel;
use crate::fault::FaultKind;
use crate::isa::operand::{Format, Kind, Uniform};
use crate::isa::text::{Decoded, Text};
use crate::registers::{Register, Vgpr};
use crate::scattered::Pattern;
use crate::state::{LANES, Lanes, Places, SCRATCH_RESOURCE, Step, Stop, Transfer, Wave, each_lane};

/// The memory that an instruction reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Lds,
    Scratch,
    Global,
    /// Any of those, as each lane's address says.
    Flat,
    /// Global memory, through the resource in these four scalar registers.
    Buffer(u8),
    /// The same, where each lane has the index of an element.
    Texels(u8),
}

/// A scalar part, a vector part and a constant, which are added.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub space: Space,
    scalar: Uniform,
    /// The first register, and whether there are two.
    vector: Option<(Vgpr, bool)>,
}

impl Address {
    /// Takes the vector part, which comes before the data in all but buffer instructions.
    pub(super) fn start(text: &mut Text<'_>, space: Space) -> Decoded<Self> {
        let operand = text.operand()?;
        let vector = match (operand.kind, operand.count) {
            (Kind::Off, _) => None,
            (Kind::Vgpr(first), count @ (1 | 2)) => {
                text.usage.reads(Register::vector(first), count);
                Some((first, count == 2))
            }
            _ => return Err(text.bad_operands()),
        };
        Ok(Self { space, scalar: Uniform::Constant(0), vector })
    }

    /// Takes the scalar parts, which come last.
    pub(super) fn finish(mut self, text: &mut Text<'_>) -> Decoded<Self> {
        match self.space {
            Space::Lds | Space::Flat => {}
            Space::Global | Space::Scratch if text.off() => {}
            Space::Global | Space::Scratch => self.scalar = text.uniform(Format::B64)?,
            Space::Buffer(_) => {
                let Uniform::Sgpr { number, .. } = text.uniform(Format::B32)? else {
                    return Err(text.bad_operands());
                };
                self.space = Space::Buffer(number);
                self.scalar = text.uniform(Format::B32)?;
                text.flag("offen");
            }
            Space::Texels(_) => {
                let operands = (text.uniform(Format::B32)?, text.uniform(Format::B32)?);
                let (Uniform::Sgpr { number, .. }, Uniform::Constant(0)) = operands else {
                    return Err(text.bad_operands());
                };
                self.space = Space::Texels(number);
                text.flag("idxen");
            }
        }
        Ok(self)
    }

    /// Where some `lanes` of one half go, if that is an offset for each from one base, and none is
    /// beyond a buffer's end. Each accesses so many `bytes`.
    #[inline(always)]
    pub(super) fn places<const IS_LDS: bool>(
        &self,
        wave: &Wave,
        half: usize,
        lanes: u32,
        offset: i32,
        bytes: usize,
    ) -> Option<Places> {
        let (first, pair) = self.vector?;
        let mut offsets = of_active_lanes(wave.vgpr(half, first), lanes);
        if IS_LDS {
            offsets.apply(|address| address.wrapping_add_signed(offset));
            return Some(Places {
                base: 0,
                offsets,
                pattern: Pattern::of(&offsets),
                lanes,
                wave: wave.index,
            });
        }
        let mut base = self.scalar.read(wave).wrapping_add_signed(offset.into());
        if pair {
            let high = of_active_lanes(wave.vgpr(half, first + 1), lanes);
            high.are_within(high[0], high[0]).then_some(())?;
            base = base.wrapping_add(u64::from(high[0]) << 32);
        }
        if let Space::Buffer(resource) = self.space {
            let (start, size) = raw_buffer(wave, resource).filter(|_| !pair)?;
            let last = u64::from(size).checked_sub(base)?.checked_sub(bytes as u64)?;
            offsets.are_within(0, last as u32).then_some(())?;
            base += start;
        }
        Some(Places { base, offsets, pattern: Pattern::Any, lanes, wave: wave.index })
    }

    /// The registers of the vector part.
    pub(super) fn vector_registers(&self) -> impl Iterator<Item = Register> + use<> {
        let run = |(first, pair)| Register::vector(first).run(1 + u8::from(pair));
        self.vector.into_iter().flat_map(run)
    }

    /// Sets the addresses and lanes of a transfer whose size is set, and returns where it goes.
    #[inline(always)]
    pub(super) fn resolve(&self, wave: &Wave, offset: i32, transfer: &mut Transfer) -> Step<Space> {
        let mut space = self.space;
        let mut base = self.scalar.read(wave);
        // Before gfx11 scratch memory is a buffer, whose scalar offset counts all the wave's lanes.
        if matches!(space, Space::Buffer(resource) if wave.sgpr(resource + 3) == SCRATCH_RESOURCE) {
            space = Space::Scratch;
            base /= wave.lanes() as u64;
        }
        let base = base.wrapping_add_signed(offset.into());
        for (half, addresses) in
            transfer.addresses.as_chunks_mut::<LANES>().0[..wave.halves].iter_mut().enumerate()
        {
            let Some((first, pair)) = self.vector else {
                addresses.fill(base);
                continue;
            };
            let low = wave.vgpr(half, first);
            let high = wave.vgpr(half, first + Vgpr::from(pair));
            let keep = if pair { u32::MAX } else { 0 };
            for lane in 0..LANES {
                let vector = u64::from(high[lane] & keep) << 32 | u64::from(low[lane]);
                addresses[lane] = base.wrapping_add(vector);
            }
        }
        transfer.lanes = wave.exec();
        transfer.cut = [0; 64];
        match space {
            Space::Buffer(resource) => in_buffer(wave, resource, transfer)?,
            Space::Texels(resource) => texel::locate(wave, resource, transfer),
            _ => {}
        }
        Ok(space)
    }
}

/// The values of `lanes`, with one of those in each of the other lanes.
#[inline(always)]
fn of_active_lanes(register: &Lanes, lanes: u32) -> Lanes {
    let mut values = *register;
    if lanes != u32::MAX {
        let active = register[lanes.trailing_zeros() as usize % LANES];
        values.blend(&Lanes::splat(active), !lanes, u32::MAX);
    }
    values
}

/// Turns offsets into addresses. Each word that is not wholly within the buffer's size is left
/// out: it reads as zero, and is not written. Kernels rely on that for their edges.
fn in_buffer(wave: &Wave, resource: u8, transfer: &mut Transfer) -> Step {
    let (base, size) = raw_buffer(wave, resource).ok_or_else(|| not_raw(wave, resource))?;
    let bytes = transfer.bytes as u64;
    for lane in each_lane(transfer.lanes) {
        let room = u64::from(size).saturating_sub(transfer.addresses[lane]);
        if room < bytes {
            transfer.data[lane][room as usize & !3..].fill(0);
            transfer.cut[lane] = (bytes - (room & !3)) as u8;
            transfer.lanes &= !(u64::from(room < 4) << lane);
        }
        transfer.addresses[lane] = transfer.addresses[lane].wrapping_add(base);
    }
    Ok(())
}

/// The address and the size of a raw buffer. That has no stride or swizzle, adds no lane number, and is
/// checked by its size alone, which RDNA must be told.
#[inline(always)]
fn raw_buffer(wave: &Wave, resource: u8) -> Option<(u64, u32)> {
    let flags = wave.sgpr(resource + 3);
    let check = if wave.dialect.is_gcn() { 0 } else { 3 };
    let base = wave.scalar(resource, true);
    (base >> 48 == 0 && flags >> 23 & 1 == 0 && flags >> 28 == check)
        .then(|| (base, wave.sgpr(resource + 2)))
}

#[cold]
fn not_raw(wave: &Wave, resource: u8) -> Box<Stop> {
    let [low, high, size, flags] = [0, 1, 2, 3].map(|word| wave.sgpr(resource + word));
    let words = format!("{low:#x}, {high:#x}, {size:#x}, {flags:#x}");
    let detail = format!("only raw buffers are modelled, and its resource is {words}");
    Stop::wave(FaultKind::Unsupported, detail)
}
