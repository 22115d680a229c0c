//! Records: what a finished piece of work produced, under the key of its inputs.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;

use rocsmith_diagnostic::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Digest, Hasher, Store, Tree};

/// Ties a record to its key, so that neither an edit nor a misplaced file passes for a result.
fn checksum(key: &Digest, body: &str) -> String {
    Hasher::key("record").part(key.sha256()).part(body).digest().hex()
}

pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::failed("cannot encode a cache entry").reason(error))
}

impl Store {
    /// The record under `key`. A damaged one counts as absent.
    pub(crate) fn record<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        // With `take` the size is not asked for first, which would be a third of the time.
        let mut text = String::with_capacity(1024);
        File::open(self.sharded("records", key))
            .ok()?
            .take(u64::MAX)
            .read_to_string(&mut text)
            .ok()?;
        let (sum, body) = text.split_once('\n')?;
        (sum == checksum(key, body)).then(|| serde_json::from_str(body).ok())?
    }

    /// Writes a record. The blobs that it names must be stored first.
    pub(crate) fn put_record(&self, key: &Digest, record: &impl Serialize) -> Result<()> {
        let body = to_json(record)?;
        let text = format!("{}\n{body}", checksum(key, &body));
        self.write_file(&self.sharded("records", key), text.as_bytes())
    }

    /// Waits until nobody else is working towards `key`, and keeps them waiting until the result
    /// is dropped. It only saves work, so a file system without locks gets none.
    pub(crate) fn claim(&self, key: &Digest) -> Option<File> {
        let file = File::options().create(true).append(true).open(self.area("claims")).ok()?;
        // Each key locks one byte of the same empty file, which leaves nothing to clean up.
        let offset = libc::off_t::from_le_bytes(*key.sha256().first_chunk()?) & libc::off_t::MAX;
        // SAFETY: all zeros is a valid `flock`, and the call reads nothing but this local one.
        unsafe {
            let mut range: libc::flock = std::mem::zeroed();
            (range.l_type, range.l_start, range.l_len) = (libc::F_WRLCK as _, offset, 1);
            libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLKW, &raw const range);
        }
        Some(file)
    }

    /// The tree recorded under `key` if it is whole, else the one that `make` gives.
    pub(crate) fn cached_tree(
        &self,
        key: &Digest,
        make: impl FnOnce() -> Result<Tree>,
    ) -> Result<Tree> {
        let cached = || self.record(key).and_then(|digest| Tree::load(self, &digest));
        if let Some(tree) = cached() {
            return Ok(tree);
        }
        let _claim = self.claim(key);
        if let Some(tree) = cached() {
            return Ok(tree);
        }
        let tree = make()?;
        self.put_record(key, &tree.save(self)?)?;
        Ok(tree)
    }
}
