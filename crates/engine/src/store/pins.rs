//! Tells `cache gc` what running builds have in hand.
//!
//! A build notes a blob or a folder before it looks for it. The collector moves things aside,
//! reads the notes again, and puts back what they name. A build that misses a file meanwhile waits
//! for the collector to finish, and looks again.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use rocsmith_diagnostic::{IoContext, Result};

use super::{Digest, Store};
use crate::files;

/// In each process's temporary folder.
const PINS: &str = "pins";

/// The start of a digest. One that matches by chance is only kept for longer.
pub(crate) type Pin = [u8; 8];

pub(crate) fn pin_of(digest: &Digest) -> Pin {
    std::array::from_fn(|index| digest.sha256()[index])
}

pub(super) fn create(scratch: &Path) -> Result<File> {
    File::options().create(true).append(true).open(scratch.join(PINS)).at("write to", scratch)
}

impl Store {
    /// Keeps the blob or folder of this name until this process ends.
    pub(crate) fn pin(&self, digest: &Digest) {
        self.note_pins(&[pin_of(digest)]);
    }

    /// The same for many, in one system call.
    pub(crate) fn pin_all<'a>(&self, digests: impl IntoIterator<Item = &'a Digest>) {
        self.note_pins(&Vec::from_iter(digests.into_iter().map(pin_of)));
    }

    fn note_pins(&self, pins: &[Pin]) {
        // On a full disk the build is about to fail for that.
        let _ = (&self.pins).write_all(pins.as_flattened());
    }

    /// Those of every running process. `None` if another user's cannot be read.
    pub(crate) fn pinned(&self) -> Option<BTreeSet<Pin>> {
        let (temporary, mut all) = (self.area("tmp"), BTreeSet::new());
        for name in files::list_folder(&temporary).ok()? {
            match fs::read(temporary.join(name).join(PINS)) {
                Ok(bytes) => all.extend(bytes.as_chunks().0),
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => return None,
                Err(_) => {}
            }
        }
        Some(all)
    }

    /// Waits for any other holder of the result. The collector has it while things are aside.
    pub(crate) fn collector_turn(&self) -> Result<File> {
        files::lock_folder(&self.root)
    }

    /// Opens a blob that this process has pinned.
    pub(crate) fn open_blob(&self, path: &Path) -> std::io::Result<File> {
        File::open(path).or_else(|_| {
            let _turn = self.collector_turn();
            File::open(path)
        })
    }
}
