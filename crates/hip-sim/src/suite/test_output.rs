//! What `rocblas-test` prints, as a verdict for each case.

use rocsmith_diagnostic::Error;

use super::verdict::{Log, Verdict, excerpt};
use crate::server::Activity;

/// Each record's category is set to this and its index, and comes back in its test's name.
pub(super) const TAG: &str = "case";
const NO_MEMORY: &str = "it needs more memory than the simulated GPU has";

pub(super) fn parse(output: &str, activity: &Activity) -> Log {
    let faults: Vec<Error> = activity.faults.iter().cloned().map(Error::from).collect();
    let mut log = Log::default();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        log.complete |= line.starts_with("[==========]") && line.contains(" ran.");
        let Some((index, name)) = started(line) else { continue };
        let mut said = Vec::new();
        let ending = lines.by_ref().find_map(|line| {
            let ending =
                ["[       OK ] ", "[  SKIPPED ] ", "[  FAILED  ] "].into_iter().find(|ending| {
                    line.split_once(ending).is_some_and(|(_, rest)| rest.starts_with(name))
                });
            if ending.is_none() {
                said.push(line);
            }
            ending
        });
        let mentions = |text: &str| said.iter().any(|line| line.contains(text));
        let fault = faults.iter().find(|fault| mentions(fault.headline()));
        let unsound = activity.unmodelled.keys().any(|call| mentions(call));
        let text = excerpt(&said);
        let verdict = match ending {
            // All else that it printed follows from the fault.
            _ if let Some(fault) = fault => Verdict::Failed(fault.to_string()),
            Some("[       OK ] ") if !unsound => Verdict::Passed,
            Some("[  SKIPPED ] ") if !unsound => {
                let reason = match said.iter().rfind(|line| !line.is_empty()) {
                    _ if mentions("skip: VRAM") => NO_MEMORY,
                    other => other.unwrap_or(&"no reason given"),
                };
                Verdict::Skipped(format!("rocblas-test skips it: {reason}"))
            }
            None => Verdict::Failed(format!("rocblas-test crashed\n{text}")),
            _ => Verdict::Failed(text),
        };
        if !matches!(log.cases.get(&index), Some((_, Verdict::Failed(_) | Verdict::Skipped(_)))) {
            log.cases.insert(index, (name.to_owned(), verdict));
        }
        // A fault is sticky, so what follows it says nothing about its own case.
        if fault.is_some() {
            break;
        }
    }
    log
}

/// As in `[ RUN      ] _/gemm.blas3/case12_f32_r_NN`.
fn started(line: &str) -> Option<(usize, &str)> {
    let (_, name) = line.split_once("[ RUN      ] ")?;
    let (index, _) = name.rsplit_once('/')?.1.strip_prefix(TAG)?.split_once('_')?;
    Some((index.parse().ok()?, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(index: usize, said: &str, ending: &str) -> String {
        format!("[ RUN      ] _/t.u/case{index}_x\n{said}[{ending}] _/t.u/case{index}_x (1 ms)\n")
    }

    fn verdicts(log: Log) -> Vec<Verdict> {
        log.cases.into_values().map(|(_, verdict)| verdict).collect()
    }

    #[test]
    fn each_ending_has_its_verdict_and_an_unmodelled_call_is_no_pass() {
        let mut activity = Activity::default();
        activity.unmodelled.insert("hipOdd".into(), 1);
        let output = [
            case(1, "", "       OK "),
            case(2, "too few GPUs\n", "  SKIPPED "),
            case(3, "1 is not 2\n", "  FAILED  "),
            case(3, "", "       OK "),
            case(4, "hipOdd is not modelled\n", "       OK "),
            case(5, "skip: VRAM\n\nlast error\n", "  SKIPPED "),
            "[==========] 5 tests from 1 test suite ran. (9 ms total)\n".into(),
        ];
        let log = parse(&output.concat(), &activity);
        assert!(log.complete);
        let expected = [
            Verdict::Passed,
            Verdict::Skipped("rocblas-test skips it: too few GPUs".into()),
            Verdict::Failed("1 is not 2".into()),
            Verdict::Failed("hipOdd is not modelled".into()),
            Verdict::Skipped(format!("rocblas-test skips it: {NO_MEMORY}")),
        ];
        assert_eq!(verdicts(log), expected);
    }

    #[test]
    fn a_crash_fails_the_case_that_was_running() {
        let output = case(1, "", "       OK ") + "[ RUN      ] _/t.u/case2_x\nAborted\n";
        let log = parse(&output, &Activity::default());
        assert!(!log.complete);
        let crash = Verdict::Failed("rocblas-test crashed\nAborted".into());
        assert_eq!(verdicts(log), [Verdict::Passed, crash]);
    }
}
