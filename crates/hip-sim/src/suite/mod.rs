//! Runs chosen cases of `rocblas-test` and `rocblas-bench` on the simulator.
//!
//! `rocblas-test` takes a minute just to list its 933 MB of cases. They are records of a fixed
//! size, so the wanted ones are cut out into small data files, and each file gets a process.

mod bench;
mod cases;
mod layout;
mod log;
mod rows;
mod run;
mod sample;

use std::collections::BTreeMap;

use serde::Serialize;

/// The folders of rocBLAS's source that a [`Simulator`](crate::Simulator) needs for a suite.
pub const SOURCE_FOLDERS: [&str; 2] = ["clients/common", "clients/include"];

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

/// What became of a suite's cases. Each is in exactly one of the three counts.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// How many cases passed, by function.
    pub passed: BTreeMap<String, u64>,
    /// The cases that failed, each with what it printed.
    pub failed: Vec<Finding>,
    /// The cases that were not run, each with its reason.
    pub skipped: Vec<Finding>,
    /// How often each kernel ran. This shows whether the cases reached the GEMM library.
    pub launches: BTreeMap<String, u64>,
}

/// A case that did not pass.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// The name that `rocblas-test` gives it, or its function and sizes if it never started.
    pub case: String,
    /// Why it failed or was skipped.
    pub reason: String,
}

impl Report {
    /// How many cases passed.
    pub fn passed_count(&self) -> u64 {
        self.passed.values().sum()
    }

    /// Whether nothing failed and something passed.
    pub fn is_success(&self) -> bool {
        self.failed.is_empty() && !self.passed.is_empty()
    }
}

impl Routines {
    fn include(self, function: &str) -> bool {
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
