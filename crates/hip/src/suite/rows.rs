//! What `rocblas-bench` prints, as a verdict for each case.
//!
//! It prints a line of column names and a row for each case in turn, and exits with 0 however
//! large the errors in them are.

use super::cases::Case;
use super::layout::Layout;
use super::log::{Log, Verdict, excerpt};

/// The values of `rocblas_datatype`.
const F16: i64 = 150;
const BF16: i64 = 168;
/// The stand-in starts each fault and refusal with this.
const COMPLAINT: &str = "rocsmith: ";

/// `cases` are those of the data file, in its order.
pub(super) fn parse(output: &str, cases: &[&Case], layout: &Layout) -> Log {
    let mut log = Log::default();
    let mut lines = output.lines();
    for case in cases {
        let mut said = Vec::new();
        let names = lines.by_ref().find(|line| {
            let is_header = line.starts_with("transA,");
            said.extend((!is_header).then_some(*line));
            is_header
        });
        let complaint = said.iter().position(|line| line.starts_with(COMPLAINT));
        let row = names.zip(lines.next());
        let verdict = match (complaint, row) {
            (Some(start), _) => {
                let reasons = said[start + 1..].iter().take_while(|line| line.starts_with(' '));
                Verdict::Failed(excerpt(&said[start..=start + reasons.count()]))
            }
            // Debian builds it with GoogleTest, so it goes on after a call that fails.
            _ if let Some(start) = said.iter().position(|line| line.ends_with(": Failure")) => {
                Verdict::Failed(excerpt(&said[start..]))
            }
            (None, Some((names, values))) => judge(names, values, tolerance(case, layout)),
            (None, None) => {
                said.retain(|line| !line.is_empty());
                let last = excerpt(&said[said.len().saturating_sub(4)..]);
                Verdict::Failed(format!("rocblas-bench gave no result\n{last}"))
            }
        };
        let name = format!("{} {}", case.function(layout), layout.text(&case.record, "name"));
        log.cases.insert(case.index, (name, verdict));
        // A fault is sticky, so what follows it says nothing about its own case.
        if complaint.is_some() || row.is_none() {
            return log;
        }
    }
    Log { complete: true, ..log }
}

/// The inputs are small whole numbers, so only a 16-bit result is ever rounded.
fn tolerance(case: &Case, layout: &Layout) -> f64 {
    match layout.number(&case.record, "d_type") {
        F16 => 1.0 / 1024.0,
        BF16 => 1.0 / 256.0,
        _ => 0.0,
    }
}

fn judge(names: &str, values: &str, tolerance: f64) -> Verdict {
    // A complex alpha holds a comma, so columns are counted from the right.
    let columns = names.rsplit(',').zip(values.rsplit(',').map(str::trim));
    let errors: Vec<_> = columns.filter(|(name, _)| name.starts_with("norm_error")).collect();
    let within = |value: &str| value.parse::<f64>().is_ok_and(|error| error.abs() <= tolerance);
    match errors.iter().find(|(_, value)| !within(value)) {
        Some((name, value)) => Verdict::Failed(format!(
            "it differs from the CPU's result: {name} is {value}, and may be {tolerance}"
        )),
        None if errors.is_empty() => Verdict::Failed(format!("its row has no error: {values}")),
        None => Verdict::Passed,
    }
}

#[cfg(test)]
mod tests {
    use super::super::cases::tests::record;
    use super::super::layout::tests::YAML;
    use super::*;

    fn passed(output: &str, count: usize) -> (Vec<bool>, bool) {
        let cases: Vec<_> =
            (0..count).map(|index| Case { index, record: record(&[], [1; 4]) }).collect();
        let log = parse(output, &Vec::from_iter(&cases), &Layout::parse(YAML).unwrap());
        (log.cases.values().map(|(_, it)| *it == Verdict::Passed).collect(), log.complete)
    }

    fn row(errors: &str) -> String {
        format!("transA,alpha,us,norm_error_1,norm_error_2\nN,(2,1), 88,{errors}\n")
    }

    #[test]
    fn every_error_column_must_be_there_and_small() {
        let rows = ["0,0", "0,1e-9", "0.5,0", "-nan,0", "0,"].map(row).concat();
        let output = format!("banner\n{rows}transA,us\nN, 88\n");
        assert_eq!(passed(&output, 6), (vec![true, false, false, false, false, false], true));
    }

    #[test]
    fn a_call_that_failed_fails_its_case_whatever_its_row_says() {
        let output = format!("a.hpp:2: Failure\n{}", row("0,0").repeat(2));
        assert_eq!(passed(&output, 2), (vec![false, true], true));
    }

    #[test]
    fn a_crash_or_a_fault_fails_its_case_and_leaves_the_rest_open() {
        let good = row("0,0");
        for output in [format!("{good}Aborted\n"), format!("{good}{COMPLAINT}x\n{good}{good}")] {
            assert_eq!(passed(&output, 3), (vec![true, false], false));
        }
    }
}
