//! Measures the figures of docs/figures.md, each beside its baseline in the same run.

mod audit;
mod builds;
mod check;
pub(crate) mod graph;
mod logic;
mod memory;
mod model;
mod simulator;
mod table;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use clap::{ArgMatches, Args, ValueEnum};
use rocsmith_build::{Resolved, problem_types};
use rocsmith_catalog::{Request, TargetId};
use rocsmith_commands::Context;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::tensile::ProblemType;
use serde::Serialize;
use xshell::Shell;

use self::builds::FirstBuild;
use self::table::{Row, Table};
use crate::{TARGET, checkout};

/// The goals are for this many jobs.
const JOBS: NonZeroUsize = NonZeroUsize::new(2).unwrap();

#[derive(Args)]
pub(crate) struct Flags {
    /// What to measure [default: all]
    #[arg(value_name = "FIGURE", ignore_case = true)]
    figures: Vec<Figure>,
    /// Only these problem types, for a quick trial; the goals are for all of them
    #[arg(long, value_name = "TYPES")]
    types: Vec<String>,
}

#[derive(Debug, Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Figure {
    /// From logic files to the finished folder, beside the bare compiler
    Library,
    /// Peak memory of all the processes of a build
    Memory,
    /// The folder's size, beside Debian's
    Size,
    /// A second build, beside the first
    Rebuild,
    /// Kernels compiled after one row of a size table changes
    Edit,
    /// Reading the logic files, beside PyYAML
    Logic,
    /// The simulator's speed on an SGEMM, beside a native loop
    Simulator,
    /// The slowest prediction of a GEMM 16,384 a side, beside the same native loop
    Model,
    /// The slowest `check`, beside the simplest
    Check,
    /// A static `verify` of Debian's whole install, beside `sha256sum`
    Verify,
    /// Peak memory of a build with `-j 64 --memory 2G`
    Crowd,
    /// Planning and a no-op at 1,000 to 100,000 actions, beside ninja
    Graph,
}

/// What every figure starts from.
struct Bench<'a> {
    context: &'a Context,

    /// Starts the programs that are timed as whole processes.
    shell: Shell,
    /// This program, which takes rocsmith's verbs too.
    program: PathBuf,
    /// On the user's cache, for what is not being measured.
    engine: Arc<Engine>,
    resolved: Resolved<'a>,
    target: TargetId,
    /// `--types` as it was given, and what it means.
    type_lists: Vec<String>,
    types: Vec<ProblemType>,
}

impl Flags {
    pub(crate) fn run(self, context: &Context, line: &ArgMatches) -> Result<()> {
        let mut config = context.config()?;
        config.jobs = line.get_one("jobs").copied().unwrap_or(JOBS);
        let mut table = Table::new(TARGET, config.jobs.get(), &self.types);
        let data = checkout::data()?;
        let target = context.catalog().targets().parse_one(TARGET)?;
        let bench = Bench {
            context,

            shell: Shell::new().map_err(cannot_run)?,
            program: std::env::current_exe().at("find", "this program")?,
            engine: Arc::new(Engine::open(config)?),
            resolved: Resolved::new(&data, context.catalog(), &Request::new(vec![target.clone()]))?,
            target,
            types: problem_types(&self.types)?,
            type_lists: self.types,
        };
        let figures =
            if self.figures.is_empty() { Figure::value_variants() } else { &self.figures[..] };

        // A failure must not cost the figures that were measured before it.
        let mut first = None;
        let mut result = Ok(());
        for &figure in figures {
            match bench.measure(figure, &mut first) {
                Ok(rows) => table.add(figure, rows),
                Err(error) => {
                    result = Err(error);
                    break;
                }
            }
        }
        println!("{}", if line.get_flag("json") { table.json() } else { table.markdown() });
        result
    }
}

impl<'a> Bench<'a> {
    fn measure(&self, figure: Figure, first: &mut Option<FirstBuild<'a>>) -> Result<Vec<Row>> {
        let of_first = match figure {
            Figure::Logic => return logic::measure(self),
            Figure::Simulator => return simulator::measure(self),
            Figure::Model => return model::measure(self),
            Figure::Check => return check::measure(self),
            Figure::Verify => return audit::measure(self),
            Figure::Crowd => return builds::crowded(self),
            Figure::Graph => return graph::measure(self),
            Figure::Library => FirstBuild::library,
            Figure::Memory => FirstBuild::memory,
            Figure::Size => FirstBuild::size,
            Figure::Rebuild => FirstBuild::rebuild,
            Figure::Edit => FirstBuild::edit,
        };
        let first = match first {
            Some(first) => first,
            None => first.insert(FirstBuild::run(self)?),
        };
        of_first(first, self)
    }
}

fn cannot_run(error: xshell::Error) -> Error {
    Error::failed("cannot run a program that was to be measured").reason(error)
}

/// Wall-clock seconds.
fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The median of three times, for work that is short enough for one hiccup to matter.
fn median_time<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    Ok(median([time(&mut work)?, time(&mut work)?, time(&mut work)?]))
}

fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
