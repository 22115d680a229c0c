//! The smoke test: launches kernels from the `.dat` files as rocBLAS would, against the CPU.

mod case;
mod limits;
mod matrices;
mod numbers;
mod problem;
mod result;
mod sample;
mod trial;

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Stage;
use rocsmith_formats::tensile::{ProblemType, Shard, Solution, helper_file_name};

pub(crate) use self::case::Case;
pub(crate) use self::matrices::RecentMatrices;
pub use self::result::SmokeResult;
pub(crate) use self::trial::Trial;
use crate::failure::{Failure, FailureKind, RunError};
use crate::gpu::{Gpu, Purpose, Session};
use crate::{Library, Runner, stored_name};

/// How many kernels one thread takes at a time. They share a device and its loaded code.
const BUNCH: usize = 8;
/// The most multiplications in the smallest case that fills a tile.
const MAX_WORK: u128 = 1 << 31;
/// How many kernels of each shard run by default, in a library whose kernels have all run before.
const DEFAULT_SAMPLE: usize = 4;

type Failures = Mutex<Vec<Failure>>;

/// Which kernels to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    /// Every one that a solution names.
    All,
    /// So many from each shard, the same ones each time.
    Sample(usize),
    /// Every one, in a few cases each. That makes a whole distro's kernels affordable.
    Census,
    /// Every one, unless all are on record as having run before. See [`Self::or_sample_if`].
    Default,
}

impl Selection {
    /// Settles the default: a few kernels of each shard will do if all `have_run` before.
    #[must_use]
    pub fn or_sample_if(self, have_run: bool) -> Self {
        match self {
            Self::Default if have_run => Self::Sample(DEFAULT_SAMPLE),
            Self::Default => Self::All,
            chosen => chosen,
        }
    }
}

impl Library<'_> {
    /// Runs the selected kernels, and fails at a fault or a wrong result. The library must have
    /// passed [`Library::check`]. Simulated results are cached for each shard.
    pub fn smoke_test(&self, runner: &Runner<'_>, selection: Selection) -> Result<SmokeResult> {
        self.smoke(runner, selection, None)
    }

    /// The same, but it goes on after a kernel fails. The error has each one that does.
    pub fn smoke_test_all(
        &self,
        runner: &Runner<'_>,
        selection: Selection,
    ) -> Result<SmokeResult, Vec<Failure>> {
        let failures = Failures::default();
        self.smoke(runner, selection, Some(&failures)).map_err(|error| {
            let mut all = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
            all.sort_by(|a, b| (&a.file, &a.kernel).cmp(&(&b.file, &b.kernel)));
            if all.is_empty() {
                all.push(Failure {
                    file: self.folder.entry_file(),
                    kernel: None,
                    kind: FailureKind::Failed,
                    error,
                });
            }
            all
        })
    }

    fn smoke(
        &self,
        runner: &Runner<'_>,
        selection: Selection,
        failures: Option<&Failures>,
    ) -> Result<SmokeResult> {
        let shards: Vec<_> = self
            .shards_with_portable()
            .map(|shard| (shard, sample::select(self, shard, selection)))
            .collect();
        let total = shards.iter().map(|(_, (chosen, _))| chosen.len() as u64).sum();
        let label = format!("running kernels for {} on {runner}", self.target);
        // Nothing is shown when every shard is cached.
        let stage = std::sync::OnceLock::new();
        let parts = shards.par_iter().map(|(shard, (chosen, kernels))| {
            let result = self.cached(runner, shard, selection, || {
                let stage = stage.get_or_init(|| self.engine.progress().stage(&label, total));
                self.run_shard(runner, shard, chosen, selection, stage, failures)
            });
            result.map(|result| SmokeResult { kernels: *kernels, ..result })
        });
        SmokeResult::total(parts.collect()).map_err(|error| {
            error.context(format!("the library for {} fails on {runner}", self.target))
        })
    }

    fn cached(
        &self,
        runner: &Runner<'_>,
        shard: &Shard,
        selection: Selection,
        run: impl FnOnce() -> Result<SmokeResult>,
    ) -> Result<SmokeResult> {
        let Runner::Simulator { toolchain, .. } = runner else { return run() };
        let mut key = format!("{} {toolchain} {selection:?} {:?}", self.target, self.defects);
        key += &format!(" {} {}", self.target.processor().multiprocessors(), self.folder.loader());
        let is_portable = shard.file.solutions.iter().any(Solution::is_portable);
        key += &format!(" {} {is_portable}", self.seed);
        let table = stored_name(&shard.file_name(), |name| self.files.get(name).is_some());
        let others = [table.unwrap_or_default(), helper_file_name(self.processor())];
        let names = self.solutions_by_file(shard).into_keys().chain(others);
        for (file, _) in names.flat_map(|name| self.builds_of(&name)) {
            key += &format!(" {file} {:?}", self.files.get(&file).and_then(|entry| entry.digest()));
        }
        let uncacheable = |error| Error::failed("cannot cache a smoke test's result").reason(error);
        let json = self.engine.memo("smoke", &[key.as_bytes()], || {
            serde_json::to_vec(&run()?).map_err(uncacheable)
        })?;
        serde_json::from_slice(&json).map_err(uncacheable)
    }

    fn run_shard(
        &self,
        runner: &Runner<'_>,
        shard: &Shard,
        chosen: &[Vec<&Solution>],
        selection: Selection,
        stage: &Stage,
        failures: Option<&Failures>,
    ) -> Result<SmokeResult> {
        let session = Session::new(self, runner);
        // A real GPU has one setting of `xnack`, and it is off unless asked for.
        let both_modes = matches!(runner, Runner::Simulator { .. });
        let splitters = splitters(chosen);
        let run = |bunch: &[Vec<&Solution>]| {
            session.with_gpu(Purpose::Test, |gpu| {
                let mut result = SmokeResult::default();
                for solutions in bunch {
                    for (number, solution) in solutions.iter().enumerate() {
                        let mut cases = match (selection, number) {
                            (Selection::Census, 0) => Case::for_census(solution),
                            _ => Case::for_solution(solution, &solutions[..number]),
                        };
                        if splitters.contains(&solution.index) {
                            cases.extend(Case::for_helpers(solution, gpu.compute_units()));
                        }
                        self.run_solution(gpu, shard, solution, cases, both_modes, &mut result)?;
                    }
                    if selection != Selection::Census {
                        self.run_at_limits(gpu, shard, solutions[0], &mut result)?;
                    }
                    if solutions[0].is_portable() {
                        result.portable_kernels_run += 1;
                    } else {
                        result.kernels_run += 1;
                    }
                }
                Ok(result)
            })
        };
        let bunches = chosen.par_chunks(BUNCH).map(|bunch| {
            let result = run(bunch);
            // A fault leaves the device in no state to go on, so each kernel gets one of its own.
            if let Some(failures) = failures.filter(|_| result.is_err()) {
                for one in bunch.chunks(1) {
                    let Err(RunError { kind, error }) = run(one) else { continue };
                    let kernel = Some(one[0][0].name.clone());
                    let failure = Failure { file: shard.file_name(), kernel, kind, error };
                    failures.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
                }
            }
            stage.tick(bunch.len() as u64);
            result.map_err(Error::from)
        });
        SmokeResult::total(bunches.collect())
    }

    fn run_solution(
        &self,
        gpu: &mut dyn Gpu,
        shard: &Shard,
        solution: &Solution,
        mut cases: Vec<Case>,
        both_modes: bool,
        result: &mut SmokeResult,
    ) -> Result<(), RunError> {
        let untestable = |why| RunError::untestable(&solution.name, why);
        let problem = solution.problem().ok_or_else(|| untestable("it is no plain GEMM"))?;
        if least_work(solution) > MAX_WORK {
            return Err(untestable("the smallest problem that it takes is too large"));
        }
        // AMD's kernels for packed int8 load up to four lines of a matrix that has fewer. That is no
        // fault in a release that never asks for them.
        if !self.folder.loader().problem_types(&ProblemType::all()).contains(&problem) {
            for case in &mut cases {
                case.size = [case.size[0].max(4), case.size[1].max(4), case.size[2]];
            }
        }
        // Where a code object is built for each setting of `xnack`, the other build runs too.
        let has_two_builds = |name: String| both_modes && self.builds_of(&name).len() > 1;
        let repeated = if has_two_builds(shard.code_object(solution, self.processor())) {
            cases.len()
        } else {
            let has_helpers = solution.size_mapping.global_split_u > 1;
            usize::from(has_helpers && has_two_builds(helper_file_name(self.processor())))
        };
        cases.extend_from_within(..repeated);
        cases.iter_mut().rev().take(repeated).for_each(|case| case.xnack = true);

        let demands = solution.problem_predicate.demands();
        for (number, original) in cases.into_iter().enumerate() {
            let case = original.fitted(&demands);
            if trial::applies(solution, problem, &case, self.processor()) {
                let case = case.shortened(&original, solution);
                let trial = Trial { library: self, shard, solution, problem, case };
                result.record(&solution.name, trial.run(gpu, false)?);
            } else if number == 0 {
                return Err(untestable("its predicates turn down a problem of several tiles"));
            } else {
                result.cases_skipped += 1;
            }
        }
        Ok(())
    }
}

/// The multiplications in the smallest case that fills a tile of `solution`.
fn least_work(solution: &Solution) -> u128 {
    let (mapping, demands) = (&solution.size_mapping, solution.problem_predicate.demands());
    let [m, n, _] = mapping.macro_tile;
    let least = Case::plain([m, n, mapping.depth_u * mapping.global_split_u]);
    let [m, n, k] = least.fitted(&demands).shortened(&least, solution).size;
    [m.max(16), n.max(16), k, demands.fit_batches(2)].into_iter().map(u128::from).product()
}

/// One solution for each way in which K is split through a workspace. Those of one way have the
/// same helper kernels.
fn splitters(chosen: &[Vec<&Solution>]) -> BTreeSet<u32> {
    let mut ways = BTreeSet::new();
    let firsts = chosen.iter().flatten().filter(|solution| {
        let mapping = &solution.size_mapping;
        let way = (solution.problem(), mapping.global_split_u, mapping.global_accumulation);
        mapping.global_accumulation != 0 && ways.insert(way)
    });
    firsts.map(|solution| solution.index).collect()
}
