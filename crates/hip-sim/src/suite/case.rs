//! One case of a suite, and what can become of it.

/// How much of what a failed case printed is kept.
const KEPT_LINES: usize = 20;
const KEPT_COLUMNS: usize = 400;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Case {
    /// Its place in the list or the file that it came from.
    pub(super) index: usize,
    pub(super) program: String,
    /// What reports, `--filter` and the suite's manifest call it.
    pub(super) name: String,
    /// The routine that it tests. A report counts by this.
    pub(super) group: String,
    /// What tells it from other kinds of case in the group, such as its types.
    pub(super) kind: Vec<u8>,
    /// Why it is not to be started, if there is a reason.
    pub(super) skip: Option<String>,
    /// Its record, if the program takes its cases from a data file.
    pub(super) record: Vec<u8>,
}

/// From the best to the worst.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Passed,
    Skipped(String),
    Failed(String),
}

pub(super) fn over_memory_limit(bytes: u64) -> String {
    format!("too large to simulate: over {} MiB of memory", bytes >> 20)
}

/// The start of what a case printed.
pub(super) fn excerpt<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let shortened = |line: &str| String::from_iter(line.chars().take(KEPT_COLUMNS));
    Vec::from_iter(lines.into_iter().take(KEPT_LINES).map(shortened)).join("\n")
}

/// The end of what a program printed.
pub(super) fn last_lines(output: &str) -> String {
    let lines = Vec::from_iter(output.lines().filter(|line| !line.is_empty()));
    excerpt(lines[lines.len().saturating_sub(KEPT_LINES)..].iter().copied())
}
