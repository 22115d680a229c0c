//! Runs `rocblas-bench`, and makes a verdict of what it prints.
//!
//! It prints a line of column names and a row for each case in turn, and exits with 0 however
//! large the errors in them are.

use std::fs;

use rocsmith_diagnostic::{IoContext, Result};

use super::record::type_name;
use crate::suite::case::{Case, Verdict, excerpt, last_lines};
use crate::suite::harness::{Harness, Process, Test, Workplace};
use crate::suite::records::DATA_FILE;
use crate::suite::records::layout::Layout;

/// The line of column names starts with this.
const HEADER: &str = "transA,";
/// The stand-in starts each fault and refusal with this.
const COMPLAINT: &str = "rocsmith: ";
/// But this is neither. rocBLAS 7's bench times with events.
const NOTICE: &str = "rocsmith: event times";

pub(super) struct Bench {
    pub(super) layout: Layout,
    pub(super) cases: Vec<Case>,
    /// A command line for each case, where the program cannot be given a data file.
    pub(super) lines: Option<Vec<String>>,
}

impl Harness for Bench {
    fn list(&self, _workplace: &Workplace<'_>, _program: &str) -> Result<Vec<Case>> {
        Ok(self.cases.clone())
    }

    fn process(&self, workplace: &Workplace<'_>, cases: &[&Case]) -> Result<Process> {
        let mut invocation = if let Some(lines) = &self.lines {
            let script = Vec::from_iter(cases.iter().map(|case| &*lines[case.index])).join("\n");
            workplace.invocation(&["sh", "-ec", &script])
        } else {
            let mut data = self.layout.signature.clone();
            data.extend(cases.iter().flat_map(|case| &case.record));
            let file = workplace.folder.join(DATA_FILE);
            fs::write(&file, data).at("write", &file)?;
            workplace.invocation(&["rocblas-bench", "--data", DATA_FILE])
        };
        // The `_ex` forms print an error of 0 for a NaN, so rocBLAS must fail the call itself.
        // The bits mean "fail" and "only for a NaN or an infinity".
        invocation.env.push(("ROCBLAS_CHECK_NUMERICS".into(), "12".into()));
        let test = |(place, case): (usize, &&Case)| Test { name: case.name.clone(), case: place };
        Ok(Process { invocation, tests: cases.iter().enumerate().map(test).collect() })
    }

    fn test_end(&self, output: &str) -> Option<usize> {
        let mut end = 0;
        let mut follows_header = false;
        for line in output.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            end += line.len();
            if follows_header {
                return Some(end);
            }
            follows_header = line.starts_with(HEADER);
        }
        None
    }

    fn judge(&self, output: &str, _test: &Test, case: &Case) -> Option<Verdict> {
        let lines = Vec::from_iter(output.lines());
        Some(match (trouble(&lines), &lines[..]) {
            (Some(report), _) => Verdict::Failed(excerpt(report.iter().copied())),
            (None, [.., names, values]) if names.starts_with(HEADER) => {
                judge(names, values, tolerance(case, &self.layout))
            }
            _ => Verdict::Failed(format!("rocblas-bench gave no result\n{}", last_lines(output))),
        })
    }

    /// A case that is in trouble may have no row, and the one that follows is then another's.
    fn is_out_of_step(&self, output: &str) -> bool {
        trouble(&Vec::from_iter(output.lines())).is_some()
    }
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
    match type_name(layout.number(&case.record, "d_type")) {
        "f16_r" => 1.0 / 1024.0,
        "bf16_r" => 1.0 / 256.0,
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
    use super::*;
    use crate::suite::records::layout::tests::YAML;
    use crate::suite::rocblas::record::tests::record;

    /// Whether the first case in `output` passed, and whether those after it can be trusted.
    fn first_case(output: &str) -> (bool, bool) {
        let bench = Bench { layout: Layout::parse(YAML).unwrap(), cases: Vec::new(), lines: None };
        let case = Case { record: record(&[], [1; 4]), ..Case::default() };
        let own = &output[..bench.test_end(output).unwrap_or(output.len())];
        let verdict = bench.judge(own, &Test { name: String::new(), case: 0 }, &case);
        (verdict == Some(Verdict::Passed), !bench.is_out_of_step(own))
    }

    fn row(errors: &str) -> String {
        format!("transA,alpha,us,norm_error_1,norm_error_2\nN,(2,1), 88,{errors}\n")
    }

    #[test]
    fn every_error_column_must_be_there_and_small() {
        assert_eq!(first_case(&format!("banner\n{}{}", row("0,0"), row("1,1"))), (true, true));
        for errors in ["0,1e-9", "0.5,0", "-nan,0", "0,"] {
            assert_eq!(first_case(&row(errors)), (false, true), "{errors}");
        }
        assert_eq!(first_case("transA,us\nN, 88\n"), (false, true));
    }

    #[test]
    fn a_crash_a_refusal_or_an_assertion_fails_its_case() {
        assert!(!first_case("Aborted\n").0);
        for said in [format!("{COMPLAINT}x"), "a:2: Failure".to_owned()] {
            assert_eq!(first_case(&format!("{said}\n{}", row("0,0"))), (false, false));
        }
    }
}
