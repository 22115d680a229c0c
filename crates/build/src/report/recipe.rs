//! What a report says of a component that a recipe built.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_catalog::{TargetId, Version};
use rocsmith_engine::Isolation;
use serde::Serialize;

use super::files::FileTotals;
use crate::evidence::Evidence;

/// What a recipe built, from what, and what was tried.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct RecipeDetails {
    pub component: String,
    pub description: String,
    pub version: Version,
    pub stack: String,
    /// Of the set that it was built with.
    pub versions: BTreeMap<String, Version>,
    pub depends: Vec<String>,
    /// The distro's binary packages whose compiled files it has, each with its version.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prebuilt_from: Vec<String>,
    pub patches: Vec<String>,
    pub instances: Vec<String>,
    pub instances_compiled_now: usize,
    #[serde(flatten)]
    pub totals: FileTotals,
    pub evidence: Evidence,
    pub smoke_tests: Vec<Tried>,
    pub smoke_tests_passed: Vec<String>,
    /// Why they did not run on this machine's GPU for the target, though it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware_skipped: Option<String>,
    /// The user's variables that steered the runtime, if they ran on a GPU.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    pub cached: bool,
    /// The sum of the times of its actions, cached or not.
    pub seconds: u64,
    /// Of their largest process.
    pub peak_memory_bytes: Option<u64>,
    /// What it installed, and a later build of it replaces.
    pub paths: Vec<String>,
}

/// Where a test's kernels ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Place {
    /// It launched none.
    Host,
    Simulated,
    Hardware,
}

/// What came of one smoke test. One that fails ends the build.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub(crate) enum Tried {
    Passed { name: String, evidence: Place, launches: u64, kernels: usize, output: Vec<String> },
    Skipped { name: String, reason: String },
}

impl RecipeDetails {
    pub(super) fn summarise(
        &self,
        f: &mut fmt::Formatter<'_>,
        target: Option<&TargetId>,
        isolation: Option<Isolation>,
    ) -> fmt::Result {
        write!(f, "  recipe     {}", self.description)?;
        if self.versions.get(&self.component) != Some(&self.version) {
            write!(f, " (version {})", self.version)?;
        }
        let mut versions = Vec::from_iter(&self.versions);
        versions.sort_by_key(|(name, _)| **name != self.component);
        let versions =
            Vec::from_iter(versions.iter().map(|(name, version)| format!("{name} {version}")));
        writeln!(f, "\n  stack      {}: {}", self.stack, versions.join(", "))?;
        if !self.prebuilt_from.is_empty() {
            let packages = self.prebuilt_from.join(", ");
            writeln!(f, "  prebuilt   not built from source, but taken from Debian's {packages}")?;
        }
        for id in &self.patches {
            writeln!(f, "  patch      {id}")?;
        }
        if !self.instances.is_empty() {
            let all = self.instances.len();
            let now = self.instances_compiled_now;
            writeln!(f, "  instances  {all}, of which {now} were compiled now")?;
        }
        writeln!(f, "  prefix     {}", self.totals)?;
        write!(f, "  build      {} s", self.seconds)?;
        if let Some(bytes) = self.peak_memory_bytes {
            write!(f, ", {} MB in its largest process", bytes / 1_000_000)?;
        }
        writeln!(f, "{}", if self.cached { "; taken from the cache" } else { "" })?;
        if let Some(isolation) = isolation {
            writeln!(f, "  sandbox    {isolation}")?;
        }
        for test in &self.smoke_tests {
            match test {
                Tried::Skipped { name, reason } => writeln!(f, "  skipped    {name}: {reason}"),
                Tried::Passed { name, .. } if target.is_none() => {
                    writeln!(f, "  passed     {name}")
                }
                Tried::Passed { name, evidence, launches, kernels, .. } => {
                    let place = match evidence {
                        Place::Host => "on the host".to_owned(),
                        Place::Simulated => {
                            format!("simulated: {launches} launches of {kernels} kernels")
                        }
                        Place::Hardware => "on hardware".to_owned(),
                    };
                    writeln!(f, "  passed     {name} ({place})")
                }
            }?;
        }
        if let Some(reason) = &self.hardware_skipped {
            writeln!(f, "  hardware   skipped: {reason}")?;
        }
        match (target, self.evidence) {
            (Some(target), Evidence::Compiled) => {
                writeln!(f, "  evidence   compiled only: no code for {target} has run")
            }
            (Some(_), Evidence::Simulated) => {
                writeln!(f, "  evidence   simulated: nothing has run on a GPU")
            }
            _ => Ok(()),
        }
    }
}
