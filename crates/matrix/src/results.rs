//! What came of each cell, as JSON and JUnit.

use std::fmt;
use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rocsmith_build::Evidence;
use rocsmith_catalog::MatrixCell;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Documents, contains, junit_xml};
use serde::{Deserialize, Serialize};

use crate::Shard;

const BUILDS_NOTHING: &str = "the matrix builds nothing";

/// How a cell ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It was built and verified.
    Passed,
    /// It did not do as the matrix expects.
    Failed,
    /// It failed with the error that the matrix expects.
    ExpectedFailure,
    /// The resolver rules it out.
    Dropped,
    /// Its inputs are as they were at `--changed-since`, so it was not run.
    Unchanged,
}

impl Status {
    /// A summary counts these even if no cell has them.
    const USUAL: [Self; 4] = [Self::Passed, Self::Failed, Self::ExpectedFailure, Self::Dropped];

    /// As in `failed as expected`.
    pub fn words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::ExpectedFailure => "failed as expected",
            Self::Dropped => "dropped",
            Self::Unchanged => "skipped",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Expected {
    says: String,
    reason: String,
}

/// What came of one cell. It is displayed as the cell's name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CellResult {
    /// Where it is among all the matrix's cells.
    #[serde(default)]
    pub(crate) position: usize,
    pub(crate) stack: String,
    pub(crate) component: String,
    pub(crate) target: String,
    pub(crate) types: Vec<String>,
    expected_failure: Option<Expected>,
    /// How it ended.
    pub status: Status,
    /// That of its component, if it passed.
    pub(crate) evidence: Option<Evidence>,
    /// Whose tuning its GEMM library has, if it has one.
    pub(crate) tuning: Option<String>,
    /// The error's headline and reasons, if it did not pass.
    reasons: Vec<String>,
    /// The error's hints.
    pub hints: Vec<String>,
}

impl fmt::Display for CellResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {} on {}", self.component, self.target, self.stack)?;
        if self.types.is_empty() { Ok(()) } else { write!(f, " ({})", self.types.join(",")) }
    }
}

impl CellResult {
    pub(crate) fn new(
        position: usize,
        cell: &MatrixCell,
        status: Status,
        error: Option<&Error>,
    ) -> Self {
        let expected = cell.expected_failure.as_ref();
        Self {
            position,
            stack: cell.stack.clone(),
            component: cell.component.clone(),
            target: cell.target.to_string(),
            types: cell.types.clone(),
            expected_failure: expected.map(|expected| Expected {
                says: expected.says.clone(),
                reason: expected.reason.clone(),
            }),
            status,
            evidence: None,
            tuning: None,
            reasons: error
                .iter()
                .flat_map(|error| [&[error.headline().to_owned()], error.reasons()].concat())
                .collect(),
            hints: error.map(Error::hints).unwrap_or_default(),
        }
    }

    /// For a cell that could not be planned or built, which the matrix may expect.
    pub(crate) fn of_error(position: usize, cell: &MatrixCell, error: &Error) -> Self {
        let expected = cell.expected_failure.as_ref();
        let is_expected =
            expected.is_some_and(|expected| error.to_string().contains(&expected.says));
        let status = if is_expected { Status::ExpectedFailure } else { Status::Failed };
        Self::new(position, cell, status, Some(error))
    }

    /// One line.
    pub fn detail(&self) -> String {
        let text = match (self.status, &self.expected_failure) {
            (Status::Passed, _) => {
                let tuning = self.tuning.as_ref().map(|tuning| format!("; its tuning is {tuning}"));
                let evidence = self.evidence.map(|evidence| evidence.to_string());
                evidence.unwrap_or_default() + &tuning.unwrap_or_default()
            }
            (Status::Unchanged, _) => "its inputs have not changed".into(),
            (Status::ExpectedFailure, Some(expected)) => expected.reason.clone(),
            _ => self.reasons[..self.reasons.len().min(3)].join("; "),
        };
        Vec::from_iter(text.split_whitespace()).join(" ")
    }

    fn junit(&self) -> TestCase {
        let mut status = match self.status {
            Status::Passed => TestCaseStatus::success(),
            Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Status::ExpectedFailure | Status::Dropped | Status::Unchanged => {
                TestCaseStatus::skipped()
            }
        };
        status.set_message(format!("{}: {}", self.status.words(), self.detail()));
        status.set_description([&self.reasons[..], &self.hints].concat().join("\n"));
        let mut case = TestCase::new(self.to_string(), status);
        case.set_classname(&self.stack);
        case
    }
}

/// The results of one shard, or of all.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Results {
    pub(crate) schema: u32,
    pub(crate) shard: Shard,
    /// A digest of all the matrix's cells, and of which were run. The shards of one run agree on it.
    pub(crate) matrix: Option<String>,
    /// Whether every cell of the whole matrix is dropped or excluded, whichever shard this is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) builds_nothing: bool,
    /// In the matrix's order.
    pub cells: Vec<CellResult>,
}

impl Results {
    pub(crate) const SCHEMA: u32 = 1;

    fn count(&self, status: Status) -> usize {
        self.cells.iter().filter(|cell| cell.status == status).count()
    }

    /// Set if the matrix has nothing to build, or a cell did not do as the matrix expects.
    ///
    /// A shard with no cells of its own, and cells that `--changed-since` skips, are no failure.
    pub fn failure(&self) -> Option<Error> {
        if self.builds_nothing {
            return Some(
                Error::failed(BUILDS_NOTHING)
                    .reason("each of its cells is excluded, or ruled out by the resolver")
                    .hint("`check --stack STACK --component NAME --target GPU` explains a cell"),
            );
        }
        let failed = Vec::from_iter(self.cells.iter().filter(|cell| cell.status == Status::Failed));
        let error = Error::failed(format!("{} of the matrix's cells failed", failed.len()));
        (!failed.is_empty()).then(|| failed.into_iter().fold(error, Error::reason))
    }

    /// Writes `matrix.json`, `.md` and `.xml` in `folder`. A shard's are named `matrix-I-of-N`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self).expect("every key is a string") + "\n";
        documents(folder, self.shard).write([json, self.markdown(), self.junit()?])
    }

    /// Fails if writing the results of `shard` in `folder` would replace anything but earlier ones.
    pub fn may_write_in(folder: &Path, shard: Shard) -> Result<()> {
        documents(folder, shard).check()
    }

    /// How many cells ended in each way.
    pub fn summary(&self) -> String {
        let all = Status::USUAL
            .into_iter()
            .chain((self.count(Status::Unchanged) > 0).then_some(Status::Unchanged));
        Vec::from_iter(all.map(|status| format!("{} {}", self.count(status), status.words())))
            .join(", ")
    }

    fn junit(&self) -> Result<String> {
        let mut report = Report::new("rocsmith matrix");
        let mut suite = TestSuite::new("matrix");
        suite.add_test_cases(self.cells.iter().map(CellResult::junit));
        if self.builds_nothing {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(BUILDS_NOTHING);
            suite.add_test_case(TestCase::new("the matrix", status));
        }
        report.add_test_suite(suite);
        junit_xml(&report)
    }
}

fn documents(folder: &Path, Shard { index, count }: Shard) -> Documents<3> {
    let stem = if count == 1 { "matrix".to_owned() } else { format!("matrix-{index}-of-{count}") };
    let [json, markdown, junit] = ["json", "md", "xml"].map(|end| format!("{stem}.{end}"));
    Documents {
        folder: folder.to_owned(),
        owner: stem,
        writer: "the matrix",
        files: [
            (json, |start| serde_json::from_slice::<Results>(start).is_ok()),
            (markdown, |start| contains(start, ".\n\n| Cell | Result | Evidence or reason |\n")),
            (junit, |start| contains(start, r#"<testsuites name="rocsmith matrix""#)),
        ],
    }
}
