//! Sparse address space from the operating system.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

/// Zeroed pages that take memory only once they are touched.
pub(super) struct Mapping {
    start: *mut u8,
    len: usize,
    fd: Option<OwnedFd>,
}

// SAFETY: the mapping is plain bytes that belong to no thread, and is reached only by raw pointer.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub(super) fn private(len: u64) -> io::Result<Self> {
        Self::map(len, None)
    }

    /// Backed by a file descriptor that another process can map.
    pub(super) fn shared(len: u64) -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let fd = unsafe { libc::memfd_create(c"rocsmith-device".as_ptr(), libc::MFD_CLOEXEC) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor was just opened, and nothing else owns it.
        let file = unsafe { std::fs::File::from_raw_fd(fd) };
        file.set_len(len)?;
        Self::map(len, Some(file.into()))
    }

    fn map(len: u64, fd: Option<OwnedFd>) -> io::Result<Self> {
        let len = usize::try_from(len).map_err(io::Error::other)?;
        let (sharing, raw) = match &fd {
            Some(fd) => (libc::MAP_SHARED, fd.as_raw_fd()),
            None => (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1),
        };
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_NORESERVE);
        // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), len, access, flags, raw, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // Allocations are small and far apart, so huge pages would mostly clear guard gaps.
        // SAFETY: the range is the new mapping, and the advice does not change its contents.
        unsafe { libc::madvise(start, len, libc::MADV_NOHUGEPAGE) };
        Ok(Self { start: start.cast(), len, fd })
    }

    pub(super) fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.fd.as_ref().map(AsFd::as_fd)
    }

    pub(super) fn at(&self, offset: u64) -> *mut u8 {
        assert!(offset <= self.len as u64);
        self.start.wrapping_add(offset as usize)
    }

    /// Returns whole pages to the operating system. They read as zero afterwards.
    pub(super) fn discard(&self, range: Range<u64>) {
        let advice = if self.fd.is_some() { libc::MADV_REMOVE } else { libc::MADV_DONTNEED };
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
