//! Device memory: allocations with exact bounds, and a record of which bytes were written.

mod held;
mod mapping;
mod region;
mod sparse;
mod table;
#[cfg(test)]
mod tests;
mod view;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use rocsmith_diagnostic::{Error, Result};

use self::held::Held;
use self::region::Region;
use self::sparse::Sparse;
use self::table::{ALIGNMENT, Backing, Entry, Owner, Table};
use crate::config::Config;
pub(crate) use region::WRITTEN;
pub(crate) use view::{Saved, Span, View, Window};

/// Address space beyond the capacity, for guard gaps.
const SLACK: u64 = 40 << 30;
/// Global addresses have 47 bits; the flat apertures lie above.
const ADDRESS_LIMIT: u64 = 1 << 47;

/// The memory of a device. Clones are handles to the same memory.
///
/// The devices of one machine share an address space. Only allocating and running kernels depend on
/// whose handle is used.
#[derive(Clone)]
pub struct Memory {
    shared: Arc<Shared>,
    gpu: usize,
}

struct Shared {
    space: Range<u64>,
    /// Of each GPU, and of the host.
    capacity: u64,
    /// Holds the whole address space, if another process shares it.
    file: Option<File>,
    /// A running launch keeps the table that it started with, so a change may have to copy it.
    table: RwLock<Arc<Table>>,
}

/// One allocation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allocation {
    /// Its device addresses.
    pub range: Range<u64>,
    /// What reports call it.
    pub label: String,
}

impl Memory {
    #[cfg(test)]
    pub(crate) fn new(config: &Config) -> Result<Self> {
        Ok(Self::several(config, 1)?.remove(0))
    }

    pub(crate) fn several(config: &Config, gpus: usize) -> Result<Vec<Self>> {
        let base = config.memory_base;
        let capacity = config.memory_bytes;
        let size =
            capacity.saturating_mul(gpus as u64).saturating_add(SLACK) / ALIGNMENT * ALIGNMENT;
        if !base.is_multiple_of(ALIGNMENT) || base.saturating_add(size) > ADDRESS_LIMIT {
            return Err(Error::bad_input(format!("no room for {capacity} bytes at {base:#x}"))
                .reason("device memory starts at a multiple of 64 KiB and ends below 2^47"));
        }
        let no_file = |error| {
            Error::failed("cannot make the file that holds the simulated GPU's memory")
                .reason(error)
                .hint("lift `ulimit -f`; only the pages in use take memory")
        };
        let file = if config.shared_memory {
            Some(mapping::memory_file(size).map_err(no_file)?)
        } else {
            None
        };
        let shared = Arc::new(Shared {
            space: base..base + size,
            capacity,
            file,
            table: RwLock::new(Arc::new(Table::new(base..base + size))),
        });
        Ok((0..gpus).map(|gpu| Self { shared: shared.clone(), gpu }).collect())
    }

    /// The file whose byte 0 is at the address [`base`](Self::base). Where another process maps its
    /// parts at their addresses, those are valid pointers. `None` unless [`Config::shared_memory`]
    /// is set. It is closed on `exec`.
    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.shared.file.as_ref().map(AsFd::as_fd)
    }

    /// The lowest device address.
    pub fn base(&self) -> u64 {
        self.shared.space.start
    }

    /// The size of the address space, and of the file.
    pub fn size(&self) -> u64 {
        self.shared.space.end - self.shared.space.start
    }

    /// The bytes that are allocated now, without the host's.
    pub fn used(&self) -> u64 {
        self.table().used(Owner::Gpu(self.gpu))
    }

    /// Allocates exactly `size` bytes, which count as never written. The address is aligned to
    /// 64 KiB, and to 2 MiB if it has that many bytes. The label is a noun phrase for reports, such
    /// as `matrix A`.
    pub fn alloc(&self, size: u64, label: &str) -> Result<u64> {
        self.allocate(size, label, Owner::Gpu(self.gpu))
    }

    /// Allocates bytes that the host may write at any time, so they always count as written.
    /// Every GPU can reach them.
    pub fn alloc_host(&self, size: u64, label: &str) -> Result<u64> {
        self.allocate(size, label, Owner::Host)
    }

    fn allocate(&self, size: u64, label: &str, owner: Owner) -> Result<u64> {
        let mut current = self.table_to_change();
        let table = Arc::make_mut(&mut current);
        let free = self.shared.capacity - table.used(owner);
        let room = if size <= free { table.find_room(size) } else { None };
        let start = room.ok_or_else(|| {
            Error::failed("the simulated GPU is out of memory")
                .reason(format_args!("{label} needs {size} bytes, and {free} are free"))
        })?;
        let range = start..start + size;
        let region = match table.latest_region.clone().filter(|region| region.holds(&range)) {
            Some(region) => region,
            None => Region::map(&range, &self.shared.space, self.shared.file.as_ref())
                .map(Arc::new)
                .map_err(|error| cannot_map(label, error))?,
        };
        table.latest_region = Some(region.clone());
        table.insert(Entry::new(range, label, owner, Backing::Dense(region)));
        Ok(start)
    }

    /// Allocates `size` addresses, with memory behind only the `pieces`, which are offsets from the
    /// start. So a few workgroups can run on a matrix that is larger than the host's memory.
    ///
    /// Every byte starts as `filler` and counts as written. A write outside the pieces is a fault.
    /// The allocation takes none of the device's capacity, and is not in the [file](Self::fd).
    pub fn alloc_sparse(
        &self,
        size: u64,
        pieces: &[Range<u64>],
        filler: u8,
        label: &str,
    ) -> Result<u64> {
        let mut current = self.table_to_change();
        let table = Arc::make_mut(&mut current);
        let start = table.sparse_start();
        let refused =
            |why| Error::failed(format!("cannot allocate {size} bytes for {label}")).reason(why);
        if start.saturating_add(size) > ADDRESS_LIMIT {
            return Err(refused("device memory ends below 2^47"));
        }
        if pieces.iter().any(|piece| piece.start.max(piece.end) > size) {
            return Err(refused("a piece of it lies beyond its end"));
        }
        let addresses = pieces.iter().map(|piece| start + piece.start..start + piece.end).collect();
        let sparse = Sparse::new(addresses, filler).map_err(|error| cannot_map(label, error))?;
        table.insert(Entry::new(start..start + size, label, Owner::Host, Backing::Sparse(sparse)));
        Ok(start)
    }

    /// Gives the bytes at `target`, which are from [`alloc_host`](Self::alloc_host), the further
    /// addresses `range`, outside the device's own. [`free`](Self::free) takes those away again.
    pub fn alias(&self, range: Range<u64>, target: u64, label: &str) -> Result<()> {
        let mut current = self.table_to_change();
        let table = Arc::make_mut(&mut current);
        let refused = |why| Error::failed(format!("cannot put {label} at {range:#x?}")).reason(why);
        if range.is_empty() || range.end > ADDRESS_LIMIT || !table.is_vacant(&range) {
            return Err(refused("those addresses are not free"));
        }
        let entry = table.holding(target, range.end - range.start);
        let Some(Entry { owner: Owner::Host, backing: Backing::Dense(region), .. }) = entry else {
            return Err(refused("its bytes are not in host memory"));
        };
        let backing = Backing::Alias { region: region.clone(), target };
        table.insert(Entry::new(range, label, Owner::Host, backing));
        Ok(())
    }

    /// Sets whether this GPU's kernels can reach the memory of the GPU with the number `peer`.
    pub fn set_peer_access(&self, peer: usize, allowed: bool) {
        let mut current = self.table_to_change();
        let peers = &mut Arc::make_mut(&mut current).peers;
        if allowed {
            peers.insert((self.gpu, peer));
        } else {
            peers.remove(&(self.gpu, peer));
        }
    }

    /// Frees the allocation that starts at an address, and returns its pages to the system.
    pub fn free(&self, address: u64) -> Result<()> {
        let mut current = self.table_to_change();
        let table = Arc::make_mut(&mut current);
        let entry = table.remove(address).ok_or_else(|| {
            Error::failed(format!("cannot free {address:#x}")).reason("no allocation starts there")
        })?;
        if let Backing::Dense(region) = &entry.backing {
            region.discard(&entry.range);
            // Otherwise a large region would keep its address space until the next allocation.
            table.latest_region.take_if(|latest| Arc::ptr_eq(latest, region) && region.is_large());
        }
        Ok(())
    }

    /// The allocation that holds an address.
    pub fn allocation(&self, address: u64) -> Option<Allocation> {
        let table = self.table();
        let Entry { range, label, .. } = table.holding(address, 1)?;
        Some(Allocation { range: range.clone(), label: label.clone() })
    }

    /// Copies bytes to the device.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: `store` gives a pointer to that many bytes.
        self.store(address, bytes.len() as u64, |to| unsafe {
            to.copy_from(bytes.as_ptr(), bytes.len());
        })
    }

    /// Records that another process has written these bytes through its own mapping.
    pub fn mark_written(&self, range: Range<u64>) -> Result<()> {
        self.store(range.start, range.end.saturating_sub(range.start), |_| ())
    }

    /// Copies bytes from the device. Those never written read as zero.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let table = self.table();
        let len = bytes.len() as u64;
        match table.holding(address, len).map(|entry| &entry.backing) {
            Some(Backing::Sparse(sparse)) => sparse.read(address, bytes),
            _ => {
                let (_, data) = checked(&table, "read", address, len)?;
                // SAFETY: the range is in an allocation, which the lock keeps alive.
                unsafe { data.copy_to(bytes.as_mut_ptr(), bytes.len()) };
            }
        }
        Ok(())
    }

    /// Copies within the device. The ranges may overlap. Bytes never written stay so in the copy.
    pub fn copy(&self, to: u64, from: u64, len: u64) -> Result<()> {
        // Nothing else may mark the target as written while its record is rebuilt.
        let table = self.table_to_change();
        let (source, source_data) = checked(&table, "read", from, len)?;
        let (target, target_data) = checked(&table, "write", to, len)?;
        // SAFETY: both ranges are in allocations, which the lock keeps alive, and a record has a
        // byte for each of theirs.
        unsafe {
            target_data.copy_from(source_data, len as usize);
            let has_unwritten = |record: &*mut u8| {
                !source.all_written.load(Relaxed)
                    && !libc::memchr(record.cast(), 0, len as usize).is_null()
            };
            let Some(source_record) = source.written(from).filter(has_unwritten) else {
                mark(target, to, len);
                return Ok(());
            };
            if let (Backing::Dense(region), Owner::Gpu(_)) = (&target.backing, target.owner) {
                if target.all_written.swap(false, Relaxed) {
                    let Range { start, end } = target.range;
                    region.written(start).write_bytes(WRITTEN, (end - start) as usize);
                }
                region.written(to).copy_from(source_record, len as usize);
            }
        }
        Ok(())
    }

    fn store(&self, address: u64, len: u64, write: impl FnOnce(*mut u8)) -> Result<()> {
        let table = self.table();
        let (entry, data) = checked(&table, "write", address, len)?;
        write(data);
        mark(entry, address, len);
        Ok(())
    }

    pub(crate) fn hold(&self) -> Held<'_> {
        Held::new(self)
    }

    fn table(&self) -> RwLockReadGuard<'_, Arc<Table>> {
        self.shared.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_to_change(&self) -> RwLockWriteGuard<'_, Arc<Table>> {
        self.shared.table.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Records that `len` bytes of `entry` have been written.
fn mark(entry: &Entry, address: u64, len: u64) {
    if entry.range == (address..address + len) {
        entry.all_written.store(true, Relaxed);
    } else if !entry.all_written.load(Relaxed)
        && let Some(record) = entry.written(address)
    {
        // SAFETY: callers have checked that the range is in `entry`.
        unsafe { record.write_bytes(WRITTEN, len as usize) };
    }
}

/// The allocation that holds `len` bytes at `address`, and a pointer to them.
fn checked<'a>(
    table: &'a Table,
    verb: &str,
    address: u64,
    len: u64,
) -> Result<(&'a Entry, *mut u8)> {
    let found = table.holding(address, len).and_then(|entry| {
        let (extent, data) = entry.extent(address, len)?;
        Some((entry, data.wrapping_add((address - extent.start) as usize)))
    });
    found.ok_or_else(|| {
        Error::failed(format!("cannot {verb} {len} bytes of device memory at {address:#x}"))
            .reason(format_args!("the range {}", table.describe(address, len)))
    })
}

fn cannot_map(label: &str, error: io::Error) -> Error {
    Error::failed(format!("the host has no room for {label} of the simulated GPU"))
        .reason(error)
        .hint("an allocation takes twice its size in address space; lift `ulimit -v`")
}
