//! What a report says of hipBLASLt's folder of kernels.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_catalog::Version;
use rocsmith_engine::Isolation;
use serde::Serialize;

use super::files::FileTotals;
use crate::evidence::{Evidence, Verification};
use crate::options::Kernels;
use crate::timings::Timings;

/// A prefix reads it back as it does a recipe's report, and so it has those names for its fields.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct HipblasltDetails {
    pub component: &'static str,
    /// The release of ROCm whose hipBLASLt loads it.
    pub version: Version,
    pub stack: String,
    /// Of the set that it was built with.
    pub versions: BTreeMap<String, Version>,
    pub kernels: Kernels,
    /// The package or install that had AMD's kernels.
    pub cut_from: Option<String>,
    /// How many solutions a log selected, if it was cut down to one.
    pub logged_solutions: Option<usize>,
    /// The problem types of rocBLAS's that `--types` named, if its kernels were compiled.
    pub instances: Vec<String>,
    pub kernels_compiled_now: usize,
    pub tuning: String,
    /// The kinds of call for which hipBLASLt finds no solution among rocsmith's kernels.
    pub unserved: Vec<&'static str>,
    #[serde(flatten)]
    pub totals: FileTotals,
    pub evidence: Evidence,
    pub verification: Verification,
    pub timings: Timings,
    pub paths: Vec<String>,
}

impl HipblasltDetails {
    /// What a package's description must warn of.
    pub(crate) fn caveat(&self) -> Option<String> {
        let kinds = self.unserved.join("; ");
        (!kinds.is_empty()).then(|| format!("hipBLASLt finds no solution among them for: {kinds}."))
    }

    pub(super) fn summarise(
        &self,
        f: &mut fmt::Formatter<'_>,
        isolation: Option<Isolation>,
    ) -> fmt::Result {
        writeln!(f, "  stack      {}, for the hipBLASLt of ROCm {}", self.stack, self.version)?;
        write!(f, "  library    {}; ", self.totals)?;
        match &self.cut_from {
            Some(source) => writeln!(f, "cut out of {source}, not built from source")?,
            None => writeln!(f, "{} kernels compiled in this run", self.kernels_compiled_now)?,
        }
        if let Some(count) = self.logged_solutions {
            writeln!(
                f,
                "  slimmed    to the {count} solutions in the log, and one for every other size"
            )?;
        }
        writeln!(f, "  tuning     {}", self.tuning)?;
        if let Some(isolation) = isolation {
            writeln!(f, "  sandbox    {isolation}")?;
        }
        write!(f, "{}", self.verification)?;
        for kind in &self.unserved {
            writeln!(f, "  unserved   {kind}")?;
        }
        Ok(())
    }
}
