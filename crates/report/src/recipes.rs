//! What is known of the libraries that recipes build: their builds, and their authors' test suites.

use std::collections::BTreeMap;

use rocsmith_build::Evidence;
use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::Result;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input;

/// The fields of a prefix's `reports/NAME.json` that are shown.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RecipeBuild {
    pub target: String,
    pub component: String,
    pub stack: String,
    pub version: String,
    pub evidence: Evidence,
}

/// One run of `test`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SuiteRun {
    pub target: String,
    pub component: String,
    pub stack: String,
    /// `prefix` for a build of rocsmith's, or `packages` for the distro's.
    pub tested: String,
    /// `simulated` or `hardware`.
    pub evidence: String,
    pub passed: u64,
    pub failed: usize,
    pub skipped: usize,
    pub known_bugs: usize,
}

/// The first release of `test` ran only rocBLAS's suite, and had none of the optional fields.
#[derive(Deserialize)]
struct TestOutput {
    target: String,
    component: Option<String>,
    stack: Option<String>,
    tested: Option<String>,
    evidence: Option<String>,
    report: Outcomes,
}

#[derive(Deserialize)]
struct Outcomes {
    passed: BTreeMap<String, u32>,
    failed: Vec<IgnoredAny>,
    skipped: Vec<IgnoredAny>,
    #[serde(default)]
    known_bugs: Vec<IgnoredAny>,
}

impl RecipeBuild {
    /// Whether `document` is the report of a recipe or of hipBLASLt's kernels. Only that of the GEMM
    /// library names no component.
    pub(crate) fn is_in(document: &Value) -> bool {
        document["component"].is_string()
    }

    pub(crate) fn read(catalog: &Catalog, document: Value) -> Result<Self> {
        let build: Self = input::convert(document)?;
        Ok(Self { target: processor_of(catalog, &build.target)?, ..build })
    }
}

impl SuiteRun {
    /// Whether `document` is from `test`.
    pub(crate) fn is_in(document: &Value) -> bool {
        document["report"]["passed"].is_object()
    }

    pub(crate) fn read(catalog: &Catalog, document: Value) -> Result<Self> {
        let TestOutput { target, component, stack, tested, evidence, report } =
            input::convert(document)?;
        let or = |text: Option<String>, default: &str| text.unwrap_or_else(|| default.to_owned());
        Ok(Self {
            target: processor_of(catalog, &target)?,
            component: or(component, "rocblas"),
            stack: or(stack, "unknown"),
            tested: or(tested, "packages"),
            evidence: or(evidence, "simulated"),
            passed: report.passed.into_values().map(u64::from).sum(),
            failed: report.failed.len(),
            skipped: report.skipped.len(),
            known_bugs: report.known_bugs.len(),
        })
    }
}

fn processor_of(catalog: &Catalog, target: &str) -> Result<String> {
    Ok(catalog.targets().parse_one(target)?.processor().name.clone())
}
