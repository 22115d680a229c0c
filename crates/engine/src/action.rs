//! Actions: commands whose outputs depend on nothing but what they declare.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::sandbox::{DEFAULT_ENV, Isolation};
use crate::store::{Digest, Hasher, Tree};
use crate::sysroot::Sysroot;

/// Part of every key. Raise it when an action would see something else in its sandbox.
const RULES: &str = "1";

/// A command, its environment, its inputs and the paths that it writes.
///
/// It runs in `/build`, where its inputs are, and the folders above its outputs exist already.
#[derive(Debug, Clone)]
pub struct Action {
    pub(crate) label: String,
    pub(crate) sysroot: Sysroot,
    pub(crate) args: Vec<String>,
    /// Shared, as most actions have the default.
    pub(crate) env: Arc<BTreeMap<String, String>>,
    pub(crate) inputs: Tree,
    /// Sorted, and each once.
    pub(crate) outputs: Vec<String>,
    pub(crate) cost: u64,
    pub(crate) cached: bool,
    /// Whether it gets a jobserver and `ROCSMITH_JOBS`.
    pub(crate) told_jobs: bool,
    /// The folder below `/build` that is kept after a failure.
    pub(crate) build_folder: Option<String>,
    pub(crate) fallback_inputs: Option<Arc<Tree>>,
}

impl Action {
    /// `args` starts with the program. `label` names the action in messages, and is not in the key.
    pub fn new(
        label: impl Into<String>,
        sysroot: &Sysroot,
        args: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self {
            label: label.into(),
            sysroot: sysroot.clone(),
            args: args.into_iter().map(Into::into).collect(),
            env: DEFAULT_ENV.clone(),
            inputs: Tree::new(),
            outputs: Vec::new(),
            cost: 0,
            cached: true,
            told_jobs: false,
            build_folder: None,
            fallback_inputs: None,
        }
    }

    /// Sets an environment variable, beside or in place of `HOME`, `LC_ALL`, `PATH`,
    /// `SOURCE_DATE_EPOCH` and `TZ`.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.env).insert(name.into(), value.into());
        self
    }

    /// Sets the contents of `/build`.
    #[must_use]
    pub fn inputs(mut self, inputs: Tree) -> Self {
        self.inputs = inputs;
        self
    }

    /// Adds a file or folder that the command must write, relative to `/build`.
    #[must_use]
    pub fn output(mut self, path: impl Into<String>) -> Self {
        let path = path.into();
        if let Err(place) = self.outputs.binary_search(&path) {
            self.outputs.insert(place, path);
        }
        self
    }

    /// A guess at the running time, in any unit. Costlier actions start first, until all of a stage
    /// have been timed. Not in the key.
    #[must_use]
    pub fn cost(mut self, cost: u64) -> Self {
        self.cost = cost;
        self
    }

    /// Runs the action even if its result is cached, and does not cache the new one.
    #[must_use]
    pub fn uncached(mut self) -> Self {
        self.cached = false;
        self
    }

    /// For a command that runs several processes. It gets a jobserver in `MAKEFLAGS`, and for a
    /// tool that takes none, a count in `ROCSMITH_JOBS`. Neither is in the key, so the outputs must
    /// not depend on them.
    #[must_use]
    pub fn with_jobs(mut self) -> Self {
        self.told_jobs = true;
        self
    }

    /// Has the command start with the empty `folder`, which is kept after a failure, for a shell to
    /// look at. Not in the key.
    #[must_use]
    pub fn build_folder(mut self, folder: impl Into<String>) -> Self {
        self.build_folder = Some(folder.into());
        self
    }

    /// For an action that was given only the inputs that it is expected to read. If it fails, the
    /// same command runs with all of `inputs`, as an action with a key of its own.
    #[must_use]
    pub fn fallback_inputs(mut self, inputs: Arc<Tree>) -> Self {
        self.fallback_inputs = Some(inputs);
        self
    }

    /// The action to run if this one fails.
    pub(crate) fn fallback(&self) -> Option<Self> {
        let inputs = Tree::clone(self.fallback_inputs.as_ref()?);
        Some(Self { inputs, fallback_inputs: None, ..self.clone() })
    }

    /// What messages call it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// What the result is cached under. Does no I/O.
    pub fn key(&self) -> Digest {
        self.key_in(&self.sysroot.identity())
    }

    /// The key without the stamp of the host's files, which no other machine would have.
    pub(crate) fn receipt_key(&self) -> Digest {
        self.key_in(&self.sysroot.portable_identity())
    }

    fn key_in(&self, sysroot: &Digest) -> Digest {
        Hasher::key("action")
            .part(RULES)
            .part(sysroot.sha256())
            .list(&self.args)
            .list(self.env.iter().flat_map(|(name, value)| [name, value]))
            .part(self.inputs.digest().sha256())
            .list(&self.outputs)
            .digest()
    }
}

/// What a successful action gave. For a cached one, the figures are those of the original run.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The declared outputs, at their paths relative to `/build`.
    pub outputs: Tree,
    /// Its standard output, as a blob.
    pub stdout: Digest,
    /// Its standard error, as a blob.
    pub stderr: Digest,
    /// How long the command ran.
    pub wall_time: Duration,
    /// The most bytes that it had resident; [with jobs](Action::with_jobs), those of its largest
    /// process. It is unknown for a small command that was quick.
    pub peak_memory: Option<u64>,
    /// The sandbox that it ran in.
    pub isolation: Isolation,
    /// Whether it came from a cache, this machine's or a farm's.
    pub cached: bool,
    /// Its key and its outputs' digest, for comparing two builds.
    pub receipt: Receipt,
}

/// What went into an action and what came out. It is the same on every machine, cached or not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// The action's label.
    pub label: String,
    /// Its key, in hexadecimal.
    pub key: String,
    /// The SHA-256 of the listing of its outputs.
    pub outputs: String,
}

impl Receipt {
    pub(crate) fn new(action: &Action, key: &Digest, outputs: &Digest) -> Self {
        let key = if action.sysroot.host.is_some() { action.receipt_key() } else { *key };
        Self { label: action.label.clone(), key: key.hex(), outputs: outputs.hex() }
    }
}

/// An action, as a farm sees it.
#[derive(Debug, Clone, Copy)]
pub struct Task<'a> {
    /// Its `/`.
    pub sysroot: &'a Sysroot,
    /// Its command.
    pub args: &'a [String],
    /// All of its environment, but for `ROCSMITH_JOBS`.
    pub env: &'a BTreeMap<String, String>,
    /// Whether it also needs `ROCSMITH_JOBS` set.
    pub wants_jobs: bool,
    /// Its `/build`.
    pub inputs: &'a Tree,
    /// What it must write there.
    pub outputs: &'a BTreeSet<String>,
}

/// How a task ended on a farm.
#[derive(Debug, Clone)]
pub struct FarmResult {
    /// Its exit code, as a shell gives it.
    pub exit_code: i32,
    /// What it wrote of its outputs.
    pub outputs: Tree,
    /// Its standard output, as a blob.
    pub stdout: Digest,
    /// Its standard error, as a blob.
    pub stderr: Digest,
    /// How long it ran.
    pub wall_time: Duration,
    /// Whether the farm had it already.
    pub cached: bool,
}
