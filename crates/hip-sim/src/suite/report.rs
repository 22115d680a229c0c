//! What became of the cases.

use std::collections::BTreeMap;

use serde::Serialize;

/// What became of a suite's cases. Each is in exactly one of the three counts.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// How many cases passed, by function.
    pub passed: BTreeMap<String, u64>,
    /// The cases that failed, each with what it printed.
    pub failed: Vec<Finding>,
    /// The cases that were not run, each with its reason.
    pub skipped: Vec<Finding>,
    /// How often each kernel ran. This shows whether the cases reached the GEMM library.
    pub launches: BTreeMap<String, u64>,
}

/// A case that did not pass.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// The name that `rocblas-test` gives it, or its function and sizes if it never started.
    pub case: String,
    /// Why it failed or was skipped.
    pub reason: String,
}

impl Report {
    /// How many cases passed.
    pub fn passed_count(&self) -> u64 {
        self.passed.values().sum()
    }

    /// Whether nothing failed and something passed.
    pub fn is_success(&self) -> bool {
        self.failed.is_empty() && !self.passed.is_empty()
    }
}
