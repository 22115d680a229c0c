//! Gets an action's result from a farm or from this machine, and tries again after a kill.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::Instant;

use rocsmith_diagnostic::{Cause, Error, Result};

use super::execute::{Execution, FailedCommand};
use super::history::PreviousRun;
use crate::action::{Action, FarmResult, Outcome, Receipt, Task};
use crate::engine::{Engine, Farm};
use crate::files;
use crate::jobs::{JobRequest, Priority};
use crate::journal::{ActionRun, ResultSource};
use crate::progress::Stage;
use crate::sandbox::{Isolation, command_error, was_killed};
use crate::store::Digest;

/// An action that waits to run, with what it shares with the others of its stage.
pub(super) struct QueuedAction<'a> {
    pub action: &'a Action,
    pub key: Digest,
    pub previous: Option<&'a PreviousRun>,
    pub stage_label: &'a str,
    pub stage: &'a Stage,
    pub priority: Priority,
    /// Its expected running time, in a unit that the whole stage shares.
    pub share_of_time: u64,
    /// Once an action of the stage has failed, those that wait for a slot do not start.
    pub first_failure: &'a OnceLock<Error>,
}

impl QueuedAction<'_> {
    /// Shown beside a stage that is this action alone. A larger one shows its actions' labels.
    fn show_status(&self, text: &str) {
        if self.action.label == self.stage_label {
            self.stage.note(text);
        }
    }
}

impl Engine {
    pub(super) fn attempt(&self, queued: &QueuedAction<'_>) -> Result<Outcome> {
        let action = queued.action;
        let reason = self.reason_for(action, queued.previous);
        let start = Instant::now();
        for path in &action.outputs {
            files::check_relative(path)
                .map_err(|error| error.context(format!("cannot run {}", action.label)))?;
        }
        let from_farm = self.with_farm(action, |farm, task| farm.obtain(self, task))?;
        let Some(from_farm) = from_farm.flatten() else {
            return self.attempt_locally(queued, reason);
        };
        let source =
            if from_farm.cached { ResultSource::RemoteCache } else { ResultSource::Remote };
        let result = self.farm_outcome(queued, from_farm);
        self.record_attempt(queued, start, &reason, source, result.as_ref().ok());
        result
    }

    /// What `call` gives. `None` if there is no farm, `action` is not for one, or an optional farm
    /// has failed.
    pub(super) fn with_farm<T>(
        &self,
        action: &Action,
        call: impl FnOnce(&dyn Farm, &Task<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(farm) = self.config.farm.as_deref() else { return Ok(None) };
        let Action { sysroot, args, env, inputs, .. } = action;
        let must_run_here = !action.cached || sysroot.host.is_some();
        if must_run_here || self.farm_has_failed.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let outputs = &action.outputs.iter().cloned().collect();
        let task = Task { sysroot, args, env, wants_jobs: action.told_jobs, inputs, outputs };
        let error = match call(farm, &task) {
            Ok(answer) => return Ok(Some(answer)),
            Err(error) => error,
        };
        if !self.config.farm_is_optional {
            return Err(error.hint(Cause::FarmFailed));
        }
        if !self.farm_has_failed.swap(true, Ordering::Relaxed) {
            let cause = error.reasons().first().map_or("", String::as_str);
            let headline = error.headline();
            self.progress().message(format!("note: {headline} ({cause}); going on without it"));
        }
        Ok(None)
    }

    fn farm_outcome(&self, queued: &QueuedAction<'_>, result: FarmResult) -> Result<Outcome> {
        let FarmResult { exit_code, outputs, stdout, stderr, wall_time, cached } = result;
        if exit_code != 0 {
            // A wait status has the exit code in its second byte.
            let status = ExitStatus::from_raw((exit_code & 0xff).max(1) << 8);
            let stdout = self.store.read(&stdout)?;
            let stderr = self.store.read(&stderr)?;
            return Err(self.action_error(queued.action, status, &stdout, &stderr));
        }
        let receipt = Receipt::new(queued.action, &queued.key, &outputs.digest());
        Ok(Outcome {
            outputs,
            stdout,
            stderr,
            wall_time,
            peak_memory: None,
            isolation: Isolation::Remote,
            cached,
            receipt,
        })
    }

    fn attempt_locally(&self, queued: &QueuedAction<'_>, mut reason: String) -> Result<Outcome> {
        let action = queued.action;
        let mut request = JobRequest {
            priority: queued.priority,
            kind: queued.stage_label.into(),
            memory: queued.previous.and_then(|run| run.memory),
            max_concurrency: usize::MAX,
            is_parallel: action.told_jobs,
        };
        loop {
            queued.show_status("waiting for a job slot, or for memory");
            let permit = self.job_pool.acquire(request.clone());
            queued.show_status("");
            if let Some(error) = queued.first_failure.get() {
                return Err(error.clone());
            }
            let start = Instant::now();
            let result = match self.execute(action, &queued.key, &permit) {
                Ok(Execution::Succeeded(outcome)) => Ok(outcome),
                Ok(Execution::Failed(failure)) => {
                    if let Some(cause) = reason_to_retry(&failure) {
                        self.record_attempt(queued, start, &reason, ResultSource::Local, None);
                        reason = cause.to_owned();
                        self.progress().message(format!(
                            "note: {}: {reason}; trying again with fewer beside it",
                            action.label
                        ));
                        request.ask_for_more_room(&failure.stats);
                        continue;
                    }
                    Err(self.action_error(action, failure.status, &failure.stdout, &failure.stderr))
                }
                Err(error) => Err(error),
            };
            self.record_attempt(queued, start, &reason, ResultSource::Local, result.as_ref().ok());
            if let Err(error) = &result
                && action.fallback_inputs.is_none()
            {
                // The permit is still held, so the next in line sees this.
                queued.first_failure.get_or_init(|| error.clone());
            }
            return result;
        }
    }

    /// The error for an action that has failed, whose log is saved.
    fn action_error(
        &self,
        action: &Action,
        status: ExitStatus,
        stdout: &[u8],
        stderr: &[u8],
    ) -> Error {
        let error = command_error(&action.label, status, stdout, stderr);
        self.keep_failure(action, &[stdout, stderr].concat(), error)
    }

    /// Adds an attempt to the history and to the journal. It has no `outcome` if it failed.
    fn record_attempt(
        &self,
        queued: &QueuedAction<'_>,
        start: Instant,
        reason: &str,
        source: ResultSource,
        outcome: Option<&Outcome>,
    ) {
        self.add_to_history(queued.action, outcome, queued.previous);
        let run = ActionRun {
            span: self.progress().span(queued.action.label.clone(), start.elapsed()),
            reason: reason.into(),
            place: source,
            peak_memory: outcome.and_then(|outcome| outcome.peak_memory),
            failed: outcome.is_none(),
        };
        self.lock_journal().actions.push(run);
    }
}

/// Why a command may succeed with fewer jobs beside it, if it may.
fn reason_to_retry(failure: &FailedCommand) -> Option<&'static str> {
    if failure.stats.stopped {
        Some("it was stopped, to keep within the memory limit")
    } else if failure.stats.concurrency > 1
        && was_killed(failure.status, &failure.stdout, &failure.stderr)
    {
        Some("it was killed, probably for lack of memory")
    } else {
        None
    }
}
