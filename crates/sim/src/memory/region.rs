//! The host memory behind allocations.
//!
//! A device has tens of gigabytes of addresses. Mapping them all would fail under `ulimit -v` or
//! strict overcommit, so only the regions that hold an allocation are mapped.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::mapping::Mapping;
use super::table::ALIGNMENT;

/// The record's value for a byte that has been written. A fresh page's zero means never.
pub(crate) const WRITTEN: u8 = 0xff;
/// Small allocations share a region of this size, since a process can have only so many mappings.
const LEAST_BYTES: u64 = 8 << 20;

/// A range of device addresses that is mapped in this process.
pub(super) struct Region {
    range: Range<u64>,
    data: Mapping,
    /// One byte for each byte of `data`, so that workgroups never share a byte of the record.
    written: Mapping,
}

impl Region {
    /// Maps a region that starts with `allocation`, within the device's address `space`. If
    /// another process shares the memory, `file` holds all of that space.
    pub(super) fn map(
        allocation: &Range<u64>,
        space: &Range<u64>,
        file: Option<&File>,
    ) -> io::Result<Self> {
        let start = allocation.start;
        let end =
            allocation.end.max(start + LEAST_BYTES).next_multiple_of(ALIGNMENT).min(space.end);
        let data = match file {
            Some(file) => Mapping::shared(file, start - space.start, end - start)?,
            None => Mapping::private(end - start)?,
        };
        Ok(Self { range: start..end, data, written: Mapping::private(end - start)? })
    }

    pub(super) fn holds(&self, allocation: &Range<u64>) -> bool {
        self.range.start <= allocation.start && allocation.end <= self.range.end
    }

    /// Whether it was mapped for one allocation alone.
    pub(super) fn is_large(&self) -> bool {
        self.range.end - self.range.start > LEAST_BYTES
    }

    pub(super) fn data(&self, address: u64) -> *mut u8 {
        self.data.at(address - self.range.start)
    }

    pub(super) fn written(&self, address: u64) -> *mut u8 {
        self.written.at(address - self.range.start)
    }

    /// Returns an allocation's pages to the system. They are then zero, and never written.
    pub(super) fn discard(&self, allocation: &Range<u64>) {
        let end = allocation.end.next_multiple_of(ALIGNMENT);
        let pages = allocation.start - self.range.start..end - self.range.start;
        self.data.discard(pages.clone());
        self.written.discard(pages);
    }
}
