//! Hands a launch's workgroups out to its threads.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The most waves that have started and not ended. No GPU holds more, so a kernel whose workgroups
/// wait for each other cannot need more.
const MOST_RESIDENT_WAVES: usize = 16_384;

/// Workgroups start in order, and none after one that has faulted. So the fault that is reported,
/// the lowest, does not depend on the threads.
pub(super) struct Queue {
    count: u64,
    next: AtomicU64,
    /// The lowest number that has faulted, or else `count`.
    end: AtomicU64,
    /// How many more workgroups there is room for.
    room: AtomicUsize,
    /// How many threads are neither asleep nor done.
    awake: AtomicUsize,
    executed: AtomicU64,
}

impl Queue {
    /// For `count` workgroups of so many `waves`.
    pub(super) fn new(count: u64, waves: usize, threads: usize) -> Self {
        let room = (MOST_RESIDENT_WAVES / waves).into();
        Self {
            count,
            next: 0.into(),
            end: count.into(),
            room,
            awake: threads.into(),
            executed: 0.into(),
        }
    }

    /// The number of the next workgroup, if there is one and there is room for it.
    pub(super) fn take(&self) -> Option<u64> {
        self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(1)).ok()?;
        let number = self.next.fetch_add(1, Relaxed);
        if !self.wants(number) {
            self.finished();
            return None;
        }
        Some(number)
    }

    pub(super) fn finished(&self) {
        self.room.fetch_add(1, Relaxed);
    }

    /// Adds to the instructions that the launch has executed, and returns their sum.
    pub(super) fn count_instructions(&self, more: u64) -> u64 {
        self.executed.fetch_add(more, Relaxed) + more
    }

    pub(super) fn faulted(&self, number: u64) {
        self.end.fetch_min(number, Relaxed);
    }

    /// Whether the workgroup comes before every one that has faulted.
    pub(super) fn wants(&self, number: u64) -> bool {
        number < self.end.load(Relaxed)
    }

    pub(super) fn has_fault(&self) -> bool {
        self.end.load(Relaxed) < self.count
    }

    /// Notes that a thread stops working, and returns whether it was the last.
    pub(super) fn fall_asleep(&self) -> bool {
        self.awake.fetch_sub(1, Relaxed) == 1
    }

    pub(super) fn wake(&self) {
        self.awake.fetch_add(1, Relaxed);
    }
}
