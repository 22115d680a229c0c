//! What came of each cell, as text, JSON, Markdown and JUnit.

use std::fmt;
use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rocsmith_catalog::MatrixCell;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_pipeline::replace_file;
use serde::Serialize;

use crate::Shard;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    Passed,
    Failed,
    ExpectedFailure,
    /// The resolver rules it out.
    Dropped,
}

impl Status {
    const ALL: [Self; 4] = [Self::Passed, Self::Failed, Self::ExpectedFailure, Self::Dropped];

    fn words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::ExpectedFailure => "failed as expected",
            Self::Dropped => "dropped",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct CellResult {
    #[serde(flatten)]
    cell: MatrixCell,
    status: Status,
    /// `compiled`, `simulated` or `hardware`, if it passed.
    evidence: Option<&'static str>,
    /// The error's headline and reasons, if it did not.
    reasons: Vec<String>,
    hints: Vec<String>,
}

impl CellResult {
    pub(crate) fn passed(cell: &MatrixCell, evidence: &'static str) -> Self {
        let (cell, status) = (cell.clone(), Status::Passed);
        Self { cell, status, evidence: Some(evidence), reasons: Vec::new(), hints: Vec::new() }
    }

    pub(crate) fn unbuilt(cell: &MatrixCell, status: Status, error: &Error) -> Self {
        let reasons = [&[error.headline().to_owned()], error.reasons()].concat();
        Self { cell: cell.clone(), status, evidence: None, reasons, hints: error.hints().to_vec() }
    }

    /// One line.
    fn detail(&self) -> String {
        let text = match (self.status, &self.cell.expected_failure) {
            (Status::Passed, _) => self.evidence.unwrap_or_default().to_owned(),
            (Status::ExpectedFailure, Some(expected)) => expected.reason.clone(),
            _ => self.reasons[..self.reasons.len().min(3)].join("; "),
        };
        Vec::from_iter(text.split_whitespace()).join(" ")
    }

    fn junit(&self) -> TestCase {
        let mut status = match self.status {
            Status::Passed => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Status::ExpectedFailure | Status::Dropped => TestCaseStatus::skipped(),
        };
        status.set_message(format!("{}: {}", self.status.words(), self.detail()));
        status.set_description([&self.reasons[..], &self.hints].concat().join("\n"));
        let mut case = TestCase::new(self.cell.to_string(), status);
        case.set_classname(&self.cell.stack);
        case
    }
}

/// The results of one shard.
#[derive(Debug, Clone, Serialize)]
pub struct Results {
    schema: u32,
    shard: Shard,
    pub(crate) cells: Vec<CellResult>,
}

impl Results {
    pub(crate) fn new(shard: Shard) -> Self {
        Self { schema: 1, shard, cells: Vec::new() }
    }

    fn count(&self, status: Status) -> usize {
        self.cells.iter().filter(|it| it.status == status).count()
    }

    /// Set unless each cell that was built did as the matrix expects.
    pub fn failure(&self) -> Option<Error> {
        let failed = self.cells.iter().filter(|it| it.status == Status::Failed);
        let error =
            Error::failed(format!("{} of the matrix's cells failed", failed.clone().count()));
        failed.clone().next().map(|_| failed.fold(error, |error, it| error.reason(&it.cell)))
    }

    /// Writes `matrix.json`, `.md` and `.xml` in `folder`. A shard's are named `matrix-I-of-N`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let Shard { index, count } = self.shard;
        let stem =
            if count == 1 { "matrix".to_owned() } else { format!("matrix-{index}-of-{count}") };
        let json = serde_json::to_string_pretty(self).expect("every key is a string") + "\n";
        let files = [("json", json), ("md", self.markdown()), ("xml", self.junit()?)];
        files.iter().try_for_each(|(end, text)| {
            replace_file(&folder.join(format!("{stem}.{end}")), text.as_bytes())
        })
    }

    fn summary(&self) -> String {
        Status::ALL.map(|status| format!("{} {}", self.count(status), status.words())).join(", ")
    }

    fn markdown(&self) -> String {
        // A compiler's message, or a user's, must not become markup.
        let plain = |text: &str| {
            let escape =
                |it: char| r"\`*_[]<>|&~!".contains(it).then_some('\\').into_iter().chain([it]);
            String::from_iter(text.chars().flat_map(escape))
        };
        let mut text = format!(
            "{}.\n\n| Cell | Result | Evidence or reason |\n|---|---|---|\n",
            self.summary()
        );
        for it in &self.cells {
            let (cell, detail) = (plain(&it.cell.to_string()), plain(&it.detail()));
            text += &format!("| {cell} | {} | {detail} |\n", it.status.words());
        }
        text
    }

    fn junit(&self) -> Result<String> {
        let (mut report, mut suite) = (Report::new("rocsmith matrix"), TestSuite::new("matrix"));
        suite.add_test_cases(self.cells.iter().map(CellResult::junit));
        report.add_test_suite(suite);
        report.to_string().map_err(|error| Error::failed("cannot write JUnit's XML").reason(error))
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for it in &self.cells {
            writeln!(f, "{}: {}: {}", it.status.words(), it.cell, it.detail())?;
            let mut hints = it.hints.iter().filter(|_| it.status == Status::Failed);
            hints.try_for_each(|hint| writeln!(f, "  hint: {hint}"))?;
        }
        writeln!(f, "{}", self.summary())
    }
}
