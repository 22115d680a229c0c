//! The engine and its settings.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rocsmith_diagnostic::Result;

use crate::action::GivenUp;
use crate::fetch::RateLimits;
use crate::jobs::{self, Gate};
use crate::sandbox::Sandboxes;
use crate::{Containment, Farm, Isolation, Journal, Mirror, Progress, Proxies, Store, Variation};

/// Everything that the engine takes from its surroundings. Nothing here changes an output.
#[derive(Debug, Clone)]
pub struct Config {
    /// The cache folder. It is created if need be.
    pub cache: PathBuf,
    /// Where pinned files are downloaded from, in order of preference.
    pub mirrors: Vec<Mirror>,
    /// The proxies for downloads. By default those that the environment names.
    pub proxies: Option<Proxies>,
    /// Refuse to download.
    pub offline: bool,
    /// How many actions run, or packages unpack, at once. Defaults to the number of cores.
    pub jobs: NonZeroUsize,
    /// The bytes that this process and its actions may have in use. Defaults to what the control
    /// group or the machine allows.
    pub memory: Option<u64>,
    /// Runs actions elsewhere, or shares their results.
    pub farm: Option<Arc<dyn Farm>>,
    /// Go on without that if it fails.
    pub farm_is_optional: bool,
    /// Use this kind of sandbox or fail. By default the strongest that works is used.
    pub isolation: Option<Isolation>,
    /// Run everything in this sandbox, and look for no other.
    pub containment: Option<Containment>,
    /// Where the host's `bwrap` is, if it has one. The sysroot's own is tried next.
    pub host_bwrap: PathBuf,
    /// Where the kernel's settings are, which may say why `bwrap` cannot run.
    pub kernel_settings: PathBuf,
    /// Has actions run as another user and at another time, to show that neither matters.
    pub variation: Option<Variation>,
    /// The user's variables for programs that are given a device. No action gets them.
    pub device_environment: Vec<(String, String)>,
    /// Where work is reported. Quiet by default.
    pub progress: Progress,
    /// How long a mirror may send nothing before the download is tried again.
    pub stall_timeout: Duration,
    /// The pause before a download's second attempt. It doubles with each further one.
    pub retry_delay: Duration,
}

impl Config {
    /// The defaults, with no mirror.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            mirrors: Vec::new(),
            proxies: None,
            offline: false,
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            memory: None,
            farm: None,
            farm_is_optional: false,
            isolation: None,
            containment: None,
            host_bwrap: "/usr/bin/bwrap".into(),
            kernel_settings: "/proc/sys".into(),
            variation: None,
            device_environment: Vec::new(),
            progress: Progress::quiet(),
            stall_timeout: Duration::from_secs(30),
            retry_delay: Duration::from_secs(1),
        }
    }
}

/// Does the work of a build. One engine serves many threads, and one cache many engines.
#[derive(Debug)]
pub struct Engine {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) sandboxes: Sandboxes,
    pub(crate) gate: Arc<Gate>,
    pub(crate) journal: Mutex<Journal>,
    pub(crate) given_up: GivenUp,
    pub(crate) rate_limits: RateLimits,
    memory: u64,
}

impl Engine {
    /// Opens the cache, and clears away what killed runs left in it.
    pub fn open(config: Config) -> Result<Self> {
        let store = Store::open(&config.cache)?;
        let memory = config.memory.or_else(|| jobs::allowed("/".as_ref())).unwrap_or(u64::MAX);
        let gate = Gate::new(config.jobs.get(), memory);
        let (sandboxes, journal, given_up, rate_limits) = Default::default();
        Ok(Self { config, store, sandboxes, gate, journal, given_up, rate_limits, memory })
    }

    /// The limit of [`Config::memory`], or its default.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// The settings that the engine was opened with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The blobs that trees and outcomes refer to.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Where work is reported.
    pub fn progress(&self) -> &Progress {
        &self.config.progress
    }

    /// Runs `build`, and runs it again if it failed on a damaged blob.
    ///
    /// A cache hit looks only at a blob's size and time stamp, so damage that keeps both shows
    /// when the blob is read, after its producer was skipped. That read drops the blob, and the
    /// next pass makes it anew.
    pub fn with_repair<T>(&self, mut build: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            let lost = self.store.lost_blobs();
            match build() {
                Err(_) if self.store.lost_blobs() > lost => {
                    self.progress().message("the cache held a damaged file; making it again");
                }
                result => return result,
            }
        }
    }
}
