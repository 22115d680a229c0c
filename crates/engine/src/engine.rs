//! The engine and its settings. What it can do is in the modules that build on this one.

use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rocsmith_diagnostic::Result;

use crate::action::{FarmResult, Outcome, Task};
use crate::http::{Mirror, Proxies, RateLimits};
use crate::jobs::{JobPool, available_memory};
use crate::journal::Journal;
use crate::progress::Progress;
use crate::sandbox::{Containment, Isolation, Sandboxes, Variation};
use crate::store::{Digest, Store};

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
    /// Go on without the farm if it fails.
    pub farm_is_optional: bool,
    /// Use this kind of sandbox or fail. By default the strongest that works is used.
    pub isolation: Option<Isolation>,
    /// Run everything in this sandbox, and look for no other.
    pub containment: Option<Containment>,
    /// Where the host's `bwrap` is, if it has one. The sysroot's own is tried next.
    pub host_bwrap: PathBuf,
    /// Where the kernel's settings are, which may say why `bwrap` cannot run.
    pub kernel_settings: PathBuf,
    /// Runs actions as another user and at another time, to show that neither matters.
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

/// Other machines that run actions, or only keep their results. An error is the farm's own.
pub trait Farm: Debug + Send + Sync {
    /// The result that the farm has or makes, with its files in the store. `None` leaves the
    /// action to this machine.
    fn obtain(&self, engine: &Engine, task: &Task<'_>) -> Result<Option<FarmResult>>;

    /// Offers the farm a result that this machine made.
    fn share(&self, engine: &Engine, task: &Task<'_>, outcome: &Outcome) -> Result<()>;
}

/// Does the work of a build. One engine serves many threads, and one cache many engines.
#[derive(Debug)]
pub struct Engine {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) sandboxes: Sandboxes,
    pub(crate) job_pool: Arc<JobPool>,
    journal: Mutex<Journal>,
    /// Set once an optional farm has failed, and the build has gone on without it.
    pub(crate) farm_has_failed: AtomicBool,
    pub(crate) rate_limits: RateLimits,
    memory: u64,
}

impl Engine {
    /// Opens the cache, and clears away what killed runs left in it.
    pub fn open(config: Config) -> Result<Self> {
        let store = Store::open(&config.cache)?;
        let memory = config.memory.or_else(|| available_memory("/".as_ref())).unwrap_or(u64::MAX);
        Ok(Self {
            job_pool: JobPool::new(config.jobs.get(), memory),
            config,
            store,
            sandboxes: Sandboxes::default(),
            journal: Mutex::default(),
            farm_has_failed: AtomicBool::new(false),
            rate_limits: RateLimits::default(),
            memory,
        })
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

    pub(crate) fn lock_journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What this engine has done so far.
    pub fn journal(&self) -> Journal {
        Journal { stages: self.progress().spans(), ..self.lock_journal().clone() }
    }

    /// Saves the journal as that of the last run in `folder`.
    pub fn keep_journal(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_vec(&self.journal()).expect("every key is a string");
        self.store.write_file(&self.journal_path(folder), &json)
    }

    /// The journal that was last saved for `folder`.
    pub fn last_journal(&self, folder: &Path) -> Option<Journal> {
        serde_json::from_slice(&std::fs::read(self.journal_path(folder)).ok()?).ok()
    }

    fn journal_path(&self, folder: &Path) -> PathBuf {
        let name = Digest::of(folder.as_os_str().as_encoded_bytes()).hex();
        self.store.area("logs").join(format!("run-{name}.json"))
    }
}
