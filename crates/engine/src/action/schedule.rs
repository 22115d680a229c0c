//! Serves actions from the cache, and runs the rest.

use std::collections::BTreeMap;
use std::time::Duration;

use rocsmith_diagnostic::Result;
use serde::{Deserialize, Serialize};

use super::{Action, Outcome, Receipt};
use crate::{Digest, Engine, Isolation, Tree, parallel};

/// An outcome as it is cached.
#[derive(Serialize, Deserialize)]
struct Record {
    outputs: Digest,
    stdout: Digest,
    stderr: Digest,
    wall_time: Duration,
    peak_memory: Option<u64>,
    isolation: Isolation,
}

impl Engine {
    /// Runs one action, unless its result is cached. Several threads may do so at once.
    pub fn run(&self, action: &Action) -> Result<Outcome> {
        Ok(self.run_all(&action.label, std::slice::from_ref(action))?.remove(0))
    }

    /// Runs the actions that are not cached, `jobs` at a time and costliest first, as a stage
    /// called `label`. Outcomes are in the order of `actions`.
    ///
    /// After a failure no more start. Those that are running finish, and are cached.
    pub fn run_all(&self, label: &str, actions: &[Action]) -> Result<Vec<Outcome>> {
        let keys: Vec<Digest> = actions.iter().map(Action::key).collect();
        let mut outcomes: Vec<Option<Outcome>> =
            actions.iter().zip(&keys).map(|(action, key)| self.cached(action, key)).collect();
        // Equal actions run once: each waits for the first with its key.
        let mut first = BTreeMap::new();
        let runner: Vec<usize> = (0..actions.len())
            .map(|i| if actions[i].cached { *first.entry(keys[i]).or_insert(i) } else { i })
            .collect();
        let pending: Vec<usize> =
            (0..actions.len()).filter(|&i| outcomes[i].is_none() && runner[i] == i).collect();
        if !pending.is_empty() {
            // Downloading and unpacking are stages of their own, so they come before this one.
            pending.iter().try_for_each(|&i| self.sandbox(&actions[i].sysroot).map(drop))?;
            let total = if actions.len() == 1 { 0 } else { pending.len() as u64 };
            let stage = self.progress().stage(label, total);
            let run = |&i: &usize| {
                if actions[i].label != label {
                    stage.note(&actions[i].label);
                }
                self.execute_once(&actions[i], &keys[i]).inspect(|_| stage.tick(1))
            };
            let done = parallel::map(&pending, self.config.jobs.get(), |&i| actions[i].cost, run)?;
            for (&i, outcome) in pending.iter().zip(done) {
                outcomes[i] = Some(outcome);
            }
        }
        Ok(runner.iter().filter_map(|&i| outcomes[i].clone()).collect())
    }

    /// Builds that share a cache wait for each other's result, rather than all compute it.
    fn execute_once(&self, action: &Action, key: &Digest) -> Result<Outcome> {
        if !action.cached {
            return self.execute(action, key);
        }
        let _claim = self.store.claim(key);
        if let Some(outcome) = self.cached(action, key) {
            return Ok(outcome);
        }
        let outcome = self.execute(action, key)?;
        self.remember(key, &outcome).map(|()| outcome)
    }

    fn cached(&self, action: &Action, key: &Digest) -> Option<Outcome> {
        let record: Record = action.cached.then(|| self.store.record(key))??;
        // Whoever insists on a kind of sandbox does not want the results of a weaker one.
        let usable = self.config.isolation.is_none_or(|forced| record.isolation >= forced)
            && self.store.contains(&record.stdout)
            && self.store.contains(&record.stderr);
        Some(Outcome {
            outputs: usable.then(|| Tree::load(&self.store, &record.outputs))??,
            stdout: record.stdout,
            stderr: record.stderr,
            wall_time: record.wall_time,
            peak_memory: record.peak_memory,
            isolation: record.isolation,
            cached: true,
            receipt: Receipt::new(action, key, &record.outputs),
        })
    }

    fn remember(&self, key: &Digest, outcome: &Outcome) -> Result<()> {
        let &Outcome { stdout, stderr, wall_time, peak_memory, isolation, .. } = outcome;
        let outputs = outcome.outputs.save(&self.store)?;
        let record = Record { outputs, stdout, stderr, wall_time, peak_memory, isolation };
        self.store.put_record(key, &record)
    }
}
