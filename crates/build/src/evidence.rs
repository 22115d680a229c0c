//! What is known of a product's device code, and the steps that showed it.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_catalog::Defect;
use rocsmith_kernel_check::{Inventory, SmokeResult, TENSILE_LIMITS};
use serde::{Deserialize, Serialize};

/// The most that is known of some device code. The weakest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// A step of its verification failed.
    Failed,
    /// It has not run.
    Compiled,
    /// It has given right results on the simulator.
    Simulated,
    /// It has given right results on a GPU.
    Hardware,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed => "failed",
            Self::Compiled => "compiled",
            Self::Simulated => "simulated",
            Self::Hardware => "hardware",
        })
    }
}

/// One step of verification.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Step<T> {
    /// It was done.
    Passed(T),
    /// It was not.
    Skipped {
        /// Why not.
        reason: String,
    },
    /// It found a fault. A build stops there instead, so only an audit reports this.
    Failed {
        /// What went wrong.
        reason: String,
    },
}

/// The steps by which a GEMM library was verified.
#[derive(Debug, Clone, Serialize)]
pub struct Verification {
    /// The checks that run nothing.
    #[serde(rename = "static")]
    pub checks: Step<Inventory>,
    /// The smoke test on the simulator.
    pub simulated: Step<SmokeResult>,
    /// The smoke test on a GPU.
    pub hardware: Step<SmokeResult>,
    /// The name of that GPU.
    pub gpu: Option<String>,
    /// Its driver.
    pub driver: Option<String>,
    /// The user's variables that steered its runtime.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// Of the names and digests of the files that rocBLAS may open on this target.
    pub sha256: String,
}

impl Verification {
    /// The most that its steps show.
    pub fn evidence(&self) -> Evidence {
        match (&self.checks, &self.simulated, &self.hardware) {
            (Step::Failed { .. }, _, _)
            | (_, Step::Failed { .. }, _)
            | (_, _, Step::Failed { .. }) => Evidence::Failed,
            (_, _, Step::Passed(_)) => Evidence::Hardware,
            (_, Step::Passed(_), _) => Evidence::Simulated,
            _ => Evidence::Compiled,
        }
    }

    /// Of a library that has passed the static checks, and has not been run.
    pub fn checked(inventory: Inventory, sha256: String) -> Self {
        let skipped = || Step::Skipped { reason: "not asked for".into() };
        let checks = Step::Passed(inventory);
        let simulated = skipped();
        let hardware = skipped();
        let environment = BTreeMap::new();
        Self { checks, simulated, hardware, gpu: None, driver: None, environment, sha256 }
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let smoke = |run: &SmokeResult| {
            let SmokeResult { kernels_run, kernels, cases, .. } = run;
            let helpers = match run.helpers_run.len() {
                0 => String::new(),
                count => format!(" and {count} helper kernels"),
            };
            format!(
                "{kernels_run} of {kernels} kernels{helpers} agree with the CPU in {cases} cases"
            )
        };
        self.checks.line(f, "static", |inventory| {
            format!(
                "{} problem types, {} kernels, {} table rows",
                inventory.problem_types, inventory.kernels, inventory.rows
            )
        })?;
        if let Step::Passed(inventory) = &self.checks {
            // Any other defect is a finding.
            let harmless = inventory.known_defects.iter().filter(|defect| defect.harmless);
            for (reason, count) in solutions_by_reason(harmless) {
                writeln!(f, "  warning    {count} solutions have a harmless defect: {reason}")?;
            }
            if inventory.has_tensile_kernels {
                writeln!(f, "  limits     {TENSILE_LIMITS}")?;
            }
        }
        self.simulated.line(f, "simulated", smoke)?;
        if let Step::Passed(SmokeResult { half_hazards, .. }) = &self.simulated
            && !half_hazards.is_empty()
        {
            let hazard =
                "use half a register while a load fills the other, which gfx11 can get wrong";
            writeln!(f, "  warning    {} kernels {hazard}", half_hazards.len())?;
        }
        if let Step::Passed(run) = &self.simulated {
            for name in &run.unconfirmed_instructions {
                let why = "no code of AMD's has checked the simulator's lane layout for it";
                writeln!(f, "  warning    {name} is unconfirmed: {why}")?;
            }
        }
        let gpu = self.gpu.as_deref().unwrap_or_default();
        self.hardware.line(f, "hardware", |run| format!("{}, on {gpu}", smoke(run)))
    }
}

/// How many solutions of `defects` have each reason.
pub(crate) fn solutions_by_reason<'a>(
    defects: impl IntoIterator<Item = &'a Defect>,
) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for defect in defects {
        *counts.entry(defect.reason.as_str()).or_default() += defect.solutions.len();
    }
    counts
}

impl<T> Step<T> {
    fn line(
        &self,
        f: &mut fmt::Formatter<'_>,
        name: &str,
        describe: impl Fn(&T) -> String,
    ) -> fmt::Result {
        match self {
            Self::Passed(result) => writeln!(f, "  {name:<11}passed: {}", describe(result)),
            Self::Failed { reason } => writeln!(f, "  {name:<11}failed: {reason}"),
            Self::Skipped { reason } => writeln!(f, "  {name:<11}skipped: {reason}"),
        }
    }
}

/// The smoke test of one library on one GPU, which its user sends back for `report` to merge. It
/// has either `passed` or `failure`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct HardwareResult {
    /// The library's [`Verification::sha256`].
    pub sha256: String,
    /// The GPU, such as `gfx1100`.
    pub target: String,
    /// What the runtime calls it.
    pub device: String,
    /// The kernel's driver.
    pub driver: String,
    /// The version of the HIP runtime.
    pub runtime: String,
    /// The user's variables that steered the runtime.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
    /// What ran.
    pub passed: Option<SmokeResult>,
    /// What went wrong.
    pub failure: Option<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_step_outweighs_those_that_passed() {
        let skipped = Step::Skipped { reason: String::new() };
        let passed = Step::Passed(SmokeResult::default());
        let failed = Step::Failed { reason: String::new() };
        for (simulated, hardware, expected) in [
            (&skipped, &skipped, Evidence::Compiled),
            (&passed, &skipped, Evidence::Simulated),
            (&skipped, &passed, Evidence::Hardware),
            (&passed, &failed, Evidence::Failed),
            (&failed, &passed, Evidence::Failed),
        ] {
            let verification = Verification {
                checks: Step::Skipped { reason: String::new() },
                simulated: simulated.clone(),
                hardware: hardware.clone(),
                gpu: None,
                driver: None,
                environment: BTreeMap::new(),
                sha256: String::new(),
            };
            assert_eq!(verification.evidence(), expected);
        }
    }
}
