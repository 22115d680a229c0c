//! Serves actions from the cache, and runs the rest.

mod attempt;
mod build_folder;
mod execute;
mod history;
mod record;
mod shell;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::slice;
use std::sync::OnceLock;

use rocsmith_diagnostic::Result;

use self::attempt::QueuedAction;
pub(crate) use self::history::current_chain;
pub use self::shell::shell_word;
use crate::action::{Action, Outcome};
use crate::engine::Engine;
use crate::jobs::Priority;
use crate::parallel;
use crate::sandbox::Isolation;
use crate::store::Digest;

/// How many actions one thread looks up at a time: enough to share a system call for their pins,
/// and few enough that a small stage is spread over the threads.
const BATCH: usize = 32;

/// An action whose outcome is not in the cache.
struct CacheMiss<'a> {
    /// Its place among the actions of its stage.
    index: usize,
    action: &'a Action,
    key: Digest,
}

impl Engine {
    /// Runs one action, unless its result is cached. Several threads may do so at once.
    pub fn run(&self, action: &Action) -> Result<Outcome> {
        Ok(self.run_all(&action.label, slice::from_ref(action))?.remove(0))
    }

    /// Runs the actions that are not cached, the longest first and as slots and memory allow, as a
    /// stage called `label`. Outcomes are in the order of `actions`.
    ///
    /// After a failure no more start. Those that are running finish, and are cached.
    pub fn run_all(&self, label: &str, actions: &[Action]) -> Result<Vec<Outcome>> {
        let batches = Vec::from_iter(actions.chunks(BATCH));
        let look_up = |batch: &&[Action]| Ok(self.look_up(batch));
        let mut outcomes = Vec::with_capacity(actions.len());
        for batch in parallel::map(&batches, self.config.jobs.get(), |_| 0, look_up)? {
            outcomes.extend(batch);
        }
        self.lock_journal().cached += outcomes.iter().flatten().count();

        // Equal actions run once: each takes the outcome of the first with its key.
        let mut first_with_key = BTreeMap::new();
        let mut duplicates = Vec::new();
        let mut misses = Vec::new();
        for (index, action) in actions.iter().enumerate() {
            let Err(key) = outcomes[index] else { continue };
            let first =
                if action.cached { *first_with_key.entry(key).or_insert(index) } else { index };
            if first == index {
                misses.push(CacheMiss { index, action, key });
            } else {
                duplicates.push((index, first));
            }
        }
        if !misses.is_empty() {
            misses.sort_by_key(|miss| Reverse(miss.action.cost));
            // A stage of one action shows no count.
            let total = if actions.len() == 1 { 0 } else { misses.len() as u64 };
            for (miss, outcome) in misses.iter().zip(self.run_misses(label, total, &misses)?) {
                outcomes[miss.index] = Ok(outcome);
            }
        }
        for (index, first) in duplicates {
            outcomes[index] = outcomes[first].clone();
        }
        Ok(outcomes.into_iter().filter_map(Result::ok).collect())
    }

    fn run_misses(
        &self,
        label: &str,
        total: u64,
        misses: &[CacheMiss<'_>],
    ) -> Result<Vec<Outcome>> {
        let mut previous_runs = Vec::new();
        for miss in misses {
            // Downloading and unpacking are stages of their own, so they come before this one.
            self.sandbox(&miss.action.sysroot)?;
            previous_runs.push(self.previous_run(miss.action));
        }
        // A guess and a time have different units, so times count only if each action has one.
        let times: Option<Vec<u64>> = previous_runs
            .iter()
            .map(|run| Some(run.as_ref()?.wall_time?.as_millis() as u64))
            .collect();
        let chain = current_chain().unwrap_or(0);
        let first_failure = OnceLock::new();
        let stage = self.progress().stage(label, total);
        let share_of_time = |index: usize| times.as_ref().map_or(1, |times| times[index].max(1));
        if total > 0 {
            stage.expect_work((0..misses.len()).map(share_of_time).sum());
        }

        let mut queue = Vec::new();
        for (index, miss) in misses.iter().enumerate() {
            let cost = times.as_ref().map_or(miss.action.cost, |times| times[index]);
            queue.push(QueuedAction {
                action: miss.action,
                key: miss.key,
                previous: previous_runs[index].as_ref(),
                stage_label: label,
                stage: &stage,
                priority: Priority { chain, cost },
                share_of_time: share_of_time(index),
                first_failure: &first_failure,
            });
        }
        parallel::map(
            &queue,
            self.config.jobs.get(),
            |queued| queued.priority.cost,
            |queued| {
                if queued.action.label != label {
                    stage.note(&queued.action.label);
                }
                let outcome = self.execute_or_fall_back(queued)?;
                stage.tick(1);
                stage.finish_work(queued.share_of_time);
                Ok(outcome)
            },
        )
    }

    fn execute_or_fall_back(&self, queued: &QueuedAction<'_>) -> Result<Outcome> {
        self.execute_once(queued).or_else(|error| match queued.action.fallback() {
            Some(action) => {
                self.execute_once(&QueuedAction { action: &action, key: action.key(), ..*queued })
            }
            None => Err(error),
        })
    }

    /// Builds that share a cache wait for each other's result, rather than all compute it.
    fn execute_once(&self, queued: &QueuedAction<'_>) -> Result<Outcome> {
        let QueuedAction { action, key, .. } = queued;
        if !action.cached {
            return self.attempt(queued);
        }
        let _claim = self.store.claim(key);
        if let Some(Ok(outcome)) = self.look_up(slice::from_ref(action)).pop() {
            self.lock_journal().cached += 1;
            return Ok(outcome);
        }
        let outcome = self.attempt(queued)?;
        self.remember(key, &outcome)?;
        if outcome.isolation != Isolation::Remote {
            self.with_farm(action, |farm, task| farm.share(self, task, &outcome))?;
        }
        Ok(outcome)
    }
}
