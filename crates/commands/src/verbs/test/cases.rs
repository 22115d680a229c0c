//! The flags that choose a suite's cases, and limit them.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::{Args, ValueEnum};
use rocsmith_catalog::{HarnessKind, UpstreamSuite};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_hip_sim::suite::{Cases, Routines, Shard, Suite};

use crate::flags::AllowFlags;

/// The cases of `rocblas-bench` are small and our own, so they get a whole GPU.
const BENCH_MEMORY_MIB: u32 = 24 << 10;

#[derive(Args)]
pub(super) struct CaseFlags {
    /// Which of rocBLAS's routines [default: gemm, or all with `--component rocblas`]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    routines: Option<RoutinesFlag>,
    /// Only cases whose name or routine matches this, with `*` and `?`; repeatable
    #[arg(long, value_name = "PATTERN")]
    filter: Vec<String>,
    /// Run a sample of this many cases, or `all` [default: the suite's own size; for rocBLAS's GEMM
    /// or `--routines`, its smoke suite]
    #[arg(long, visible_alias = "quick", value_name = "N", value_parser = sample_size)]
    sample: Option<SampleSize>,
    /// Draws another sample [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Run only the Kth of N equal parts of the cases
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Skip a case of more wave instructions than this; for `--routines gemm` and `callers`, of more
    /// multiply-adds [default: the suite's own]
    #[arg(long, value_name = "N")]
    work_limit: Option<u64>,
    /// Skip a case that needs more of the GPU's memory than this [default: the suite's own]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    memory_limit: Option<u32>,
    /// Fail a case that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 1800)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    #[command(flatten)]
    allow: AllowFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum RoutinesFlag {
    /// GEMM in all its forms
    Gemm,
    /// Those that call GEMM inside, such as trsm, syrk and symm
    Callers,
    /// Those on vectors, such as axpy and dot
    Level1,
    /// Those on a matrix and a vector, such as gemv and trsv
    Level2,
    /// All of those
    All,
}

#[derive(Clone, Copy)]
enum SampleSize {
    Count(usize),
    All,
}

fn sample_size(text: &str) -> Result<SampleSize, &'static str> {
    match text.parse::<NonZeroUsize>() {
        Ok(count) => Ok(SampleSize::Count(count.get())),
        Err(_) if text.eq_ignore_ascii_case("all") => Ok(SampleSize::All),
        Err(_) => Err("expected `all` or a number from 1"),
    }
}

impl CaseFlags {
    /// `is_gemm` says that the suite is rocBLAS's, and that only the GEMM library is being tested.
    pub(super) fn suite(
        &self,
        upstream: &UpstreamSuite,
        is_gemm: bool,
        is_bench: bool,
    ) -> Result<Suite> {
        let routines = self.routines(upstream, is_gemm || is_bench)?;
        let seed = self.seed.unwrap_or(1);
        let cases = match self.sample {
            Some(SampleSize::Count(count)) => Cases::Sample { count, seed },
            Some(SampleSize::All) => Cases::All,
            None if is_gemm || is_bench || self.routines.is_some() => Cases::Smoke,
            None => Cases::Sample { count: upstream.sample, seed },
        };
        if self.seed.is_some() && !matches!(cases, Cases::Sample { .. }) {
            return Err(Error::bad_input("`--seed` is for a sample").hint("add `--sample N`"));
        }
        let usual_work = match routines {
            Some(routines) if routines.counts_multiply_adds() => Routines::MULTIPLY_ADDS,
            _ => upstream.work_limit,
        };
        let usual_memory = if is_bench { BENCH_MEMORY_MIB } else { upstream.memory_limit_mib };
        Ok(Suite {
            routines,
            cases,
            filter: self.filter.clone(),
            shard: self.shard,
            work_limit: self.work_limit.unwrap_or(usual_work),
            memory_limit: u64::from(self.memory_limit.unwrap_or(usual_memory)) << 20,
            timeout: Duration::from_secs(self.timeout),
            allow: self.allow.allowances(),
        })
    }

    fn routines(&self, upstream: &UpstreamSuite, is_gemm: bool) -> Result<Option<Routines>> {
        if upstream.harness != HarnessKind::Rocblas {
            return match self.routines {
                Some(_) => {
                    Err(Error::bad_input("`--routines` is for rocBLAS").hint("use `--filter`"))
                }
                None => Ok(None),
            };
        }
        Ok(Some(match self.routines {
            Some(RoutinesFlag::Gemm) => Routines::Gemm,
            Some(RoutinesFlag::Callers) => Routines::GemmCallers,
            Some(RoutinesFlag::Level1) => Routines::Level1,
            Some(RoutinesFlag::Level2) => Routines::Level2,
            None if is_gemm => Routines::Gemm,
            Some(RoutinesFlag::All) | None => Routines::All,
        }))
    }
}
