//! What to run in a sandbox, and what of the host it may see.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use crate::files::EPOCH;
use crate::sysroot::Sysroot;

/// The working folder in a sandbox, where an action's inputs are.
pub(crate) const WORK_DIR: &str = "/build";
pub(crate) const HOME: &str = "/tmp";
pub(crate) const HOSTNAME: &str = "rocsmith";
pub(crate) const USER_ID: u32 = 1000;

/// The environment that everything in a sandbox starts with.
pub(crate) static DEFAULT_ENV: LazyLock<Arc<BTreeMap<String, String>>> = LazyLock::new(|| {
    let epoch = EPOCH.to_string();
    let variables = [
        ("HOME", HOME),
        ("LC_ALL", "C.UTF-8"),
        ("PATH", "/usr/bin:/usr/sbin"),
        ("SOURCE_DATE_EPOCH", &epoch),
        ("TZ", "UTC"),
    ];
    Arc::new(variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into())
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    Device,
}

#[derive(Debug, Clone)]
pub(super) struct Bind {
    pub(super) host: PathBuf,
    pub(super) inside: PathBuf,
    pub(super) access: Access,
}

/// A program to run in a sysroot with no caching, unlike an [`Action`](crate::Action).
///
/// It has an action's environment, no network, and an empty `/tmp` and `/build`.
#[derive(Debug, Clone)]
pub struct Program {
    pub(crate) sysroot: Sysroot,
    pub(crate) args: Vec<OsString>,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) binds: Vec<Bind>,
    pub(super) current_dir: PathBuf,
    pub(super) inherited: Vec<RawFd>,
    pub(super) user: u32,
    /// Runs apart from the terminal, and so that the memory that it used can be read afterwards.
    pub(super) batch: bool,
}

impl Program {
    /// `args` starts with the program: a name on the sandbox's `PATH`, or a path inside it.
    pub fn new(sysroot: &Sysroot, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        Self {
            sysroot: sysroot.clone(),
            args: args.into_iter().map(Into::into).collect(),
            env: DEFAULT_ENV.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            binds: Vec::new(),
            current_dir: WORK_DIR.into(),
            inherited: Vec::new(),
            user: USER_ID,
            batch: false,
        }
    }

    /// Has it run apart from the terminal, and so that its memory can be measured.
    #[must_use]
    pub(crate) fn in_batch_mode(self) -> Self {
        Self { batch: true, ..self }
    }

    /// Sets an environment variable. It reaches the program, and not the sandbox's own tools.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Shows a host file or folder, read-only, at the absolute path `inside`.
    ///
    /// A path in `/usr` or `/etc` must exist in the sysroot already; any other is created.
    #[must_use]
    pub fn bind(self, host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        self.with_bind(host.into(), inside.into(), Access::Read)
    }

    /// As [`Program::bind`], but writable.
    #[must_use]
    pub fn bind_writable(self, host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        self.with_bind(host.into(), inside.into(), Access::Write)
    }

    /// Gives access to a device, or a folder of them, at its own path.
    #[must_use]
    pub fn bind_device(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.with_bind(path.clone(), path, Access::Device)
    }

    /// Sets the working folder, as a path inside the sandbox. `/build` by default.
    #[must_use]
    pub fn current_dir(mut self, inside: impl Into<PathBuf>) -> Self {
        self.current_dir = inside.into();
        self
    }

    /// Passes on a file descriptor under the same number, even if it is marked close-on-exec.
    /// It must stay open until the program has been spawned.
    #[must_use]
    pub fn inherit(mut self, descriptor: RawFd) -> Self {
        self.inherited.push(descriptor);
        self
    }

    fn with_bind(mut self, host: PathBuf, inside: PathBuf, access: Access) -> Self {
        self.binds.push(Bind { host, inside, access });
        self
    }
}
