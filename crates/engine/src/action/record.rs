//! An outcome as it is cached.

use std::collections::BTreeMap;
use std::time::Duration;

use rocsmith_diagnostic::Result;
use serde::{Deserialize, Serialize};

use super::{Action, Outcome, Receipt};
use crate::{Digest, Engine, Entry, Isolation, Tree};

/// Up to this many outputs are listed in the record too, which saves a hit one file.
const FEW: usize = 8;

#[derive(Serialize, Deserialize)]
struct Record {
    outputs: Digest,
    few: Option<BTreeMap<String, Entry>>,
    stdout: Digest,
    stderr: Digest,
    wall_time: Duration,
    peak_memory: Option<u64>,
    isolation: Isolation,
}

impl Engine {
    pub(super) fn cached(&self, action: &Action, key: &Digest) -> Option<Outcome> {
        let record: Record = action.cached.then(|| self.store.record(key))??;
        // Whoever insists on a kind of sandbox does not want the results of a weaker one.
        let usable = self.config.isolation.is_none_or(|forced| record.isolation >= forced)
            && [record.stdout, record.stderr]
                .iter()
                .all(|it| it.is_empty() || self.store.contains(it));
        let outputs = usable.then(|| match record.few {
            Some(entries) => Tree::of_entries(entries).filter(|tree| tree.is_in(&self.store)),
            None => Tree::load(&self.store, &record.outputs),
        });
        Some(Outcome {
            outputs: outputs??,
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
        let entries = outcome.outputs.iter().map(|(path, entry)| (path.to_owned(), entry.clone()));
        let few = (outcome.outputs.len() <= FEW).then(|| entries.collect());
        let outputs = outcome.outputs.save(&self.store)?;
        self.store.put_record(
            key,
            &Record { outputs, few, stdout, stderr, wall_time, peak_memory, isolation },
        )
    }
}
