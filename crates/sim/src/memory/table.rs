//! Which addresses are allocated.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::region::Region;
use super::sparse::Sparse;

/// Allocations start at multiples of this, which covers every host's page size.
pub(super) const ALIGNMENT: u64 = 64 << 10;
/// An allocation of this size or more starts at a multiple of it, as on a GPU. The device's `malloc`
/// finds the header of a slab by rounding a pointer down.
const LARGE_PAGE: u64 = 2 << 20;
/// The least distance between allocations.
const GUARD: u64 = 256 << 10;

pub(super) struct Entry {
    pub(super) range: Range<u64>,
    pub(super) label: String,
    pub(super) owner: Owner,
    /// Every byte has been written, so the byte-by-byte record need not be kept or read.
    pub(super) all_written: AtomicBool,
    pub(super) backing: Backing,
}

/// Whose memory an allocation is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    /// The host may write it at any time, so it always counts as written.
    Host,
    Gpu(usize),
}

/// Where an allocation's bytes are.
pub(super) enum Backing {
    Dense(Arc<Region>),
    /// It lies beyond the device's own address space, and always counts as written.
    Sparse(Sparse),
    /// They are another allocation's, from its address `target` on.
    Alias {
        region: Arc<Region>,
        target: u64,
    },
}

impl Entry {
    pub(super) fn new(range: Range<u64>, label: &str, owner: Owner, backing: Backing) -> Self {
        let all_written = AtomicBool::new(owner == Owner::Host);
        Self { range, label: label.to_owned(), owner, all_written, backing }
    }

    /// The contiguous bytes around the `len` at `address`, and a pointer to the first of them.
    pub(super) fn extent(&self, address: u64, len: u64) -> Option<(Range<u64>, *mut u8)> {
        match &self.backing {
            Backing::Dense(region) => Some((self.range.clone(), region.data(self.range.start))),
            Backing::Sparse(sparse) => sparse.piece(address, len),
            Backing::Alias { region, target } => Some((self.range.clone(), region.data(*target))),
        }
    }

    /// The record of whether the byte at `address` has been written, if it has one.
    pub(super) fn written(&self, address: u64) -> Option<*mut u8> {
        match &self.backing {
            Backing::Dense(region) => Some(region.written(address)),
            Backing::Sparse(_) | Backing::Alias { .. } => None,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Table {
    space: Range<u64>,
    entries: BTreeMap<u64, Arc<Entry>>,
    /// Where the search for room starts. It only moves on, so that a freed address stays
    /// invalid for as long as possible.
    cursor: u64,
    used: BTreeMap<Owner, u64>,
    /// The pairs of GPUs of which the first can reach the second's memory.
    pub(super) peers: BTreeSet<(usize, usize)>,
    /// The region of the latest allocation, which may have room for the next.
    pub(super) latest_region: Option<Arc<Region>>,
}

impl Table {
    pub(super) fn new(space: Range<u64>) -> Self {
        Self { cursor: space.start, space, ..Self::default() }
    }

    pub(super) fn used(&self, owner: Owner) -> u64 {
        self.used.get(&owner).copied().unwrap_or(0)
    }

    /// Whether `range` is outside the address space, and outside every allocation.
    pub(super) fn is_vacant(&self, range: &Range<u64>) -> bool {
        let overlaps = |other: &Range<u64>| other.start < range.end && range.start < other.end;
        !overlaps(&self.space) && !self.below(range.end - 1).is_some_and(|it| overlaps(&it.range))
    }

    pub(super) fn find_room(&self, size: u64) -> Option<u64> {
        let alignment = if size >= LARGE_PAGE { LARGE_PAGE } else { ALIGNMENT };
        [self.cursor, self.space.start].into_iter().find_map(|from| {
            let after = |end: u64| (end + GUARD).next_multiple_of(alignment);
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
            *self.used.entry(entry.owner).or_default() += entry.range.end - entry.range.start;
        }
        self.entries.insert(entry.range.start, Arc::new(entry));
    }

    pub(super) fn remove(&mut self, start: u64) -> Option<Arc<Entry>> {
        let entry = self.entries.remove(&start)?;
        if let Backing::Dense(_) = entry.backing {
            *self.used.entry(entry.owner).or_default() -= entry.range.end - entry.range.start;
        }
        Some(entry)
    }

    fn below(&self, address: u64) -> Option<&Arc<Entry>> {
        self.entries.range(..=address).next_back().map(|(_, entry)| entry)
    }

    /// The allocation that holds all of `len` bytes.
    pub(super) fn holding(&self, address: u64, len: u64) -> Option<&Entry> {
        self.shared_holding(address, len).map(Arc::as_ref)
    }

    /// The same, for a caller that keeps it.
    pub(super) fn shared_holding(&self, address: u64, len: u64) -> Option<&Arc<Entry>> {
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
            Some(((distance, entry), verb, place)) => format!(
                "{verb} {distance} bytes {place} of {} ({} bytes at {:#x})",
                entry.label,
                entry.range.end - entry.range.start,
                entry.range.start
            ),
            None => "is in no allocation, and near none".to_owned(),
        }
    }
}
