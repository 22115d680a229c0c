//! The allocations that one launch can reach.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::Memory;
use super::table::{Entry, Owner, Table};

/// Keeps every allocation that a launch uses mapped until it ends.
///
/// The host can allocate meanwhile, as it does for a kernel's `malloc`. Those allocations take a
/// lock to find; the ones that the launch started with do not.
pub(crate) struct Held<'a> {
    memory: &'a Memory,
    at_start: Arc<Table>,
    /// The later allocations that it has used, by where each is on the heap. None is ever removed.
    later: Mutex<BTreeMap<usize, Arc<Entry>>>,
}

impl<'a> Held<'a> {
    pub(super) fn new(memory: &'a Memory) -> Self {
        Self { memory, at_start: memory.table().clone(), later: Mutex::default() }
    }

    /// The allocation that holds all of `len` bytes, if this GPU can reach it.
    pub(super) fn holding(&self, address: u64, len: u64) -> Option<&Entry> {
        let entry =
            self.at_start.holding(address, len).or_else(|| self.hold_later(address, len))?;
        self.unreachable_gpu(entry).is_none().then_some(entry)
    }

    /// Why [`holding`](Self::holding) finds nothing.
    pub(super) fn describe(&self, address: u64, len: u64) -> String {
        let table = self.memory.table();
        if let Some(entry) = table.holding(address, len)
            && let Some(peer) = self.unreachable_gpu(entry)
        {
            let gpu = self.memory.gpu;
            return format!(
                "is in {} of GPU {peer}, and GPU {gpu} has no peer access",
                entry.label
            );
        }
        table.describe(address, len)
    }

    #[cold]
    fn hold_later(&self, address: u64, len: u64) -> Option<&Entry> {
        let entry = self.memory.table().shared_holding(address, len)?.clone();
        let pointer = Arc::as_ptr(&entry);
        self.later.lock().unwrap_or_else(PoisonError::into_inner).insert(pointer.addr(), entry);
        // SAFETY: `later` now keeps the entry alive for as long as `self` lives.
        Some(unsafe { &*pointer })
    }

    /// The GPU that owns `entry`, if this one has no access to it.
    fn unreachable_gpu(&self, entry: &Entry) -> Option<usize> {
        let gpu = self.memory.gpu;
        match entry.owner {
            Owner::Gpu(peer) if peer != gpu && !self.at_start.peers.contains(&(gpu, peer)) => {
                Some(peer)
            }
            _ => None,
        }
    }
}
