//! Some words at each of 32 places in memory, whose bounds have been checked together.

use std::marker::PhantomData;

use crate::host::Host;
use crate::state::{LANES, Lanes, Row, differences, to_registers, to_rows};

pub(crate) struct Scattered<'a, const WORDS: usize> {
    base: *mut u8,
    offsets: Lanes,
    pattern: Pattern,
    memory: PhantomData<&'a mut [u8]>,
}

/// Lanes that read the same place. A tile's work-items are most often numbered 16 to a row, so that
/// its operands have one of these patterns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    Any,
    /// The second 16 lanes repeat the first.
    RowsAlike,
    /// Each 16 lanes have one place.
    OnePerRow,
}

const ROW: usize = LANES / 2;

impl Pattern {
    #[inline(always)]
    pub(crate) fn of(offsets: &Lanes) -> Self {
        let [first, second] = offsets.as_chunks::<ROW>().0 else { return Self::Any };
        if *first == [first[0]; ROW] && *second == [second[0]; ROW] {
            Self::OnePerRow
        } else if first == second {
            Self::RowsAlike
        } else {
            Self::Any
        }
    }
}

impl<'a, const WORDS: usize> Scattered<'a, WORDS> {
    /// An offset that is too large becomes the last that fits.
    #[inline(always)]
    pub(crate) fn in_slice(bytes: &'a mut [u8], offsets: &Lanes) -> Self {
        let last = bytes.len().checked_sub(4 * WORDS).expect("it has room for one lane") as u32;
        let offsets = Lanes::from_fn(|lane| offsets[lane].min(last));
        // SAFETY: every offset is now within the slice, which is borrowed.
        unsafe { Self::new(bytes.as_mut_ptr(), offsets) }
    }

    /// # Safety
    /// The words at `base` and each of the `offsets` may be read and written for the lifetime.
    #[inline(always)]
    pub(crate) unsafe fn new(base: *mut u8, offsets: Lanes) -> Self {
        const { assert!(WORDS <= 4) };
        Self { base, offsets, pattern: Pattern::Any, memory: PhantomData }
    }

    /// Lets it read each place of the offsets' `pattern` only once.
    #[inline(always)]
    pub(crate) fn with(self, pattern: Pattern) -> Self {
        Self { pattern, ..self }
    }

    #[inline(always)]
    fn place(&self, lane: usize) -> *mut [u32; WORDS] {
        // Otherwise the compiler takes each offset out of a vector register, which is slower.
        // SAFETY: it is an ordinary reference.
        let offset = unsafe { std::ptr::read_volatile(&self.offsets[lane]) };
        self.base.wrapping_add(offset as usize).cast()
    }

    #[inline(always)]
    fn row(&self, lane: usize) -> Row {
        let mut row = [0; 4];
        // SAFETY: `new` was promised that.
        row[..WORDS].copy_from_slice(&unsafe { self.place(lane).read_unaligned() });
        row
    }

    /// The bits in which any of the words differs from `usual`.
    #[inline(always)]
    pub(crate) fn differences_from(&self, usual: u32, host: Host) -> u32 {
        let columns = match self.pattern {
            Pattern::Any => differences::<LANES>(
                host,
                #[inline(always)]
                |lane| self.row(lane),
                usual,
            ),
            Pattern::RowsAlike => differences::<ROW>(
                host,
                #[inline(always)]
                |lane| self.row(lane),
                usual,
            ),
            Pattern::OnePerRow => differences::<2>(
                host,
                #[inline(always)]
                |row| self.row(row * ROW),
                usual,
            ),
        };
        columns[..WORDS].iter().fold(0, |all, word| all | word)
    }

    #[inline(always)]
    pub(crate) fn read(&self, to: &mut [Lanes; WORDS], host: Host) {
        match self.pattern {
            Pattern::Any => to_registers::<WORDS, LANES>(
                host,
                #[inline(always)]
                |lane| self.row(lane),
                to,
            ),
            Pattern::RowsAlike => to_registers::<WORDS, ROW>(
                host,
                #[inline(always)]
                |lane| self.row(lane),
                to,
            ),
            Pattern::OnePerRow => {
                for row in 0..2 {
                    for (register, word) in to.iter_mut().zip(self.row(row * ROW)) {
                        register.as_chunks_mut().0[row] = [word; ROW];
                    }
                }
            }
        }
    }

    /// Writes the words of `lanes`, lowest first.
    #[inline(always)]
    pub(crate) fn write(&self, from: &[Lanes; WORDS], lanes: u32, host: Host) {
        to_rows(
            host,
            from,
            #[inline(always)]
            |lane, row| {
                if lanes >> lane & 1 != 0 {
                    // SAFETY: `new` was promised that.
                    unsafe {
                        self.place(lane).write_unaligned(std::array::from_fn(|word| row[word]))
                    };
                }
            },
        );
    }

    /// Sets every byte.
    #[inline(always)]
    pub(crate) fn fill(&self, byte: u8) {
        for lane in 0..LANES {
            // SAFETY: `new` was promised that.
            unsafe { self.place(lane).write_unaligned([u32::from_le_bytes([byte; 4]); WORDS]) };
        }
    }
}
