//! What one run of the program did, for `why` and for its timeline.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{MutexGuard, PoisonError};

use rocsmith_diagnostic::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{Digest, Engine};

/// The actions and the stages of a run, each in the order in which they ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Journal {
    /// Those that were not in this machine's cache.
    pub actions: Vec<ActionRun>,
    /// How many were.
    pub cached: usize,
    /// What progress was shown for, work in this process too.
    pub stages: Vec<Span>,
}

/// A stretch of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Span {
    /// What was done.
    pub label: String,
    /// When it began, in seconds since the run did.
    pub start: f64,
    /// How long it took.
    pub seconds: f64,
}

/// One attempt at an action.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ActionRun {
    /// The action, and when.
    #[serde(flatten)]
    pub span: Span,
    /// What follows "it ran because".
    pub reason: String,
    /// Where its result is from.
    pub place: ResultSource,
    /// As for an [`Outcome`](crate::Outcome).
    pub peak_memory: Option<u64>,
    /// Whether it gave no result.
    pub failed: bool,
}

/// Where a result is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultSource {
    /// It ran on this machine.
    Local,
    /// It ran on a farm.
    Remote,
    /// A farm had it already.
    RemoteCache,
}

impl Engine {
    pub(crate) fn notes(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What this engine has done so far.
    pub fn journal(&self) -> Journal {
        Journal { stages: self.progress().spans(), ..self.notes().clone() }
    }

    /// Keeps that as the last run in `folder`.
    pub fn keep_journal(&self, folder: &Path) -> Result<()> {
        let json =
            serde_json::to_vec(&self.journal()).map_err(|it| Error::failed(it.to_string()))?;
        self.store.write_file(&self.journal_path(folder), &json)
    }

    /// The one that was last kept for `folder`.
    pub fn last_journal(&self, folder: &Path) -> Option<Journal> {
        serde_json::from_slice(&fs::read(self.journal_path(folder)).ok()?).ok()
    }

    fn journal_path(&self, folder: &Path) -> PathBuf {
        let name = Digest::of(folder.as_os_str().as_encoded_bytes()).hex();
        self.store.area("logs").join(format!("run-{name}.json"))
    }
}
