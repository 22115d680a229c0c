//! Which addresses are allocated.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::region::Region;
use super::sparse::Sparse;

/// Allocations start at multiples of this, which covers every host's page size.
pub(super) const ALIGNMENT: u64 = 64 << 10;
/// The least distance between allocations.
const GUARD: u64 = 256 << 10;

pub(super) struct Entry {
    pub(super) range: Range<u64>,
    pub(super) label: String,
    pub(super) host_visible: bool,
    /// Every byte has been written, so the byte-by-byte record need not be kept or read.
    pub(super) all_written: AtomicBool,
    pub(super) backing: Backing,
}

/// Where an allocation's bytes are.
pub(super) enum Backing {
    Dense(Arc<Region>),
    /// It lies beyond the device's own address space, and always counts as written.
    Sparse(Sparse),
}

impl Entry {
    /// The contiguous bytes around the `len` at `address`, and a pointer to the first of them.
    pub(super) fn extent(&self, address: u64, len: u64) -> Option<(Range<u64>, *mut u8)> {
        match &self.backing {
            Backing::Dense(region) => Some((self.range.clone(), region.data(self.range.start))),
            Backing::Sparse(sparse) => sparse.piece(address, len),
        }
    }

    /// The record of whether the byte at `address` has been written, if it has one.
    pub(super) fn written(&self, address: u64) -> Option<*mut u8> {
        match &self.backing {
            Backing::Dense(region) => Some(region.written(address)),
            Backing::Sparse(_) => None,
        }
    }
}

pub(super) struct Table {
    space: Range<u64>,
    entries: BTreeMap<u64, Entry>,
    /// Where the search for room starts. It only moves on, so that a freed address stays
    /// invalid for as long as possible.
    cursor: u64,
    pub(super) used: u64,
    /// The region of the latest allocation, which may have room for the next.
    pub(super) latest_region: Option<Arc<Region>>,
}

impl Table {
    pub(super) fn new(space: Range<u64>) -> Self {
        Self { cursor: space.start, space, entries: BTreeMap::new(), used: 0, latest_region: None }
    }

    pub(super) fn find_room(&self, size: u64) -> Option<u64> {
        [self.cursor, self.space.start].into_iter().find_map(|from| {
            let after = |end: u64| (end + GUARD).next_multiple_of(ALIGNMENT);
            let mut start = after(self.below(from).map_or(from, |entry| entry.range.end.max(from)));
            for entry in self.entries.range(from..self.space.end).map(|(_, entry)| entry) {
                if start + size + GUARD <= entry.range.start {
                    break;
                }
                start = after(entry.range.end);
            }
            (start + size + GUARD <= self.space.end).then_some(start)
        })
    }

    /// Where the next sparse allocation starts: after the address space, and after all others.
    pub(super) fn sparse_start(&self) -> u64 {
        let last_end = self.entries.last_key_value().map_or(0, |(_, entry)| entry.range.end);
        (last_end.max(self.space.end) + GUARD).next_multiple_of(ALIGNMENT)
    }

    pub(super) fn insert(&mut self, entry: Entry) {
        if let Backing::Dense(_) = entry.backing {
            self.cursor = entry.range.end;
            self.used += entry.range.end - entry.range.start;
        }
        self.entries.insert(entry.range.start, entry);
    }

    pub(super) fn remove(&mut self, start: u64) -> Option<Entry> {
        let entry = self.entries.remove(&start)?;
        if let Backing::Dense(_) = entry.backing {
            self.used -= entry.range.end - entry.range.start;
        }
        Some(entry)
    }

    fn below(&self, address: u64) -> Option<&Entry> {
        self.entries.range(..=address).next_back().map(|(_, entry)| entry)
    }

    /// The allocation that holds all of `len` bytes.
    pub(super) fn holding(&self, address: u64, len: u64) -> Option<&Entry> {
        let end = address.checked_add(len)?;
        self.below(address).filter(|entry| end <= entry.range.end)
    }

    /// Where a stray access lies, in terms of the nearest allocation.
    pub(super) fn describe(&self, address: u64, len: u64) -> String {
        if let Some(Entry { range, label, .. }) = self.holding(address, len) {
            let byte = address - range.start;
            return format!("starts at byte {byte} of {label}, which this run must leave alone");
        }
        let end = address.saturating_add(len);
        let past = self.below(address).map(|entry| (end.saturating_sub(entry.range.end), entry));
        let before = self.entries.range(address..).next().map(|(at, entry)| (at - address, entry));
        let sides = [(past, "ends", "past the end"), (before, "starts", "before the start")];
        let nearest = sides
            .into_iter()
            .filter_map(|(side, verb, place)| Some((side?, verb, place)))
            .filter(|((distance, _), ..)| (1..=GUARD).contains(distance))
            .min_by_key(|((distance, _), ..)| *distance);
        match nearest {
            Some(((distance, Entry { range, label, .. }), verb, place)) => format!(
                "{verb} {distance} bytes {place} of {label} ({} bytes at {:#x})",
                range.end - range.start,
                range.start
            ),
            None => "is in no allocation, and near none".to_owned(),
        }
    }
}
