//! Hands actions to a build farm. The protocol is another crate's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rocsmith_diagnostic::Result;

use super::{Action, Outcome};
use crate::{Digest, Engine, Sysroot, Tree};

/// Other machines that run actions, or only keep their results. An error is the farm's own.
pub trait Farm: Debug + Send + Sync {
    /// The result that the farm has or makes, with its files in the store. `None` leaves the
    /// action to this machine.
    fn obtain(&self, engine: &Engine, task: &Task<'_>) -> Result<Option<FarmResult>>;

    /// Offers the farm a result that this machine made.
    fn share(&self, engine: &Engine, task: &Task<'_>, outcome: &Outcome) -> Result<()>;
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
    /// Whether it must have that too.
    pub wants_jobs: bool,
    /// Its `/build`.
    pub inputs: &'a Tree,
    /// What it must write there.
    pub outputs: &'a BTreeSet<String>,
}

/// How a task ended on a farm.
#[derive(Debug, Clone)]
pub struct FarmResult {
    /// As a shell gives it.
    pub exit_code: i32,
    /// What it wrote of its outputs.
    pub outputs: Tree,
    /// Its standard output, as a blob.
    pub stdout: Digest,
    /// Its standard error, likewise.
    pub stderr: Digest,
    /// How long it ran.
    pub wall_time: Duration,
    /// Whether the farm had it already.
    pub cached: bool,
}

/// Set once a farm has failed, and the build has gone on without it.
#[derive(Debug, Default)]
pub(crate) struct GivenUp(AtomicBool);

impl Engine {
    /// What `call` gives, unless `action` is not for a farm.
    pub(super) fn with_farm<T>(
        &self,
        action: &Action,
        call: impl FnOnce(&dyn Farm, &Task<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Action { sysroot, args, env, inputs, .. } = action;
        let travels =
            action.cached && sysroot.host.is_none() && !self.given_up.0.load(Ordering::Relaxed);
        let Some(farm) = self.config.farm.as_deref().filter(|_| travels) else { return Ok(None) };
        let outputs = &action.outputs.iter().cloned().collect();
        let task = Task { sysroot, args, env, wants_jobs: action.told_jobs, inputs, outputs };
        match call(farm, &task) {
            Ok(answer) => Ok(Some(answer)),
            Err(error) if !self.config.farm_is_optional => {
                Err(error
                    .hint("finished work is kept; with `--remote-fallback` a build goes on here"))
            }
            Err(error) => {
                if !self.given_up.0.swap(true, Ordering::Relaxed) {
                    let cause = error.reasons().first().map_or("", String::as_str);
                    self.progress().message(format!(
                        "note: {} ({cause}); going on without it",
                        error.headline()
                    ));
                }
                Ok(None)
            }
        }
    }
}
