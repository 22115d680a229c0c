//! The counts of a smoke test.

use std::collections::BTreeSet;

use rocsmith_diagnostic::Result;
use rocsmith_sim::Class;
use serde::{Deserialize, Serialize};

use super::trial::Passed;

/// What a passed smoke test ran.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SmokeResult {
    /// Distinct GEMM kernels that the solutions name.
    pub kernels: usize,
    /// How many of those ran.
    pub kernels_run: usize,
    /// The portable kernels that ran too. They serve this GPU when it is a process's second kind.
    #[serde(default)]
    pub portable_kernels_run: usize,
    /// The helper kernels for split-K that ran too.
    pub helpers_run: BTreeSet<String>,
    /// Problems solved and compared.
    pub cases: usize,
    /// Problems left out because the solution's predicates turn them down, and on hardware those at
    /// the limits, which only the simulator can run.
    pub cases_skipped: usize,
    /// Wave instructions executed; zero on hardware.
    pub instructions: u64,
    /// The matrix instructions among those.
    pub matrix_instructions: BTreeSet<String>,
    /// Those of them that are [`rocsmith_sim::Stats::unconfirmed`].
    #[serde(default)]
    pub unconfirmed_instructions: BTreeSet<String>,
    /// The kernels that gave right results, but with [`rocsmith_sim::Stats::half_hazards`].
    pub half_hazards: BTreeSet<String>,
}

impl SmokeResult {
    /// Adds one case that the GEMM `kernel` passed.
    pub(super) fn record(&mut self, kernel: &str, Passed { kernels, cost }: Passed) {
        let counts = cost.counts;
        self.helpers_run.extend(kernels.into_iter().filter(|name| name != kernel));
        self.cases += 1;
        self.instructions += counts.instructions;
        let matrix = counts.mnemonics.into_keys().filter(|name| Class::of(name) == Class::Matrix);
        self.matrix_instructions.extend(matrix);
        self.unconfirmed_instructions.extend(counts.unconfirmed);
        if counts.half_hazards != 0 {
            self.half_hazards.insert(kernel.to_owned());
        }
    }

    /// The counts of both.
    #[must_use]
    pub fn plus(mut self, other: Self) -> Self {
        self.kernels += other.kernels;
        self.kernels_run += other.kernels_run;
        self.portable_kernels_run += other.portable_kernels_run;
        self.helpers_run.extend(other.helpers_run);
        self.cases += other.cases;
        self.cases_skipped += other.cases_skipped;
        self.instructions += other.instructions;
        self.matrix_instructions.extend(other.matrix_instructions);
        self.unconfirmed_instructions.extend(other.unconfirmed_instructions);
        self.half_hazards.extend(other.half_hazards);
        self
    }

    /// Adds up in order, so that the same failure is reported whichever thread met one first.
    pub(super) fn total(parts: Vec<Result<Self>>) -> Result<Self> {
        parts.into_iter().try_fold(Self::default(), |sum, part| Ok(sum.plus(part?)))
    }
}
