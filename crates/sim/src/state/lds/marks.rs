//! How the waves that used a byte are recorded.

use std::ops::Range;

use crate::state::lanes::{LANES, Lanes, each_lane};
use crate::state::transfer::{Transfer, with_size};
use crate::state::wave::Wave;

/// A mark for each wave: three of the seven low bits. No mark is part of another, so marks can be
/// ORed together and a wave can still tell whether any but its own is among them.
pub(super) const MARKS: [u8; 32] = {
    let mut marks = [0; 32];
    let mut found = 0;
    let mut mark = 0_u8;
    while found < marks.len() {
        if mark.count_ones() == 3 {
            marks[found] = mark;
            found += 1;
        }
        mark += 1;
    }
    marks
};

/// The bytes that one half of a wave used in one instruction.
#[derive(Clone)]
pub(super) struct LdsAccess {
    addresses: Lanes,
    lanes: u32,
    bytes: usize,
    pub(super) mark: u8,
}

impl LdsAccess {
    #[inline(always)]
    pub(super) fn new(addresses: &Lanes, lanes: u32, bytes: usize, wave: usize) -> Self {
        Self { addresses: *addresses, lanes, bytes, mark: MARKS[wave] }
    }

    /// One for each half of the wave.
    #[inline(always)]
    pub(super) fn of(transfer: &Transfer, wave: &Wave) -> impl Iterator<Item = Self> {
        (0..wave.halves).map(|half| {
            let addresses =
                Lanes::from_fn(|lane| transfer.addresses[half % 2 * LANES + lane] as u32);
            Self::new(
                &addresses,
                (transfer.lanes >> (half * LANES)) as u32,
                transfer.bytes,
                wave.index,
            )
        })
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = each_lane(self.lanes.into()).map(|lane| self.addresses[lane] as usize);
        starts.map(|start| start..start + self.bytes)
    }

    /// Adds its wave's mark to those of its bytes.
    pub(super) fn mark(&self, all: &mut [u8]) {
        with_size!(self.bytes, N => for lane in each_lane(self.lanes.into()) {
            let at = self.addresses[lane] as usize;
            let marks = &mut all[at..at + N];
            let marked = merged([self.mark; N], marks);
            if *marks != marked {
                marks.copy_from_slice(&marked);
            }
        });
    }
}

#[inline(always)]
pub(super) fn merged<const N: usize>(mut marks: [u8; N], more: &[u8]) -> [u8; N] {
    marks.iter_mut().zip(more).for_each(|(mark, more)| *mark |= more);
    marks
}

/// Up to 16 bytes as one number, so that they are tested in one step.
#[inline(always)]
pub(super) fn number(bytes: &[u8]) -> u128 {
    let mut all = [0; 16];
    all[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(all)
}
