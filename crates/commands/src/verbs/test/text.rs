//! A suite's report, for people.

use std::collections::BTreeMap;

use rocsmith_hip_sim::suite::Report;

const FAILURES_SHOWN: usize = 10;

pub(super) fn describe(report: &Report) -> String {
    let mut text = String::new();
    for (routine, count) in &report.passed {
        text += &format!("  passed  {count:>6}  {routine}\n");
    }
    for (reason, count) in counted(report.skipped.iter().map(|case| &case.reason)) {
        text += &format!("  skipped {count:>6}  {reason}\n");
    }
    let bugs = report.known_bugs.iter().map(|case| (&case.reason, &case.reproducer));
    for ((reason, reproducer), count) in counted(bugs) {
        text += &format!("  known bug {count:>4}  {reason}\n    to see it: {reproducer}\n");
    }
    for case in report.failed.iter().take(FAILURES_SHOWN) {
        text += &format!("  failed  {}\n    {}\n", case.case, case.reason.replace('\n', "\n    "));
    }
    if report.failed.len() > FAILURES_SHOWN {
        let more = report.failed.len() - FAILURES_SHOWN;
        text += &format!("  failed  {more} more, which `--json` lists\n");
    }

    let gemm = report.launches.iter().filter(|(kernel, _)| kernel.starts_with("Cijk_"));
    let (kernels, launches) = gemm.fold((0, 0), |(kernels, sum), (_, n)| (kernels + 1, sum + n));
    let all_launches: u64 = report.launches.values().sum();
    text += &format!("  {all_launches} launches of {} kernels\n", report.launches.len());
    if kernels > 0 {
        text += &format!("  {launches} launches of {kernels} kernels of the GEMM library\n");
    }
    let passed = report.passed_count();
    let failed = report.failed.len();
    let skipped = report.skipped.len();
    text += &format!("{passed} passed, {failed} failed, {skipped} skipped");
    if !report.known_bugs.is_empty() {
        text += &format!(", {} with a known bug", report.known_bugs.len());
    }
    text + "\n"
}

fn counted<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}
