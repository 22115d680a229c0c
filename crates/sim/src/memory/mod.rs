//! Device memory: allocations with exact bounds, and a record of which bytes were written.

mod mapping;
mod table;
mod view;

use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use rocsmith_diagnostic::{Error, Result};

use crate::Config;
use mapping::Mapping;
use table::{ALIGNMENT, Entry, Table};
pub(crate) use view::{Span, View};

/// The record's value for a byte that has been written. A fresh page's zero means never.
const WRITTEN: u8 = 0xff;
/// Address space beyond the capacity, for guard gaps.
const SLACK: u64 = 40 << 30;
/// Global addresses have 47 bits; the flat apertures lie above.
const ADDRESS_LIMIT: u64 = 1 << 47;

/// The memory of a device. Clones are handles to the same memory.
#[derive(Clone)]
pub struct Memory(Arc<Shared>);

struct Shared {
    space: Range<u64>,
    capacity: u64,
    data: Mapping,
    /// One byte for each byte of `data`, so that workgroups never share a byte of the record.
    written: Mapping,
    table: RwLock<Table>,
}

/// One allocation.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// Its device addresses.
    pub range: Range<u64>,
    /// What reports call it.
    pub label: String,
    /// Whether it came from [`Memory::alloc_host`].
    pub host_visible: bool,
}

impl Memory {
    pub(crate) fn new(config: &Config) -> Result<Self> {
        let (base, capacity) = (config.memory_base, config.memory_bytes);
        let size = capacity.saturating_add(SLACK) / ALIGNMENT * ALIGNMENT;
        if !base.is_multiple_of(ALIGNMENT) || base.saturating_add(size) > ADDRESS_LIMIT {
            return Err(Error::bad_input(format!("no room for {capacity} bytes at {base:#x}"))
                .reason("device memory starts at a multiple of 64 KiB and ends below 2^47"));
        }
        let refused = |error| {
            Error::failed("cannot reserve address space for the simulated GPU")
                .reason(error)
                .hint("lift `ulimit -v` and `ulimit -f`; only the pages in use take memory")
        };
        let data = if config.shared_memory { Mapping::shared } else { Mapping::private };
        Ok(Self(Arc::new(Shared {
            space: base..base + size,
            capacity,
            data: data(size).map_err(refused)?,
            written: Mapping::private(size).map_err(refused)?,
            table: RwLock::new(Table::new(base..base + size)),
        })))
    }

    /// The file to map, from offset 0, at [`base`](Self::base) in another process, where device
    /// addresses are then valid pointers. `None` unless [`Config::shared_memory`] is set. It is
    /// closed on `exec`.
    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.0.data.fd()
    }

    /// The lowest device address.
    pub fn base(&self) -> u64 {
        self.0.space.start
    }

    /// The size of the address space, and of the file.
    pub fn size(&self) -> u64 {
        self.0.space.end - self.0.space.start
    }

    /// The bytes that are allocated now.
    pub fn used(&self) -> u64 {
        self.table().used
    }

    /// Allocates exactly `size` bytes, which count as never written. The address is aligned to
    /// 64 KiB. The label is a noun phrase for reports, such as `matrix A`.
    pub fn alloc(&self, size: u64, label: &str) -> Result<u64> {
        self.allocate(size, label, false)
    }

    /// Allocates bytes that the host may write at any time, so they always count as written.
    pub fn alloc_host(&self, size: u64, label: &str) -> Result<u64> {
        self.allocate(size, label, true)
    }

    fn allocate(&self, size: u64, label: &str, host_visible: bool) -> Result<u64> {
        let mut table = self.0.table.write().unwrap_or_else(PoisonError::into_inner);
        let free = self.0.capacity - table.used;
        let start = (size <= free).then(|| table.find_room(size)).flatten().ok_or_else(|| {
            Error::failed("the simulated GPU is out of memory")
                .reason(format_args!("{label} needs {size} bytes, and {free} are free"))
        })?;
        let all_written = AtomicBool::new(host_visible);
        let range = start..start + size;
        table.insert(Entry { range, label: label.to_owned(), host_visible, all_written });
        Ok(start)
    }

    /// Frees the allocation that starts at an address, and returns its pages to the system.
    pub fn free(&self, address: u64) -> Result<()> {
        let mut table = self.0.table.write().unwrap_or_else(PoisonError::into_inner);
        let Entry { range, .. } = table.remove(address).ok_or_else(|| {
            Error::failed(format!("cannot free {address:#x}")).reason("no allocation starts there")
        })?;
        let pages = range.start - self.base()..range.end.next_multiple_of(ALIGNMENT) - self.base();
        self.0.data.discard(pages.clone());
        self.0.written.discard(pages);
        Ok(())
    }

    /// The allocation that holds an address.
    pub fn allocation(&self, address: u64) -> Option<Allocation> {
        let table = self.table();
        let Entry { range, label, host_visible, .. } = table.holding(address, 1)?;
        Some(Allocation { range: range.clone(), label: label.clone(), host_visible: *host_visible })
    }

    /// Copies bytes to the device.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: `store` gives a pointer to that many bytes.
        self.store(address, bytes.len() as u64, |to| unsafe {
            to.copy_from(bytes.as_ptr(), bytes.len());
        })
    }

    /// Sets `len` bytes to one value.
    pub fn fill(&self, address: u64, len: u64, value: u8) -> Result<()> {
        // SAFETY: `store` gives a pointer to that many bytes.
        self.store(address, len, |to| unsafe { to.write_bytes(value, len as usize) })
    }

    /// Records that another process has written these bytes through its own mapping.
    pub fn mark_written(&self, range: Range<u64>) -> Result<()> {
        self.store(range.start, range.end.saturating_sub(range.start), |_| ())
    }

    /// Copies bytes from the device. Those never written read as zero.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let table = self.table();
        checked(&table, "read", address, bytes.len() as u64)?;
        // SAFETY: the range is in an allocation, which the lock keeps alive.
        unsafe { self.data(address).copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    /// Copies within the device. The ranges may overlap. Bytes never written stay so in the copy.
    pub fn copy(&self, to: u64, from: u64, len: u64) -> Result<()> {
        // The record is borrowed below, so no launch may run meanwhile.
        let table = self.0.table.write().unwrap_or_else(PoisonError::into_inner);
        let source = checked(&table, "read", from, len)?;
        let target = checked(&table, "write", to, len)?;
        // SAFETY: both ranges are in allocations, which the lock keeps alive, and the record has a
        // byte for each of theirs.
        unsafe {
            self.data(to).copy_from(self.data(from), len as usize);
            let record = std::slice::from_raw_parts(self.written(from), len as usize);
            if source.all_written.load(Relaxed) || !record.contains(&0) {
                self.mark(target, to, len);
            } else if !target.host_visible {
                if target.all_written.swap(false, Relaxed) {
                    let Range { start, end } = target.range;
                    self.written(start).write_bytes(WRITTEN, (end - start) as usize);
                }
                self.written(to).copy_from(self.written(from), len as usize);
            }
        }
        Ok(())
    }

    fn store(&self, address: u64, len: u64, write: impl FnOnce(*mut u8)) -> Result<()> {
        let table = self.table();
        let entry = checked(&table, "write", address, len)?;
        write(self.data(address));
        self.mark(entry, address, len);
        Ok(())
    }

    fn mark(&self, entry: &Entry, address: u64, len: u64) {
        if entry.range == (address..address + len) {
            entry.all_written.store(true, Relaxed);
        } else if !entry.all_written.load(Relaxed) {
            // SAFETY: callers have checked that the range is in `entry`.
            unsafe { self.written(address).write_bytes(WRITTEN, len as usize) };
        }
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.0.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn data(&self, address: u64) -> *mut u8 {
        self.0.data.at(address - self.base())
    }

    fn written(&self, address: u64) -> *mut u8 {
        self.0.written.at(address - self.base())
    }
}

fn checked<'a>(table: &'a Table, verb: &str, address: u64, len: u64) -> Result<&'a Entry> {
    table.holding(address, len).ok_or_else(|| {
        Error::failed(format!("cannot {verb} {len} bytes of device memory at {address:#x}"))
            .reason(format_args!("the range {}", table.describe(address, len)))
    })
}
