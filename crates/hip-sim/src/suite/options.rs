//! Which cases to run.

use serde::Serialize;

/// Which routines to test, each in its plain, batched, strided and `_ex` forms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Routines {
    /// `gemm`.
    Gemm,
    /// The level 3 routines that call GEMM inside, such as `trsm`, `syrk` and `symm`.
    GemmCallers,
}

/// Where cases come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cases {
    /// All those of the source's smoke suite.
    Smoke,
    /// A sample of the packaged `quick` class, spread evenly over functions and types.
    Quick {
        /// How many cases.
        count: usize,
        /// The same seed gives the same sample.
        seed: u64,
    },
}

/// What to run. Set the public fields as needed.
#[derive(Debug, Clone, Serialize)]
pub struct Suite {
    /// Which routines.
    pub routines: Routines,
    /// Which of their cases.
    pub cases: Cases,
    /// A case of more multiply-adds than this is skipped. The default is 2^27.
    pub work_limit: u64,
}

impl Suite {
    /// A suite with the default limits.
    pub fn new(routines: Routines, cases: Cases) -> Self {
        Self { routines, cases, work_limit: 1 << 27 }
    }
}

impl Routines {
    pub(super) fn include(self, function: &str) -> bool {
        let routine = function.split('_').next().unwrap_or_default();
        match self {
            Self::Gemm => routine == "gemm",
            Self::GemmCallers => [
                "gemmt", "hemm", "her2k", "herk", "herkx", "symm", "syr2k", "syrk", "syrkx",
                "trmm", "trsm", "trtri",
            ]
            .contains(&routine),
        }
    }
}
