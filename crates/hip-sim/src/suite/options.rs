//! Which cases to run, and within which limits.

use std::str::FromStr;
use std::time::Duration;

use rocsmith_catalog::Allowance;
use serde::Serialize;

/// Which of rocBLAS's routines to test, each in its plain, batched, strided and `_ex` forms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Routines {
    /// `gemm`.
    Gemm,
    /// The level 3 routines that call GEMM inside, such as `trsm`, `syrk` and `symm`.
    GemmCallers,
    /// Those on vectors, such as `axpy`.
    Level1,
    /// Those on a matrix and a vector, such as `gemv`.
    Level2,
    /// All of those.
    All,
}

/// Where cases come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cases {
    /// All those of the smoke suite in rocBLAS's source.
    Smoke,
    /// A sample of the packaged suite, spread evenly over routines and types. In rocBLAS, that
    /// suite is the class `quick`.
    #[serde(rename = "quick")]
    Sample {
        /// How many cases.
        count: usize,
        /// The same seed gives the same sample.
        seed: u64,
    },
    /// The whole packaged suite.
    All,
}

/// One of several equal parts of the chosen cases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Shard {
    /// Which, from 1.
    pub(super) number: usize,
    pub(super) of: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/');
        match parts.and_then(|(number, of)| number.parse().ok().zip(of.parse().ok())) {
            Some((number, of)) if (1..=of).contains(&number) => Ok(Self { number, of }),
            _ => Err("expected K/N with K from 1 to N, as in 2/4"),
        }
    }
}

/// What to run.
#[derive(Debug, Clone, Serialize)]
pub struct Suite {
    /// Which routines, if the suite is rocBLAS's.
    pub routines: Option<Routines>,
    /// Which of their cases.
    pub cases: Cases,
    /// Patterns for the names or the routines of the only cases to choose from. Empty for all.
    pub filter: Vec<String>,
    /// The only part of them to run.
    pub shard: Option<Shard>,
    /// A case of more work than this is skipped. The unit is a wave instruction, unless the routines
    /// [count multiply-adds](Routines::counts_multiply_adds).
    pub work_limit: u64,
    /// A case that holds more bytes of the GPU's memory than this is skipped.
    pub memory_limit: u64,
    /// A case that takes longer than this fails.
    #[serde(skip)]
    pub timeout: Duration,
    /// What every kernel may do without a fault.
    pub allow: Vec<Allowance>,
}

impl Suite {
    pub(super) fn instruction_limit(&self) -> u64 {
        match self.routines {
            Some(routines) if routines.counts_multiply_adds() => u64::MAX,
            _ => self.work_limit,
        }
    }
}

impl Routines {
    /// The most multiply-adds in a case of level 3, by default.
    pub const MULTIPLY_ADDS: u64 = 1 << 27;

    /// Whether these are all of level 3, where a case's sizes tell its work before it starts.
    pub fn counts_multiply_adds(self) -> bool {
        matches!(self, Self::Gemm | Self::GemmCallers)
    }

    pub(super) fn include(self, function: &str) -> bool {
        let routines = match self {
            Self::Gemm => "gemm",
            Self::GemmCallers => {
                "gemmt hemm her2k herk herkx symm syr2k syrk syrkx trmm trsm trtri"
            }
            Self::Level1 => {
                "asum axpy copy dot dotc iamax iamin nrm2 rot rotg rotm rotmg scal swap"
            }
            Self::Level2 => {
                "gbmv gemv ger gerc geru hbmv hemv her her2 hpmv hpr hpr2 sbmv spmv spr spr2 symv \
                 syr syr2 tbmv tbsv tpmv tpsv trmv trsv"
            }
            Self::All => {
                let parts = [Self::Gemm, Self::GemmCallers, Self::Level1, Self::Level2];
                return parts.iter().any(|part| part.include(function));
            }
        };
        let routine = function.split('_').next().unwrap_or_default();
        routines.split(' ').any(|name| name == routine)
    }
}
