//! Brings pinned files into the store.

mod client;
mod download;
mod mirror;
mod miss;
mod rate_limit;
mod server;
mod snapshot;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fs::File;

use chrono::{DateTime, Utc};
use indicatif::HumanBytes;
use rocsmith_diagnostic::{Error, IoContext, Result};
use serde::{Deserialize, Serialize};

pub use self::client::Proxies;
use self::client::client;
pub use self::download::Downloader;
pub use self::mirror::{Mirror, redact};
pub use self::miss::Undelivered;
pub(crate) use self::rate_limit::RateLimits;
use crate::{Digest, Engine, files, parallel};

/// Downloads wait on the network rather than the processor, so `jobs` does not set their number.
const CONNECTIONS: usize = 6;

const NO_MIRROR: &str = "no Debian mirror is known";
const NO_MIRROR_HINT: &str = "name one with `--mirror URL` or `ROCSMITH_MIRROR`, or set \
    `ROCSMITH_SNAPSHOT=debian` in place of `none` to use Debian's snapshot archive";

/// The error for a download that an engine with no mirror is asked for.
pub fn no_mirror_error() -> Error {
    Error::failed(NO_MIRROR).hint(NO_MIRROR_HINT)
}

/// A file on a mirror, and what it must contain.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pinned {
    /// Its path, relative to a mirror.
    pub path: String,
    /// Its size and SHA-256.
    pub digest: Digest,
    /// The dates of the indexes that list it, by which the snapshot archive finds it. Two pins
    /// that differ only in these are of the same file, and are equal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub index_dates: Vec<DateTime<Utc>>,
}

impl Ord for Pinned {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.path, self.digest).cmp(&(&other.path, other.digest))
    }
}

impl PartialOrd for Pinned {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Pinned {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Pinned {}

impl Pinned {
    /// A file that no index of a known date lists.
    pub fn new(path: impl Into<String>, digest: Digest) -> Self {
        Self { path: path.into(), digest, index_dates: Vec::new() }
    }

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
            return Err(not_in_cache(NO_MIRROR, &missing, total).hint(NO_MIRROR_HINT));
        }
        let label = match missing[..] {
            [file] => format!("download {}", file.name()),
            _ => format!("download {} files", missing.len()),
        };
        let stage = self.progress().byte_stage(label, total);
        let downloader = Downloader::new(self, &stage, &self.config.mirrors);
        let download = |file: &&Pinned| {
            downloader.get(file)?.map_err(|undelivered| undelivered.error_for_lock(&file.digest))
        };
        parallel::map(&missing, CONNECTIONS, |file| file.digest.size(), download)?;
        Ok(missing.len())
    }

    /// Downloads the file at `url`, which must have `digest`, unless the store has it.
    pub fn fetch_url(&self, url: &str, digest: Digest) -> Result<Pinned> {
        let (folder, name) = url.parse::<Mirror>()?.split()?;
        let file = Pinned::new(name, digest);
        if self.store.verify(&digest) {
            return Ok(file);
        }
        if self.config.offline && folder.secret_url().scheme() != "file" {
            return Err(not_in_cache("cannot work offline", &[&file], digest.size())
                .hint("run `fetch` with the same options while online, or drop `--offline`"));
        }
        let stage = self.progress().byte_stage(format!("download {}", file.path), digest.size());
        let delivery = Downloader::new(self, &stage, &[folder]).get(&file)?;
        delivery.map_err(|undelivered| undelivered.error_for(&digest, "the recipe"))?;
        Ok(file)
    }

    /// An HTTP client for a server that is not a mirror. It uses the environment's proxies, since
    /// [`Config::proxies`](crate::Config::proxies) are for mirrors alone.
    pub fn http_client(&self, server: &Mirror) -> reqwest::Result<reqwest::blocking::Client> {
        client(&self.config, server, None)
    }

    /// Opens a pinned file after checking all of its bytes. A damaged copy is downloaded again.
    pub fn open_pinned(&self, file: &Pinned) -> Result<File> {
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
