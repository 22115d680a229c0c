//! What became of the cases.

use std::collections::BTreeMap;
use std::time::Duration;

use rocsmith_catalog::UpstreamSuite;
use serde::Serialize;

use super::case::Verdict;

/// What became of a suite's cases. Each is in exactly one of the first four fields.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// How many cases passed, by routine.
    pub passed: BTreeMap<String, u64>,
    /// The cases that failed, each with what it printed.
    pub failed: Vec<Finding>,
    /// The cases that failed in the way that a known bug of upstream's explains.
    pub known_bugs: Vec<KnownFailure>,
    /// The cases that were not run to their end, each with its reason.
    pub skipped: Vec<Finding>,
    /// How often each kernel ran. This shows whether the cases reached the GEMM library.
    pub launches: BTreeMap<String, u64>,
    /// The wave instructions of those launches.
    pub instructions: u64,
    #[serde(skip)]
    pub(super) results: Vec<CaseResult>,
}

/// A case that did not pass.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// Its name.
    pub case: String,
    /// Why it failed or was skipped.
    pub reason: String,
}

/// A case that met a known bug.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct KnownFailure {
    /// Its name.
    pub case: String,
    /// How it failed.
    pub failure: String,
    /// The bug.
    pub reason: String,
    /// A command that shows the bug.
    pub reproducer: String,
}

#[derive(Debug, Clone)]
pub(super) struct CaseResult {
    pub(super) group: String,
    pub(super) name: String,
    pub(super) verdict: Verdict,
    pub(super) time: Duration,
}

impl Report {
    /// How many cases passed.
    pub fn passed_count(&self) -> u64 {
        self.passed.values().sum()
    }

    /// Whether nothing failed, and some case ran to a result.
    pub fn is_success(&self) -> bool {
        self.failed.is_empty() && !(self.passed.is_empty() && self.known_bugs.is_empty())
    }

    /// Sorts the results into the public fields.
    pub(super) fn summarize(&mut self, upstream: &UpstreamSuite) {
        self.results.sort_by(|a, b| a.name.cmp(&b.name));
        for result in &self.results {
            let case = result.name.clone();
            match result.verdict.clone() {
                Verdict::Passed => *self.passed.entry(result.group.clone()).or_default() += 1,
                Verdict::Skipped(reason) => self.skipped.push(Finding { case, reason }),
                Verdict::Failed(failure) => match upstream.known_bug(&case, &failure) {
                    Some(bug) => self.known_bugs.push(KnownFailure {
                        case,
                        failure,
                        reason: bug.reason.clone(),
                        reproducer: bug.reproducer.clone(),
                    }),
                    None => self.failed.push(Finding { case, reason: failure }),
                },
            }
        }
    }
}
