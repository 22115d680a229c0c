//! What the output of one process says of each case.

use std::collections::BTreeMap;

/// How much of what a failed case printed is kept.
const KEPT_LINES: usize = 20;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Passed,
    Skipped(String),
    Failed(String),
}

#[derive(Debug, Default)]
pub(super) struct Log {
    /// The test's name and verdict, by the case's index.
    pub(super) cases: BTreeMap<usize, (String, Verdict)>,
    /// Whether every test in the data file was given a fair run.
    pub(super) complete: bool,
}

pub(super) fn excerpt(lines: &[&str]) -> String {
    lines[..lines.len().min(KEPT_LINES)].join("\n")
}
