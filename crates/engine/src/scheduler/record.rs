//! An outcome as it is cached.

use std::time::Duration;

use rocsmith_diagnostic::Result;
use serde::{Deserialize, Serialize};

use crate::action::{Action, Outcome, Receipt};
use crate::engine::Engine;
use crate::sandbox::Isolation;
use crate::store::{Digest, Entries, Tree};

/// Up to this many outputs are listed in the record too, which saves a hit one file.
const MAX_INLINE_OUTPUTS: usize = 8;

#[derive(Serialize, Deserialize)]
struct OutcomeRecord {
    outputs: Digest,
    /// The outputs themselves, if there are few.
    few: Option<Entries>,
    /// Most tools print nothing, and these would be two fifths of the record.
    #[serde(default = "Digest::empty", skip_serializing_if = "Digest::is_empty")]
    stdout: Digest,
    #[serde(default = "Digest::empty", skip_serializing_if = "Digest::is_empty")]
    stderr: Digest,
    wall_time: Duration,
    peak_memory: Option<u64>,
    isolation: Isolation,
}

impl Outcome {
    fn blobs(&self) -> impl Iterator<Item = &Digest> {
        let logs = [&self.stdout, &self.stderr].into_iter().filter(|log| !log.is_empty());
        self.outputs.blobs().chain(logs)
    }
}

impl Engine {
    /// For each action its cached outcome, or else its key.
    pub(super) fn look_up(&self, actions: &[Action]) -> Vec<Result<Outcome, Digest>> {
        let recorded = actions.iter().map(|action| {
            let key = action.key();
            self.recorded(action, &key).ok_or(key)
        });
        let mut found = Vec::from_iter(recorded);
        self.store.pin_all(found.iter().flatten().flat_map(Outcome::blobs));
        for (action, result) in actions.iter().zip(&mut found) {
            if let Ok(outcome) = result
                && !outcome.blobs().all(|blob| self.store.has_pinned(blob))
            {
                *result = Err(action.key());
            }
        }
        found
    }

    /// What the record says, whether or not the store has the blobs that it names.
    fn recorded(&self, action: &Action, key: &Digest) -> Option<Outcome> {
        if !action.cached {
            return None;
        }
        let record: OutcomeRecord = self.store.record(key)?;
        // Whoever insists on a kind of sandbox does not want the results of a weaker one.
        if self.config.isolation.is_some_and(|forced| record.isolation < forced) {
            return None;
        }
        // With no sandbox a tool sees its real folder and user, and may write them into its output.
        if record.isolation == Isolation::None
            && self.isolation(&action.sysroot).ok() != Some(Isolation::None)
        {
            return None;
        }
        let outputs = match record.few {
            Some(entries) => Tree::of_entries(entries)?,
            None => Tree::listing(&self.store, &record.outputs)?,
        };
        Some(Outcome {
            outputs,
            stdout: record.stdout,
            stderr: record.stderr,
            wall_time: record.wall_time,
            peak_memory: record.peak_memory,
            isolation: record.isolation,
            cached: true,
            receipt: Receipt::new(action, key, &record.outputs),
        })
    }

    pub(super) fn remember(&self, key: &Digest, outcome: &Outcome) -> Result<()> {
        let &Outcome { stdout, stderr, wall_time, peak_memory, isolation, .. } = outcome;
        let few = (outcome.outputs.len() <= MAX_INLINE_OUTPUTS)
            .then(|| outcome.outputs.entries().clone());
        let outputs = outcome.outputs.save(&self.store)?;
        self.store.put_record(
            key,
            &OutcomeRecord { outputs, few, stdout, stderr, wall_time, peak_memory, isolation },
        )
    }
}
