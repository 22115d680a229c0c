//! Brings pinned files into the store.

mod download;
mod mirror;

use std::collections::BTreeSet;
use std::fs::File;

use indicatif::HumanBytes;
use rocsmith_diagnostic::{Error, IoContext, Result};
use serde::{Deserialize, Serialize};

use self::download::Downloader;
pub(crate) use self::download::client;
pub use self::mirror::{Mirror, redact};
use crate::{Digest, Engine, files, parallel};

/// Downloads wait on the network rather than the processor, so `jobs` does not set their number.
const CONNECTIONS: usize = 6;

/// A file on a mirror, and what it must contain.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pinned {
    /// Its path, relative to a mirror.
    pub path: String,
    /// Its size and SHA-256.
    pub digest: Digest,
}

impl Pinned {
    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

impl Engine {
    /// Downloads those of `files` that the store lacks, and returns how many that was.
    ///
    /// Whatever needs a pinned file fetches it, so call this only to download ahead of time.
    pub fn fetch(&self, files: &[Pinned]) -> Result<usize> {
        let mut seen = BTreeSet::new();
        let missing: Vec<&Pinned> = files
            .iter()
            .filter(|file| seen.insert(file.digest) && !self.store.contains(&file.digest))
            .collect();
        if missing.is_empty() {
            return Ok(0);
        }
        missing.iter().try_for_each(|file| files::check_relative(&file.path))?;
        let total = missing.iter().fold(0, |sum, file| file.digest.size().saturating_add(sum));
        if self.config.offline {
            return Err(not_in_cache("cannot work offline", &missing, total)
                .hint("run `fetch` with the same options while online, or drop `--offline`"));
        }
        if self.config.mirrors.is_empty() {
            return Err(not_in_cache("no Debian mirror is known", &missing, total)
                .hint("name one with `--mirror URL` or `ROCSMITH_MIRROR`"));
        }
        let label = match missing[..] {
            [file] => format!("download {}", file.name()),
            _ => format!("download {} files", missing.len()),
        };
        let stage = self.progress().byte_stage(label, total);
        let downloader = Downloader::new(self, &stage, &self.config.mirrors)?;
        parallel::map(&missing, CONNECTIONS, |file| file.digest.size(), |f| downloader.get(f))?;
        Ok(missing.len())
    }

    /// Downloads the file at `url`, which must have `digest`, unless the store has it.
    pub fn fetch_url(&self, url: &str, digest: Digest) -> Result<Pinned> {
        let (folder, name) = url.parse::<Mirror>()?.split()?;
        let file = Pinned { path: name, digest };
        if self.store.verify(&digest) {
            return Ok(file);
        }
        if self.config.offline && folder.secret_url().scheme() != "file" {
            return Err(not_in_cache("cannot work offline", &[&file], digest.size())
                .hint("run `fetch` with the same options while online, or drop `--offline`"));
        }
        let stage = self.progress().byte_stage(format!("download {}", file.path), digest.size());
        // The hints about locks and mirrors do not apply.
        let plain = |error: Error| {
            let reasons = error.reasons().iter().map(|it| it.replace("the lock", "the recipe"));
            reasons.fold(Error::failed(error.headline()), Error::reason)
        };
        Downloader::new(self, &stage, &[folder])?.get(&file).map_err(plain).map(|()| file)
    }

    /// Opens a pinned file after checking all of its bytes. A damaged copy is downloaded again.
    pub(crate) fn open_pinned(&self, file: &Pinned) -> Result<File> {
        if !self.store.verify(&file.digest) {
            self.fetch(std::slice::from_ref(file))?;
        }
        let path = self.store.blob_path(&file.digest);
        self.store.open_blob(&path).at("read", &path)
    }
}

fn not_in_cache(headline: &str, missing: &[&Pinned], total: u64) -> Error {
    const SHOWN: usize = 5;
    let count = match missing.len() {
        1 => "1 file".to_owned(),
        count => format!("{count} files"),
    };
    let error =
        Error::failed(format!("{headline}: the cache lacks {count} ({})", HumanBytes(total)));
    let error = missing.iter().take(SHOWN).fold(error, |error, file| error.reason(&file.path));
    match missing.len().saturating_sub(SHOWN) {
        0 => error,
        more => error.reason(format!("and {more} more")),
    }
}
