//! Pages from the operating system.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};

/// A file of `len` zeros that another process can map. Only the pages in use take memory.
pub(super) fn memory_file(len: u64) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let fd = unsafe { libc::memfd_create(c"rocsmith-device".as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor was just opened, and nothing else owns it.
    let file = unsafe { File::from_raw_fd(fd) };
    file.set_len(len)?;
    Ok(file)
}

/// Zeroed pages that take memory only once they are touched.
pub(super) struct Mapping {
    start: *mut u8,
    len: usize,
    shared: bool,
}

// SAFETY: the mapping is plain bytes that belong to no thread, and is reached only by raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub(super) fn private(len: u64) -> io::Result<Self> {
        Self::map(None, 0, len)
    }

    /// The part of a [`memory_file`] that starts at `offset`.
    pub(super) fn shared(file: &File, offset: u64, len: u64) -> io::Result<Self> {
        Self::map(Some(file), offset, len)
    }

    fn map(file: Option<&File>, offset: u64, len: u64) -> io::Result<Self> {
        let len = usize::try_from(len).map_err(io::Error::other)?;
        let offset = libc::off_t::try_from(offset).map_err(io::Error::other)?;
        let (sharing, fd) = match file {
            Some(file) => (libc::MAP_SHARED, file.as_raw_fd()),
            None => (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1),
        };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = sharing | libc::MAP_NORESERVE;
        // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, fd, offset) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // Allocations are small and far apart, so huge pages would mostly clear guard gaps.
        // SAFETY: the range is the new mapping, and the advice does not change its contents.
        unsafe { libc::madvise(start, len, libc::MADV_NOHUGEPAGE) };
        Ok(Self { start: start.cast(), len, shared: file.is_some() })
    }

    pub(super) fn at(&self, offset: u64) -> *mut u8 {
        assert!(offset <= self.len as u64);
        self.start.wrapping_add(offset as usize)
    }

    /// Returns whole pages to the operating system. They read as zero afterwards.
    pub(super) fn discard(&self, range: Range<u64>) {
        let advice = if self.shared { libc::MADV_REMOVE } else { libc::MADV_DONTNEED };
        let start = self.at(range.start);
        let len = self.at(range.end).addr() - start.addr();
        // SAFETY: `at` has checked that the range is inside the mapping.
        unsafe {
            if libc::madvise(start.cast(), len, advice) != 0 {
                start.write_bytes(0, len);
            }
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `map`, and nothing borrows from it any more.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}
