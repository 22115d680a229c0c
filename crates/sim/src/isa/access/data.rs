//! Moves a transfer's data between it and vector registers.

use crate::host::Host;
use crate::registers::{Halves, Vgpr};
use crate::state::{LANES, Lanes, Row, Transfer, Wave, to_registers, to_rows};

/// How the bytes in memory lie in registers.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub bytes: u8,
    pub signed: bool,
    /// Those of the register that a load replaces, or that a store reads.
    pub halves: Halves,
    /// The bits of the register that a narrow value is in.
    field: u32,
}

impl Layout {
    /// From a mnemonic's type, and whether a narrow value leaves the register's other half alone.
    pub(super) fn new(kind: &str, narrow: bool, high: bool) -> Option<Self> {
        let bits: u8 = kind.get(1..)?.parse().ok()?;
        let halves = if narrow { Halves::of(bits.into(), high) } else { Halves::Both };
        let layout =
            Self { bytes: bits / 8, signed: kind.starts_with('i'), halves, field: halves.mask() };
        matches!(bits, 8 | 16 | 32 | 64 | 96 | 128).then_some(layout)
    }

    pub(super) fn registers(self) -> u8 {
        self.bytes.div_ceil(4)
    }

    /// Fills the transfer. The `comparand` of an atomic operation goes in each row's second half.
    #[inline(always)]
    pub(super) fn read(
        self,
        wave: &Wave,
        first: Vgpr,
        comparand: Option<Vgpr>,
        transfer: &mut Transfer,
        host: Host,
    ) {
        let shift = self.field.trailing_zeros();
        for (half, rows) in
            transfer.data.as_chunks_mut::<LANES>().0[..wave.halves].iter_mut().enumerate()
        {
            let mut words = [Lanes::splat(0); 4];
            for word in 0..usize::from(self.registers()).min(4) {
                words[word] = *wave.vgpr(half, first + word as Vgpr);
                if let Some(comparand) = comparand {
                    words[2 + word % 2] = *wave.vgpr(half, comparand + word as Vgpr);
                }
            }
            words[0].apply(|bits| bits >> shift);
            to_rows(
                host,
                &words,
                #[inline(always)]
                |lane, row| rows[lane] = to_bytes(row),
            );
        }
    }

    #[inline(always)]
    pub(super) fn write(self, wave: &mut Wave, first: Vgpr, transfer: &Transfer, host: Host) {
        let exec = wave.exec();
        let shift = self.field.trailing_zeros();
        let unused = 32 - 8 * u32::from(self.bytes.min(4));
        for (half, rows) in transfer.data.as_chunks::<LANES>().0[..wave.halves].iter().enumerate() {
            let mut words = [Lanes::splat(0); 4];
            to_registers::<4, LANES>(
                host,
                #[inline(always)]
                |lane| to_words(&rows[lane]),
                &mut words,
            );
            if unused != 0 && self.signed {
                words[0].apply(|bits| {
                    (((bits << unused) as i32 >> unused) as u32) << shift & self.field
                });
            } else if unused != 0 {
                words[0].apply(|bits| bits << unused >> unused << shift);
            }
            for (word, lanes) in (0..self.registers()).zip(&words) {
                let mask = (exec >> (LANES * half)) as u32;
                wave.vgpr_mut(half, first + Vgpr::from(word)).blend(
                    lanes,
                    mask,
                    self.halves.mask(),
                );
            }
        }
    }
}

/// Each lane has loaded eight elements, and eight lanes exchange theirs: the `n`th of them gets the
/// `n`th element of all. For 16-bit elements those are neighbours. For bytes, lanes 0 to 7 get what
/// lanes 0 to 3 and 8 to 11 have loaded, and lanes 8 to 15 the rest of that row of 16.
pub(super) fn transpose(transfer: &mut Transfer) {
    let size = transfer.bytes / 8;
    for row in transfer.data[..LANES].as_chunks_mut::<16>().0 {
        let loaded = *row;
        for (lane, data) in row.iter_mut().enumerate() {
            for (index, element) in data.chunks_mut(size).take(8).enumerate() {
                let other = match size {
                    1 => lane / 8 * 4 + index / 4 * 8 + index % 4,
                    _ => lane / 8 * 8 + index,
                };
                element.copy_from_slice(&loaded[other][lane % 8 * size..][..size]);
            }
        }
    }
}

#[inline(always)]
fn to_words(bytes: &[u8; 16]) -> Row {
    std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]))
}

#[inline(always)]
fn to_bytes(row: Row) -> [u8; 16] {
    let mut bytes = [0; 16];
    for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(row) {
        *bytes = word.to_le_bytes();
    }
    bytes
}
