//! Resolves and builds each cell.

use std::path::Path;
use std::sync::Arc;

use rocsmith_catalog::{Catalog, MatrixCell, Recipe, Request};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_pipeline::{BuildOptions, Data, Stack, problem_types};

use crate::results::{CellResult, Status};
use crate::{Results, Shard};

/// The cells of a file, and what they are built with.
pub struct Matrix<'a> {
    data: &'a Data,
    catalog: &'a Catalog,
    /// Each with how to build it, or with why the resolver rules it out.
    cells: Vec<(MatrixCell, Result<Plan>)>,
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
        Ok(Self { data, catalog, cells: cells.into_iter().map(resolve).collect::<Result<_>>()? })
    }

    /// Builds the cells of `shard`, each into its stack's folder in `out`, and goes on after one
    /// that fails. They share the engine's cache, so what several need is made once.
    pub fn run(&self, engine: &Arc<Engine>, shard: Shard, out: &Path) -> Results {
        let (mut results, mut seen) = (Results::new(shard), [0, 0]);
        for (cell, plan) in &self.cells {
            // Dropped cells cost nothing, so they are dealt out apart.
            let position = &mut seen[usize::from(plan.is_ok())];
            *position += 1;
            if !shard.has(*position - 1) {
                continue;
            }
            let result = match plan {
                Err(conflict) => CellResult::unbuilt(cell, Status::Dropped, conflict),
                Ok(plan) => {
                    engine.progress().message(format!("building {cell}"));
                    judge(cell, self.build(engine, plan, &out.join(&cell.stack)))
                }
            };
            results.cells.push(result);
        }
        results
    }

    /// Gives the evidence for what was built.
    fn build(&self, engine: &Arc<Engine>, plan: &Plan, out: &Path) -> Result<&'static str> {
        let stack = Stack::resolve(engine.clone(), self.data, self.catalog, &plan.request)?;
        let mut options = plan.options.clone();
        options.out = out.to_owned();
        let evidence = match &plan.recipe {
            Some(recipe) => {
                stack.build_component(recipe, &options)?.first().map(|it| it.report.evidence())
            }
            None => stack.build(&options)?.first().map(|report| report.evidence()),
        };
        evidence.ok_or_else(|| Error::failed("nothing was built"))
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

fn judge(cell: &MatrixCell, outcome: Result<&'static str>) -> CellResult {
    match (outcome, &cell.expected_failure) {
        (Ok(evidence), None) => CellResult::passed(cell, evidence),
        (Ok(_), Some(_)) => {
            let error = Error::failed("it passed, and was to fail")
                .reason("take it out of `expect-failure`");
            CellResult::unbuilt(cell, Status::Failed, &error)
        }
        (Err(error), Some(expected)) if error.to_string().contains(&expected.says) => {
            CellResult::unbuilt(cell, Status::ExpectedFailure, &error)
        }
        (Err(error), _) => CellResult::unbuilt(cell, Status::Failed, &error),
    }
}
