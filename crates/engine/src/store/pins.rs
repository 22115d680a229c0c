//! Tells the garbage collector which blobs and folders running builds use.
//!
//! A build pins a blob or a folder before it looks for it. The collector moves things aside, reads
//! the pins again, and puts back what they name. A build that misses a file meanwhile waits for the
//! collector to finish, and looks again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use rocsmith_diagnostic::{IoContext, Result};

use super::digest::Digest;
use crate::files;

/// In each process's temporary folder.
const PINS: &str = "pins";

/// The start of a digest. One that matches by chance is only kept for longer.
pub(crate) type Pin = [u8; 8];

pub(crate) fn pin_of(digest: &Digest) -> Pin {
    std::array::from_fn(|index| digest.sha256()[index])
}

/// The file that has this process's pins.
#[derive(Debug)]
pub(super) struct Pins(File);

impl Pins {
    pub(super) fn create(scratch: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(scratch.join(PINS));
        Ok(Self(file.at("write to", scratch)?))
    }

    pub(super) fn add(&self, pins: &[Pin]) {
        // If the disk is full, the build is about to fail anyway.
        let _ = (&self.0).write_all(pins.as_flattened());
    }

    /// The pins in every process's folder in `temporary`. `None` if some may not be read.
    pub(super) fn read_all(temporary: &Path) -> Option<BTreeSet<Pin>> {
        let mut all = BTreeSet::new();
        for name in files::list_folder(temporary).ok()? {
            match fs::read(temporary.join(name).join(PINS)) {
                Ok(bytes) => all.extend(bytes.as_chunks().0),
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => return None,
                Err(_) => {}
            }
        }
        Some(all)
    }
}
