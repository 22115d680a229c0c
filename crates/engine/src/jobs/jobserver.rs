//! Gives job slots to make and ninja by GNU make's jobserver protocol: each byte in a named pipe is
//! one slot.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rocsmith_diagnostic::{IoContext, Result};
use rustix::fs::{CWD, Mode};

/// One action's own pipe, so that the slots of one that is killed are not lost.
#[derive(Debug)]
pub(crate) struct Jobserver {
    pipe: File,
    /// The slots in the pipe, and those that the action has taken from it.
    granted: usize,
}

impl Jobserver {
    pub(crate) fn new(path: &Path) -> Result<Self> {
        rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)
            .map_err(Into::into)
            .at("create", path)?;
        let pipe = File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path);
        Ok(Self { pipe: pipe.at("open", path)?, granted: 0 })
    }

    pub(super) fn granted(&self) -> usize {
        self.granted
    }

    pub(super) fn idle(&self) -> usize {
        (rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0) as usize).min(self.granted)
    }

    pub(super) fn grant(&mut self) -> bool {
        let is_written = self.pipe.write_all(b"+").is_ok();
        self.granted += usize::from(is_written);
        is_written
    }

    /// Takes one slot back, if the action is not using it.
    pub(super) fn reclaim(&mut self) -> bool {
        let is_read = self.granted > 0 && self.pipe.read_exact(&mut [0]).is_ok();
        self.granted -= usize::from(is_read);
        is_read
    }
}
