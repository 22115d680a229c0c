//! Records: what a finished piece of work produced, under the key of its inputs.

use std::fs;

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
        let text = fs::read_to_string(self.sharded("records", key)).ok()?;
        let (sum, body) = text.split_once('\n')?;
        (sum == checksum(key, body)).then(|| serde_json::from_str(body).ok())?
    }

    /// Writes a record. The blobs that it names must be stored first.
    pub(crate) fn put_record(&self, key: &Digest, record: &impl Serialize) -> Result<()> {
        let body = to_json(record)?;
        let text = format!("{}\n{body}", checksum(key, &body));
        self.write_file(&self.sharded("records", key), text.as_bytes())
    }

    /// The tree recorded under `key` if it is whole, else the one that `make` gives.
    pub(crate) fn cached_tree(
        &self,
        key: &Digest,
        make: impl FnOnce() -> Result<Tree>,
    ) -> Result<Tree> {
        if let Some(tree) = self.record(key).and_then(|digest| Tree::load(self, &digest)) {
            return Ok(tree);
        }
        let tree = make()?;
        self.put_record(key, &tree.save(self)?)?;
        Ok(tree)
    }
}
