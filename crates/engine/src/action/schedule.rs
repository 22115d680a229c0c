//! Serves actions from the cache, and runs the rest.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::slice;
use std::sync::OnceLock;

use rocsmith_diagnostic::{Error, Result};

use super::attempt::Turn;
use super::history::{self, Past};
use super::{Action, Outcome};
use crate::{Digest, Engine, parallel};

/// How many actions one thread looks up at a time: enough to share a system call for their pins,
/// and few enough that a small stage is spread over the threads.
const BATCH: usize = 32;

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
        let (batches, threads) = (Vec::from_iter(actions.chunks(BATCH)), self.config.jobs.get());
        let mut found = Vec::with_capacity(actions.len());
        for batch in parallel::map(&batches, threads, |_| 0, |batch| Ok(self.look_up(batch)))? {
            found.extend(batch);
        }
        self.notes().cached += found.iter().flatten().count();

        // Equal actions run once: each waits for the first with its key.
        let (mut first, mut pending, mut twins) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (i, (action, each)) in actions.iter().zip(&found).enumerate() {
            let Err(key) = *each else { continue };
            match if action.cached { *first.entry(key).or_insert(i) } else { i } {
                runner if runner == i => pending.push((action, key, i)),
                runner => twins.push((i, runner)),
            }
        }
        if !pending.is_empty() {
            pending.sort_by_key(|(action, ..)| Reverse(action.cost));
            let total = if actions.len() == 1 { 0 } else { pending.len() as u64 };
            let outcomes = self.run_pending(label, total, &pending)?;
            pending.iter().zip(outcomes).for_each(|(&(.., i), outcome)| found[i] = Ok(outcome));
        }
        twins.into_iter().for_each(|(i, runner)| found[i] = found[runner].clone());
        Ok(found.into_iter().filter_map(Result::ok).collect())
    }

    fn run_pending(
        &self,
        label: &str,
        total: u64,
        pending: &[(&Action, Digest, usize)],
    ) -> Result<Vec<Outcome>> {
        // Downloading and unpacking are stages of their own, so they come before this one.
        pending.iter().try_for_each(|(action, ..)| self.sandbox(&action.sysroot).map(drop))?;
        let pasts: Vec<Option<Past>> =
            pending.iter().map(|(action, ..)| self.past(action)).collect();
        // A guess and a time have different units, so times count only if each action has one.
        let times = pasts.iter().map(|past| Some(past.as_ref()?.wall_time?.as_millis() as u64));
        let times: Option<Vec<u64>> = times.collect();
        let (chain, failure) = (history::chain().unwrap_or(0), OnceLock::<Error>::new());
        let stage = self.progress().stage(label, total);
        let turn = |index: usize| {
            let (action, key, _) = pending[index];
            let priority = (chain, times.as_ref().map_or(action.cost, |it| it[index]));
            Turn {
                action,
                key,
                past: pasts[index].as_ref(),
                kind: label,
                stage: &stage,
                priority,
                failure: &failure,
            }
        };
        let turns = Vec::from_iter((0..pending.len()).map(turn));
        let run = |turn: &Turn<'_>| {
            if turn.action.label != label {
                stage.note(&turn.action.label);
            }
            self.execute_once(turn).inspect(|_| stage.tick(1))
        };
        parallel::map(&turns, self.config.jobs.get(), |turn| turn.priority.1, run)
    }

    /// Builds that share a cache wait for each other's result, rather than all compute it.
    fn execute_once(&self, turn: &Turn<'_>) -> Result<Outcome> {
        let Turn { action, key, .. } = turn;
        if !action.cached {
            return self.attempt(turn);
        }
        let _claim = self.store.claim(key);
        if let Some(Ok(outcome)) = self.look_up(slice::from_ref(action)).pop() {
            self.notes().cached += 1;
            return Ok(outcome);
        }
        let outcome = self.attempt(turn)?;
        self.remember(key, &outcome)?;
        if outcome.isolation != crate::Isolation::Remote {
            self.with_farm(action, |farm, task| farm.share(self, task, &outcome))?;
        }
        Ok(outcome)
    }
}
