//! Records: what a finished piece of work produced, under the key of its inputs.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;

use rocsmith_diagnostic::{Error, Result};
use rustix::fs::{Mode, OFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::blobs::{Store, shard};
use super::digest::{Digest, Hasher};
use super::tree::Tree;

/// Ties a record to its key, so that neither an edit nor a misplaced file passes for a result.
fn checksum(key: &Digest, body: &str) -> Digest {
    Hasher::key("record").part(key.sha256()).part(body).digest()
}

impl Store {
    /// The record under `key`. A damaged one counts as absent.
    pub fn record<T: DeserializeOwned>(&self, key: &Digest) -> Option<T> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.top, shard("records", key), flags, Mode::empty());
        let mut file = File::from(file.ok()?);
        let parse = |bytes: &[u8]| {
            let (sum, body) = str::from_utf8(bytes).ok()?.split_once('\n')?;
            if !checksum(key, body).with_hex(|hex| hex == sum) {
                return None;
            }
            serde_json::from_str(body).ok()
        };
        // Most come whole in one read, as their checksum shows, and the end need not be looked for.
        let mut start = [0; 2048];
        let count = file.read(&mut start).ok()?;
        parse(&start[..count]).or_else(|| {
            let mut all = start[..count].to_vec();
            file.read_to_end(&mut all).ok()?;
            parse(&all)
        })
    }

    /// Writes a record. The blobs that it names must be stored first.
    pub fn put_record(&self, key: &Digest, record: &impl Serialize) -> Result<()> {
        let body = serde_json::to_string(record)
            .map_err(|error| Error::failed("cannot encode a cache entry").reason(error))?;
        let text = format!("{}\n{body}", checksum(key, &body).hex());
        self.write_file(&self.root.join(shard("records", key)), text.as_bytes())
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
            range.l_type = libc::F_WRLCK as _;
            range.l_start = offset;
            range.l_len = 1;
            libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLKW, &raw const range);
        }
        Some(file)
    }

    /// The tree recorded under `key` if it is whole, else the one that `make` gives.
    pub fn cached_tree(&self, key: &Digest, make: impl FnOnce() -> Result<Tree>) -> Result<Tree> {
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
