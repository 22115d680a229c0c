//! An audit, for a CI system: a suite for each library folder, and a class for each GPU.

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rocsmith_build::Step;
use rocsmith_diagnostic::Result;
use rocsmith_engine::junit_xml;

use super::audit::Audit;
use super::finding::{Finding, by_kind};
use super::gpu::Gpu;

impl Audit {
    /// As JUnit's XML. A waived finding, a harmless defect and a check that was not made are skipped.
    pub fn to_junit(&self) -> Result<String> {
        let mut report = Report::new("rocsmith verify");
        let rocblas = self.libraries.iter().map(|it| (&it.path, &it.skipped, &it.gpus));
        let hipblaslt = self.hipblaslt.iter().map(|it| (&it.path, &it.skipped, &it.gpus));
        for (path, left_out, gpus) in rocblas.chain(hipblaslt) {
            let mut suite = TestSuite::new(path);
            for what in left_out {
                let (name, why) = what.split_once(": ").unwrap_or((what, ""));
                suite.add_test_case(case("install", name, skipped(why)));
            }
            for gpu in gpus {
                let class = gpu.target.to_string();
                suite.add_test_cases(
                    gpu.statuses().into_iter().map(|(name, status)| case(&class, name, status)),
                );
            }
            report.add_test_suite(suite);
        }
        for library in &self.other_libraries {
            let mut findings = self.other_findings.clone();
            findings.retain(|finding| finding.library == library.path);
            let mut suite = TestSuite::new(&library.path);
            for (name, status) in statuses_of(&findings) {
                suite.add_test_case(case("install", name, status));
            }
            if findings.is_empty() {
                suite.add_test_case(case("install", "device-code", TestCaseStatus::success()));
            }
            report.add_test_suite(suite);
        }
        if !self.unchecked.is_empty() {
            let mut suite = TestSuite::new("not checked");
            for (name, status) in statuses_of(&self.unchecked) {
                suite.add_test_case(case("install", name, status));
            }
            report.add_test_suite(suite);
        }
        junit_xml(&report)
    }
}

/// A case for each kind of finding.
fn statuses_of(findings: &[Finding]) -> Vec<(&str, TestCaseStatus)> {
    let mut all = Vec::new();
    for ((waived, id), findings) in by_kind(findings) {
        let first = findings[0];
        let mut status = match waived {
            Some(reason) => skipped(&format!("waived: {reason}")),
            None => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        if waived.is_none() {
            status.set_message(first.found.to_string()).set_type(id);
        }
        let lines = findings
            .iter()
            .map(|finding| format!("{}: {}\n", finding.found.file, finding.found.message));
        let Finding { consequence, remedy, .. } = first;
        status.set_description(format!(
            "{}so: {consequence}\nremedy: {remedy}",
            String::from_iter(lines)
        ));
        all.push((id, status));
    }
    all
}

impl Gpu {
    fn statuses(&self) -> Vec<(&str, TestCaseStatus)> {
        let mut all = statuses_of(&self.findings);
        if let Some(verification) = &self.verification {
            all.extend([
                ("static", of(&verification.checks)),
                ("simulated", of(&verification.simulated)),
                ("hardware", of(&verification.hardware)),
            ]);
            if let Step::Passed(inventory) = &verification.checks {
                // Any other defect is a finding.
                for defect in inventory.known_defects.iter().filter(|defect| defect.harmless) {
                    all.push(("harmless-defect", skipped(&defect.reason)));
                }
            }
        }
        all
    }
}

fn of<T>(step: &Step<T>) -> TestCaseStatus {
    match step {
        Step::Passed(_) => TestCaseStatus::success(),
        // The findings of a failed run are test cases of their own.
        Step::Skipped { reason } | Step::Failed { reason } => skipped(reason),
    }
}

fn skipped(why: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_message(why);
    status
}

fn case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(name, status);
    case.set_classname(class);
    case
}
