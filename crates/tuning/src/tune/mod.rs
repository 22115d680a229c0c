//! Tunes a GPU's problem types: searches each, and writes the results.

mod amd;
mod family;
mod files;
mod installed;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;
use rocsmith_build::kernel_compiler_identity;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Stage;
use rocsmith_formats::tensile::{Alternate, InstalledTile, ProblemType};
use rocsmith_gemm::{Design, Grid, LogicFile, ShippedTable};

use self::amd::AmdTuning;
use self::family::{Job, families};
pub use self::files::{Tuned, TunedRow};
pub use self::installed::installed_tiles;
use crate::log::{CallCounts, Workload};
use crate::search::{Exploration, Start, Workbench, explore};
use crate::size::Size;

/// What to tune.
#[derive(Debug, Clone, Default)]
pub struct Tune {
    /// The sizes. Problem types with none get the default grid.
    pub workload: Workload,
    /// A size that is not here counts once.
    pub call_counts: CallCounts,
    /// The tiles of installed libraries, which join the candidates.
    pub installed: BTreeSet<InstalledTile>,
    /// The folder for the results.
    pub out: PathBuf,
    /// Whether they are written as one file of `tuning/`, and not as logic files.
    pub compact: bool,
    /// Whether a file that is there may be replaced, whatever it holds.
    pub force: bool,
}

/// One search, and its result.
struct Searched {
    job: Job,
    amd: AmdTuning,
    sizes: Vec<Size>,
    found: Exploration,
}

impl Tune {
    /// `amds` are AMD's logic files for the target.
    pub fn run(&self, bench: &Workbench<'_>, amds: &[LogicFile]) -> Result<Vec<Tuned>> {
        let processor = bench.target.processor();
        let amd_tuning = |problem: ProblemType, alternate: Alternate| {
            AmdTuning::of(amds, problem, alternate, bench)
        };
        let is_measured = |problem| amd_tuning(problem, Alternate::Off).fingerprint.is_some();
        let families = families(&self.workload, processor, is_measured);
        self.refuse_to_lose_results(bench, amds, families.iter().flatten())?;

        let total = families.iter().map(Vec::len).sum::<usize>() as u64;
        let stage = bench.engine.progress().stage(format!("tuning for {}", bench.target), total);
        let search = |family: Vec<Job>| self.search_family(bench, amds, family, &stage);
        // Two kernels must not be timed on one GPU at once.
        let results: Vec<_> = match bench.gpu {
            Some(_) => families.into_iter().map(search).collect(),
            None => families.into_par_iter().with_max_len(1).map(search).collect(),
        };
        // Collected in order, so that the same failure is reported whichever thread met one first.
        let results = results.into_iter().collect::<Result<Vec<_>>>()?;
        self.write(bench, amds, &Vec::from_iter(results.into_iter().flatten()))
    }

    /// Each search but the first starts from the winners of the one before.
    fn search_family(
        &self,
        bench: &Workbench<'_>,
        amds: &[LogicFile],
        family: Vec<Job>,
        stage: &Stage,
    ) -> Result<Vec<Searched>> {
        let mut results = Vec::new();
        let mut seeds: Vec<Design> = Vec::new();
        for job in family {
            let Job { problem, alternate, .. } = job;
            stage.note(problem.to_string());
            let sizes = match job.sizes.is_empty() {
                true => Grid::sizes(&bench.grids())
                    .into_iter()
                    .filter_map(|(sides, batches)| Size::new(sides, batches))
                    .collect(),
                false => Vec::from_iter(job.sizes.iter().copied()),
            };
            let amd = AmdTuning::of(amds, problem, alternate, bench);
            let is_alike =
                |tile: &&InstalledTile| tile.input.bytes() == problem.types.input.bytes();
            let calls = |size: &Size| {
                let count =
                    |served: &ProblemType| self.call_counts.get(&((*served, alternate), *size));
                job.serves.iter().filter_map(count).map(|count| *count as f64).sum::<f64>().max(1.0)
            };
            let start = Start {
                problem,
                alternate,
                sizes: &sizes,
                calls: &Vec::from_iter(sizes.iter().map(calls)),
                seeds: &seeds,
                amds: &amd.designs,
                installed: &self.installed.iter().filter(is_alike).copied().collect(),
                most_kernels: if job.sizes.is_empty() {
                    ShippedTable::MAX_KERNELS
                } else {
                    usize::MAX
                },
                incumbents: &amd.incumbents(&sizes, bench.target.processor()),
            };
            let found = resume(bench, &start)?;
            seeds = Vec::from_iter(BTreeSet::from_iter(found.picks.iter().map(|pick| pick.design)));
            results.push(Searched { job, amd, sizes, found });
            stage.tick(1);
        }
        Ok(results)
    }
}

/// The result of an earlier search with the same inputs, or else of a new one. A GPU's times depend
/// on more than the inputs, so there only the compiled kernels are kept.
fn resume(bench: &Workbench<'_>, start: &Start<'_>) -> Result<Exploration> {
    if bench.gpu.is_some() {
        return explore(bench, start);
    }
    let compiler = kernel_compiler_identity(bench.engine, bench.resolved)?;
    let inputs = format!("{compiler} {:?} {:?} {start:?}", bench.target, bench.model);
    let uncacheable = |error| Error::failed("cannot cache the result of a search").reason(error);
    let packed = bench.engine.memo("search", &[inputs.as_bytes()], || {
        rmp_serde::to_vec_named(&explore(bench, start)?)
            .map_err(|error| uncacheable(error.to_string()))
    })?;
    rmp_serde::from_slice(&packed).map_err(|error| uncacheable(error.to_string()))
}
