//! Resolves and builds each cell.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rocsmith_catalog::{Catalog, MatrixCell, Recipe, Request};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine};
use rocsmith_pipeline::{BuildOptions, Data, Report, Stack, problem_types};

use crate::results::{CellResult, Status};
use crate::{Baseline, Results, Shard};

/// What a chain's own work in this process is allowed, such as simulating its kernels.
const CHAIN_BYTES: u64 = 1 << 30;

/// The cells of a file, and what they are built with.
pub struct Matrix<'a> {
    data: &'a Data,
    catalog: &'a Catalog,
    /// Each with how to build it, or with why the resolver rules it out.
    cells: Vec<(MatrixCell, Result<Plan>)>,
    /// The positions of those that need no run.
    unchanged: BTreeSet<usize>,
}

struct Plan {
    request: Request,
    recipe: Option<Recipe>,
    options: BuildOptions,
}

impl<'a> Matrix<'a> {
    /// Resolves `cells`. The error is for one that cannot be understood.
    pub fn resolve(data: &'a Data, catalog: &'a Catalog, cells: Vec<MatrixCell>) -> Result<Self> {
        let resolve = |cell: MatrixCell| match plan(data, catalog, &cell) {
            Err(error) if error.exit_code() != 1 => {
                Err(error.context(format!("cannot understand {cell}")))
            }
            plan => Ok((cell, plan)),
        };
        let cells = cells.into_iter().map(resolve).collect::<Result<_>>()?;
        Ok(Self { data, catalog, cells, unchanged: BTreeSet::new() })
    }

    /// Leaves out the cells that `baseline` has too, with the same inputs.
    pub fn skip_unchanged(&mut self, engine: &Arc<Engine>, baseline: &Baseline) {
        let (data, catalog, cells) = match &baseline.then {
            Ok(then) => then,
            Err(why) => {
                return engine.progress().message(format!("note: every cell runs, as {why}"));
            }
        };
        let fingerprint = |data, catalog, cell| {
            let Plan { request, recipe, options } = plan(data, catalog, cell).ok()?;
            Stack::resolve(engine.clone(), data, catalog, &request)
                .ok()?
                .fingerprint(recipe.as_ref(), &options.library)
                .ok()
        };
        let is_same = |cell| {
            let now = fingerprint(self.data, self.catalog, cell);
            now.is_some() && cells.contains(cell) && now == fingerprint(data, catalog, cell)
        };
        self.unchanged = (0..self.cells.len()).filter(|&at| is_same(&self.cells[at].0)).collect();
    }

    /// Builds the cells of `shard`, each into its stack's folder in `out`, and goes on after one
    /// that fails. They run side by side in one engine, so what several need is made once.
    pub fn run(&self, engine: &Arc<Engine>, shard: Shard, out: &Path) -> Results {
        let (mut cells, mut chains, mut seen) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), [0, 0]);
        for (position, (cell, plan)) in self.cells.iter().enumerate() {
            // Cells that cost nothing are dealt out apart.
            let is_run = plan.is_ok() && !self.unchanged.contains(&position);
            let count = &mut seen[usize::from(is_run)];
            *count += 1;
            match plan {
                _ if !shard.has(*count - 1) => {}
                // Cells with one prefix follow each other, so that it ends up the same each time.
                Ok(plan) if is_run => {
                    chains.entry((&cell.stack, &cell.target)).or_default().push((position, plan))
                }
                Ok(_) => cells.push(CellResult::new(position, cell, Status::Unchanged, None)),
                Err(conflict) => {
                    cells.push(CellResult::new(position, cell, Status::Dropped, Some(conflict)))
                }
            }
        }
        cells.extend(self.run_chains(engine, chains.into_values().collect(), out));
        cells.sort_by_key(|cell| cell.position);
        let all = (Vec::from_iter(self.cells.iter().map(|it| it.0.to_string())), &self.unchanged);
        Results {
            schema: Results::SCHEMA,
            shard,
            matrix: Some(Digest::of(format!("{all:?}").as_bytes()).hex()),
            cells,
        }
    }

    fn run_chains(
        &self,
        engine: &Arc<Engine>,
        chains: Vec<Vec<(usize, &Plan)>>,
        out: &Path,
    ) -> Vec<CellResult> {
        let named = |chain: Vec<(usize, _)>| {
            let name =
                Vec::from_iter(chain.iter().map(|it| self.cells[it.0].0.to_string())).join("; ");
            let guess = Duration::from_secs(
                60 * chain.iter().map(|it: &(_, &Plan)| it.1.weight()).sum::<u64>(),
            );
            (engine.chain_time(&name).unwrap_or(guess), name, chain)
        };
        let mut chains = Vec::from_iter(chains.into_iter().map(named));
        chains.sort_by_key(|chain| Reverse(chain.0));
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let room = usize::try_from(engine.memory() / CHAIN_BYTES).unwrap_or(usize::MAX);
        let (threads, waiting) = (
            engine.config().jobs.get().min(cores).min(room).max(1),
            Mutex::new(chains.into_iter()),
        );
        let next = || waiting.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || {
            let each = std::iter::from_fn(next).flat_map(|(time, name, chain)| {
                engine.chain(&name, time, || {
                    Vec::from_iter(
                        chain.into_iter().map(|(at, plan)| self.run_cell(engine, at, plan, out)),
                    )
                })
            });
            Vec::from_iter(each)
        };
        std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(work)));
            threads
                .into_iter()
                .flat_map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    fn run_cell(
        &self,
        engine: &Arc<Engine>,
        position: usize,
        plan: &Plan,
        out: &Path,
    ) -> CellResult {
        let cell = &self.cells[position].0;
        engine.progress().message(format!("building {cell}"));
        match (self.build(engine, plan, &out.join(&cell.stack)), &cell.expected_failure) {
            (Ok((evidence, gemm)), None) => {
                let mut passed = CellResult::new(position, cell, Status::Passed, None);
                (passed.evidence, passed.tuning) =
                    (Some(evidence.into()), gemm.map(|it| it.tuning().to_owned()));
                passed
            }
            (Ok(_), Some(_)) => {
                let error = Error::failed("it passed, and was to fail")
                    .reason("take it out of `expect-failure`");
                CellResult::new(position, cell, Status::Failed, Some(&error))
            }
            (Err(error), expected) => {
                let is_expected =
                    expected.as_ref().is_some_and(|it| error.to_string().contains(&it.says));
                CellResult::new(
                    position,
                    cell,
                    if is_expected { Status::ExpectedFailure } else { Status::Failed },
                    Some(&error),
                )
            }
        }
    }

    /// Gives the evidence for what was built, and the report of its GEMM library.
    fn build(
        &self,
        engine: &Arc<Engine>,
        plan: &Plan,
        out: &Path,
    ) -> Result<(&'static str, Option<Report>)> {
        let stack = Stack::resolve(engine.clone(), self.data, self.catalog, &plan.request)?;
        let mut options = plan.options.clone();
        options.out = out.to_owned();
        let built = match &plan.recipe {
            Some(recipe) => stack
                .build_component(recipe, &options)?
                .pop()
                .map(|it| (it.report.evidence(), it.gemm)),
            None => stack.build(&options)?.pop().map(|report| (report.evidence(), Some(report))),
        };
        built.ok_or_else(|| Error::failed("nothing was built"))
    }
}

impl Plan {
    /// A guess at its minutes, until it has been timed.
    fn weight(&self) -> u64 {
        let steps =
            self.recipe.as_ref().map_or(0, |it| 1 + it.depends.len() + it.instances.len().min(1));
        (1 + steps * (1 + self.options.library.problem_types.len() / 20)) as u64
    }
}

fn plan(data: &Data, catalog: &Catalog, cell: &MatrixCell) -> Result<Plan> {
    let mut options = BuildOptions::default();
    options.library.problem_types = problem_types(&cell.types)?;
    let mut request = Request::new(vec![cell.target.clone()]);
    (request.stack, request.component) = (Some(cell.stack.clone()), Some(cell.component.clone()));
    let recipe = Recipe::load(&data.files, catalog, &cell.component)?;
    if let Some(recipe) = &recipe {
        recipe.admit(catalog.stack(Some(&cell.stack))?)?;
        request = recipe.complete(catalog, &request)?;
    }
    catalog.supply(&request)?;
    Ok(Plan { request, recipe, options })
}
