//! A report for a CI system, with a class for each routine.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{contains, junit_xml};

use super::case::Verdict;
use super::report::{CaseResult, Report};

const TITLE: &str = "rocsmith test";

/// Whether a file that begins with `start` is from [`Report::to_junit`].
pub fn is_junit(start: &[u8]) -> bool {
    start.starts_with(b"<?xml") && contains(start, &format!(r#"<testsuites name="{TITLE}""#))
}

impl Report {
    /// As JUnit's XML, with one suite called `name`. A case that met a known bug is skipped.
    pub fn to_junit(&self, name: &str) -> Result<String> {
        let mut suite = TestSuite::new(name);
        for result in &self.results {
            let mut case = TestCase::new(&result.name, self.status(result));
            case.set_classname(&result.group).set_time(result.time);
            suite.add_test_case(case);
        }
        let mut report = quick_junit::Report::new(TITLE);
        report.add_test_suite(suite);
        junit_xml(&report)
    }

    fn status(&self, result: &CaseResult) -> TestCaseStatus {
        let mut status = TestCaseStatus::skipped();
        match &result.verdict {
            Verdict::Passed => return TestCaseStatus::success(),
            Verdict::Skipped(reason) => status.set_message(reason),
            Verdict::Failed(failure) => {
                match self.known_bugs.iter().find(|known| known.case == result.name) {
                    Some(known) => status.set_message(format!("known bug: {}", known.reason)),
                    None => {
                        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                        status.set_message(failure.lines().next().unwrap_or_default())
                    }
                }
                .set_description(failure)
            }
        };
        status
    }
}
