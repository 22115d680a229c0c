//! Gets an action's result from a farm or from this machine, and tries again after a kill.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::time::Instant;

use rocsmith_diagnostic::{Error, Result};

use super::execute::Ended;
use super::failure::{failure, was_killed};
use super::history::Past;
use super::{Action, FarmResult, Outcome, Receipt};
use crate::jobs::{Need, Seen};
use crate::{ActionRun, Digest, Engine, Isolation, ResultSource, Stage, files};

/// An action among those of one stage.
pub(super) struct Turn<'a> {
    pub action: &'a Action,
    pub key: Digest,
    pub past: Option<&'a Past>,
    /// The stage's label.
    pub kind: &'a str,
    pub stage: &'a Stage,
    pub priority: (u64, u64),
    /// The stage's first, after which those that wait for room do not start.
    pub failure: &'a OnceLock<Error>,
}

impl Turn<'_> {
    /// Shown beside a stage that is this action alone. A larger one shows its actions' labels.
    fn remark(&self, text: &str) {
        if self.action.label == self.kind {
            self.stage.note(text);
        }
    }
}

impl Engine {
    pub(super) fn attempt(&self, turn: &Turn<'_>) -> Result<Outcome> {
        let (action, reason, start) =
            (turn.action, self.reason_for(turn.action, turn.past), Instant::now());
        let broken = |error: Error| error.context(format!("cannot run {}", action.label));
        action.outputs.iter().try_for_each(|path| files::check_relative(path)).map_err(broken)?;
        let Some(delivery) =
            self.with_farm(action, |farm, task| farm.obtain(self, task))?.flatten()
        else {
            return self.attempt_here(turn, reason);
        };
        let place = if delivery.cached { ResultSource::RemoteCache } else { ResultSource::Remote };
        let result = self.accept(turn, delivery);
        self.note(turn, start, &reason, place, result.as_ref().ok());
        result
    }

    fn accept(&self, turn: &Turn<'_>, delivery: FarmResult) -> Result<Outcome> {
        let (action, FarmResult { exit_code, outputs, stdout, stderr, wall_time, cached }) =
            (turn.action, delivery);
        if exit_code != 0 {
            let status = ExitStatus::from_raw((exit_code & 0xff).max(1) << 8);
            return Err(self.failed(
                action,
                status,
                &self.store.read(&stdout)?,
                &self.store.read(&stderr)?,
            ));
        }
        let receipt = Receipt::new(action, &turn.key, &outputs.digest());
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

    fn attempt_here(&self, turn: &Turn<'_>, mut reason: String) -> Result<Outcome> {
        let (action, memory) = (turn.action, turn.past.and_then(|past| past.memory));
        let mut need = Need {
            priority: turn.priority,
            kind: turn.kind.into(),
            memory,
            at_most: usize::MAX,
            is_parallel: action.told_jobs,
        };
        loop {
            turn.remark("waiting for a job slot, or for memory");
            let ticket = self.gate.admit(need.clone());
            turn.remark("");
            if let Some(error) = turn.failure.get() {
                return Err(error.clone());
            }
            let start = Instant::now();
            let result = match self.execute(action, &turn.key, &ticket) {
                Ok(Ended::Failed {
                    status,
                    stdout,
                    stderr,
                    seen: Seen { peak, crowd, stopped },
                }) if stopped || crowd > 1 && was_killed(status, &stdout, &stderr) => {
                    self.note(turn, start, &reason, ResultSource::Local, None);
                    reason = if stopped {
                        "it was stopped, to keep within `--memory`"
                    } else {
                        "it was killed, probably for lack of memory"
                    }
                    .into();
                    self.progress().message(format!(
                        "note: {}: {reason}; trying again with fewer beside it",
                        action.label
                    ));
                    need.at_most = (crowd.min(need.at_most) / 2).max(1);
                    need.memory = need.memory.max(Some(peak + peak / 2));
                    continue;
                }
                Ok(Ended::Failed { status, stdout, stderr, .. }) => {
                    Err(self.failed(action, status, &stdout, &stderr))
                }
                Ok(Ended::Done(outcome)) => Ok(outcome),
                Err(error) => Err(error),
            };
            self.note(turn, start, &reason, ResultSource::Local, result.as_ref().ok());
            // The ticket is still held, so the next in line sees this.
            return result.inspect_err(|error| drop(turn.failure.set(error.clone())));
        }
    }

    fn failed(&self, action: &Action, status: ExitStatus, stdout: &[u8], stderr: &[u8]) -> Error {
        self.keep_failure(
            action,
            &[stdout, stderr].concat(),
            failure(&action.label, status, stdout, stderr),
        )
    }

    fn note(
        &self,
        turn: &Turn<'_>,
        start: Instant,
        reason: &str,
        place: ResultSource,
        outcome: Option<&Outcome>,
    ) {
        self.add_to_history(turn.action, outcome, turn.past);
        let span = self.progress().span(turn.action.label.clone(), start.elapsed());
        let (peak_memory, failed) = (outcome.and_then(|it| it.peak_memory), outcome.is_none());
        self.notes().actions.push(ActionRun {
            span,
            reason: reason.into(),
            place,
            peak_memory,
            failed,
        });
    }
}
