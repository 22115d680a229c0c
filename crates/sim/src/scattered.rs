//! Some words at each of 32 places in memory, whose bounds have been checked together.

use std::marker::PhantomData;

use crate::host::Host;
use crate::state::{LANES, Lanes, Row, differences, to_registers, to_rows};

pub(crate) struct Scattered<'a, const WORDS: usize> {
    base: *mut u8,
    offsets: Lanes,
    memory: PhantomData<&'a mut [u8]>,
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
        Self { base, offsets, memory: PhantomData }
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
        let columns = differences(
            host,
            #[inline(always)]
            |lane| self.row(lane),
            usual,
        );
        columns[..WORDS].iter().fold(0, |all, word| all | word)
    }

    #[inline(always)]
    pub(crate) fn read(&self, to: &mut [Lanes; WORDS], host: Host) {
        to_registers(
            host,
            #[inline(always)]
            |lane| self.row(lane),
            to,
        );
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
