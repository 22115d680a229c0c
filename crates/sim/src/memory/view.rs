//! Device memory as a running kernel sees it.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::held::Held;
use super::region::WRITTEN;
use super::table::Backing;
use crate::scattered::Scattered;
use crate::state::Lanes;

/// One thread's access to held memory. It remembers the last allocation that it found.
pub(crate) struct View<'a> {
    held: &'a Held<'a>,
    last: Window<'a>,
}

/// A whole allocation, or a piece of a sparse one.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    address: u64,
    all: Span<'a>,
}

/// Bytes inside an allocation.
///
/// Workgroups on other threads, and the program in another process, may use the same bytes at the
/// same time, as they may on a GPU. So these are only ever copied, and never borrowed.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    data: *mut u8,
    /// Their record, unless the whole allocation has been written.
    written: Option<*mut u8>,
    length: usize,
    held: PhantomData<&'a Held<'a>>,
}

impl Held<'_> {
    pub(crate) fn view(&self) -> View<'_> {
        let data = std::ptr::dangling_mut();
        let all = Span { data, written: None, length: 0, held: PhantomData };
        View { held: self, last: Window { address: 0, all } }
    }
}

impl<'a> Window<'a> {
    /// The words at `base` and each of the `offsets`, and their record unless all have been written.
    /// `None` unless all of them are in it.
    #[inline(always)]
    pub(crate) fn scattered<const WORDS: usize>(
        self,
        base: u64,
        offsets: &Lanes,
    ) -> Option<(Scattered<'a, WORDS>, Option<Scattered<'a, WORDS>>)> {
        // The base may lie before the allocation.
        let shift = base.wrapping_sub(self.address) as i64;
        let last = self.all.length.checked_sub(4 * WORDS)? as i64;
        let least = u32::try_from(shift.saturating_neg().max(0)).ok()?;
        let most = u32::try_from(last.saturating_sub(shift).min(u32::MAX.into())).ok()?;
        if least > most || !offsets.are_within(least, most) {
            return None;
        }
        // SAFETY: every place is in the allocation, which `Held` keeps alive, or in its record.
        let at = |start: *mut u8| unsafe {
            Scattered::new(start.wrapping_offset(shift as isize), *offsets)
        };
        Some((at(self.all.data), self.all.written.map(at)))
    }

    /// `None` unless all the bytes are in it.
    #[inline(always)]
    pub(crate) fn span(self, address: u64, length: usize) -> Option<Span<'a>> {
        let offset = address.wrapping_sub(self.address) as usize;
        (offset <= self.all.length.checked_sub(length)?).then(|| Span {
            data: self.all.data.wrapping_add(offset),
            written: self.all.written.map(|record| record.wrapping_add(offset)),
            length,
            held: PhantomData,
        })
    }
}

impl<'a> View<'a> {
    /// `None` unless all the bytes are in one allocation, or in one piece of a sparse one.
    #[inline(always)]
    pub(crate) fn span(&mut self, address: u64, length: usize) -> Option<Span<'a>> {
        self.last.span(address, length).or_else(|| {
            self.find(address, length)?;
            self.last.span(address, length)
        })
    }

    /// The allocation that holds `address`, if there is one. Otherwise some other, or none.
    #[inline(always)]
    pub(crate) fn window(&mut self, address: u64) -> Window<'a> {
        self.span(address, 1);
        self.last
    }

    #[inline(never)]
    fn find(&mut self, address: u64, length: usize) -> Option<()> {
        let entry = self.held.holding(address, length as u64)?;
        let (range, data) = entry.extent(address, length as u64)?;
        let all_written = entry.all_written.load(Relaxed);
        let written = if all_written { None } else { entry.written(range.start) };
        let length = (range.end - range.start) as usize;
        self.last =
            Window { address: range.start, all: Span { data, written, length, held: PhantomData } };
        Some(())
    }

    /// Copies out bytes that have no [`Span`]. Returns whether a sparse allocation has them.
    #[inline(never)]
    pub(crate) fn read_sparse(&self, address: u64, to: &mut [u8]) -> bool {
        let entry = self.held.holding(address, to.len() as u64);
        let Some(Backing::Sparse(sparse)) = entry.map(|entry| &entry.backing) else { return false };
        sparse.read(address, to);
        true
    }

    /// The addresses of the allocation that holds `address`.
    pub(crate) fn allocation(&self, address: u64) -> Option<Range<u64>> {
        Some(self.held.holding(address, 1)?.range.clone())
    }

    /// A valid address, in terms of its allocation.
    pub(crate) fn name(&self, address: u64) -> String {
        match self.held.holding(address, 1) {
            Some(entry) => format!("byte {} of {}", address - entry.range.start, entry.label),
            None => format!("{address:#x}"),
        }
    }

    #[cold]
    pub(crate) fn describe_stray(&self, address: u64, length: usize) -> String {
        self.held.describe(address, length as u64)
    }
}

/// What a span of up to 16 bytes held, and which of those bytes had been written.
pub(crate) struct Saved<'a> {
    span: Span<'a>,
    data: [u8; 16],
    record: [u8; 16],
}

impl Saved<'_> {
    pub(crate) fn restore(self) {
        let length = self.span.length;
        self.span.write(&self.data[..length]);
        if let Some(record) = self.span.written {
            // SAFETY: as in `Span::write`.
            unsafe { record.copy_from_nonoverlapping(self.record.as_ptr(), length) };
        }
    }
}

impl<'a> Span<'a> {
    pub(crate) fn save(self) -> Saved<'a> {
        let mut data = [0; 16];
        self.read(&mut data[..self.length]);
        Saved { span: self, data, record: self.record(self.length) }
    }

    /// Copies up to 16 bytes out, and returns whether all of them have been written.
    #[inline(always)]
    pub(crate) fn read(self, to: &mut [u8]) -> bool {
        assert!(to.len() <= self.length);
        // SAFETY: the span is in an allocation, which `Held` keeps alive.
        unsafe { self.data.copy_to_nonoverlapping(to.as_mut_ptr(), to.len()) };
        self.written.is_none() || self.record(to.len()) == [WRITTEN; 16]
    }

    #[inline(always)]
    pub(crate) fn write(self, from: &[u8]) {
        assert!(from.len() <= self.length);
        // SAFETY: as in `read`; the record has a byte for each byte of the allocation.
        unsafe {
            self.data.copy_from_nonoverlapping(from.as_ptr(), from.len());
            if let Some(record) = self.written {
                record.write_bytes(WRITTEN, from.len());
            }
        }
    }

    /// Writes `new` if the span still holds `old`, in one atomic step, and returns whether it did.
    /// The span is an aligned word of 4 or 8 bytes.
    pub(crate) fn replace(self, old: u64, new: u64) -> bool {
        assert!(matches!(self.length, 4 | 8) && self.data.addr().is_multiple_of(self.length));
        // SAFETY: as in `write`, and the word is aligned.
        unsafe {
            if let Some(record) = self.written {
                record.write_bytes(WRITTEN, self.length);
            }
            if self.length == 4 {
                let word = AtomicU32::from_ptr(self.data.cast());
                word.compare_exchange(old as u32, new as u32, SeqCst, SeqCst).is_ok()
            } else {
                let word = AtomicU64::from_ptr(self.data.cast());
                word.compare_exchange(old, new, SeqCst, SeqCst).is_ok()
            }
        }
    }

    /// Inverts those bytes of a copy of the span that have never been written.
    pub(crate) fn flip_unwritten(self, copy: &mut [u8]) {
        let record = self.record(copy.len());
        copy.iter_mut().zip(record).for_each(|(byte, written)| *byte ^= !written);
    }

    #[inline(always)]
    fn record(self, length: usize) -> [u8; 16] {
        let mut copy = [WRITTEN; 16];
        assert!(length <= self.length.min(copy.len()));
        if let Some(record) = self.written {
            // SAFETY: as in `write`.
            unsafe { record.copy_to_nonoverlapping(copy.as_mut_ptr(), length) };
        }
        copy
    }
}
