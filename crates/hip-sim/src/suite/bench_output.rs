//! What `rocblas-bench` prints, as a verdict for each case.
//!
//! It prints a line of column names and a row for each case in turn, and exits with 0 however
//! large the errors in them are.

use super::case::Case;
use super::layout::Layout;
use super::verdict::{Log, Verdict, excerpt};

/// The values of `rocblas_datatype`.
const F16: i64 = 150;
const BF16: i64 = 168;
/// The stand-in starts each fault and refusal with this.
const COMPLAINT: &str = "rocsmith: ";
/// But this is neither. rocBLAS 7's bench times with events.
const NOTICE: &str = "rocsmith: event times";

/// `cases` are those of the data file, in its order.
pub(super) fn parse(output: &str, cases: &[&Case], layout: &Layout) -> Log {
    let mut log = Log::default();
    let mut lines = output.lines();
    for case in cases {
        let mut said = Vec::new();
        let names = lines.by_ref().find(|line| {
            let is_header = line.starts_with("transA,");
            if !is_header {
                said.push(*line);
            }
            is_header
        });
        let name = format!("{} {}", case.function(layout), layout.text(&case.record, "name"));
        let reason = match (trouble(&said), names.zip(lines.next())) {
            (None, Some((names, values))) => {
                log.cases.insert(case.index, (name, judge(names, values, tolerance(case, layout))));
                continue;
            }
            (Some(report), _) => excerpt(report),
            (None, None) => {
                said.retain(|line| !line.is_empty());
                let last = excerpt(&said[said.len().saturating_sub(4)..]);
                format!("rocblas-bench gave no result\n{last}")
            }
        };
        // A fault is sticky, and a case that failed may have no row, so what follows is no evidence.
        log.cases.insert(case.index, (name, Verdict::Failed(reason)));
        return log;
    }
    Log { complete: true, ..log }
}

/// The first report of the stand-in's, or of a failed assertion. Debian builds `rocblas-bench`
/// with GoogleTest, so it goes on after one.
fn trouble<'a>(said: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let is_ours = |line: &str| line.starts_with(COMPLAINT) && !line.starts_with(NOTICE);
    let start = said.iter().position(|line| is_ours(line) || line.ends_with(": Failure"))?;
    // The stand-in indents the rest of its report, and GoogleTest ends its own with an empty line.
    let ours = is_ours(said[start]);
    let belongs = |line: &str| if ours { line.starts_with(' ') } else { !line.is_empty() };
    let more = said[start + 1..].iter().take_while(|line| belongs(line)).count();
    Some(&said[start..=start + more])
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
    use super::super::case::tests::record;
    use super::super::layout::tests::YAML;
    use super::*;

    fn passed(output: &str, count: usize) -> (Vec<bool>, bool) {
        let cases: Vec<_> =
            (0..count).map(|index| Case { index, record: record(&[], [1; 4]) }).collect();
        let log = parse(output, &Vec::from_iter(&cases), &Layout::parse(YAML).unwrap());
        (log.cases.values().map(|(_, verdict)| *verdict == Verdict::Passed).collect(), log.complete)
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
    fn a_crash_a_fault_or_an_assertion_fails_its_case_and_leaves_the_rest_open() {
        let good = row("0,0");
        for rest in
            ["Aborted\n".into(), format!("{COMPLAINT}x\n{good}"), format!("a:2: Failure\n{good}")]
        {
            assert_eq!(passed(&format!("{good}{rest}"), 3), (vec![true, false], false));
        }
    }
}
