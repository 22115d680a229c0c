use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rocsmith_build::{LibraryOptions, Tables, problem_types, read_target_logic};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Alternate, ProblemType};
use rocsmith_kernel_check::geometric_mean;
use rocsmith_tuning::{Log, Size, Tune, Tuned, TunedRow, Workbench, Workload, installed_tiles};
use serde_json::json;

use crate::Context;
use crate::flags::{JudgeFlags, SetFlags};
use crate::output::{Reply, table};

/// A search with more sizes than this is summed up in one line.
const MOST_SIZES_SHOWN: usize = 32;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    /// Only these problem types; takes a list [default: those of the log, or else all]
    #[arg(long, value_name = "TYPES")]
    types: Vec<String>,
    /// A size to tune; repeatable [default: those of the log, or else a grid that stands for all sizes]
    #[arg(long, value_name = "MxNxK[xBATCH]")]
    size: Vec<Size>,
    /// A log from `ROCBLAS_LAYER=2` or `4`, whose GEMMs are tuned
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// A library of rocBLAS or hipBLASLt, or a prefix above one, whose tiles join the candidates; repeatable
    #[arg(long, value_name = "DIR")]
    library: Vec<PathBuf>,
    #[command(flatten)]
    judge: JudgeFlags,
    /// The folder that gets a logic file for each problem type
    #[arg(short, long, value_name = "DIR", default_value = "tuned")]
    out: PathBuf,
    /// Write one file in the form of rocsmith's own `tuning/`, and no logic files; always predicts
    #[arg(long, conflicts_with_all = ["size", "log", "device"])]
    compact: bool,
    /// Replace files that are there, even if a GPU timed them
    #[arg(long)]
    force: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let log = self.log.as_deref().map(Log::read).transpose()?;
        let mut workload = self.workload(log.as_ref())?;
        let (resolved, target) = self.set.single(context)?;
        let asked_for = resolved.rocblas.loader.problem_types(&ProblemType::all());
        workload.retain(|(problem, _), _| asked_for.contains(problem));
        if workload.is_empty() {
            return Err(Error::bad_input("there is nothing to tune").reason(
                "none of the problem types is both in `--types` or the log, and in this rocBLAS",
            ));
        }
        let model = self.judge.model(context, &self.set, &target)?;
        let mut installed = BTreeSet::new();
        for folder in &self.library {
            installed.extend(installed_tiles(folder, target.processor())?);
        }
        let engine = Arc::new(context.engine()?);
        let gpu = if self.compact { None } else { self.judge.gpu(&engine, &resolved, &target)? };
        // A problem type may be searched as its twin, so AMD's files for every type are assessed.
        let options = LibraryOptions { tables: Tables::Amd, ..LibraryOptions::default() };
        let amds = read_target_logic(&engine, &resolved, &target, &options)?;
        let bench = Workbench {
            engine: &engine,
            resolved: &resolved,
            target: &target,
            model: &model,
            gpu: gpu.as_ref(),
        };
        let tune = Tune {
            workload,
            call_counts: log.as_ref().map(|log| log.call_counts.clone()).unwrap_or_default(),
            installed,
            out: self.out.clone(),
            compact: self.compact,
            force: self.force,
        };
        let results = tune.run(&bench, &amds)?;

        let grounds = model.grounds([]);
        let device = gpu.as_ref().map_or(&*model.gpu.device.name, |gpu| gpu.name());
        let mut text = match gpu {
            Some(_) => format!("{target} on {device}: timed on hardware.\n"),
            None => format!("{target} on {device}: not timed, but {grounds}.\n"),
        };
        text += &render(&results);
        let other_calls = log.map_or(0, |log| log.other_calls);
        if other_calls > 0 {
            text +=
                &format!("{other_calls} calls in the log are no GEMM that a kernel here serves\n");
        }
        let out = self.out.display();
        text += &match (self.compact, &gpu) {
            (true, _) => format!("Wrote {}, for the `tuning` folder.\n", results[0].files[0]),
            (false, Some(_)) => format!("Use the files with `build --logic {out}`.\n"),
            (false, None) => format!("Use the files with `build --logic {out} --modelled`.\n"),
        };
        let json = json!({
            "target": target,
            "evidence": if gpu.is_some() { "hardware" } else { grounds.speed_evidence },
            "device": device,
            "model_error": grounds.model_error.filter(|_| gpu.is_none()),
            "other_calls": other_calls,
            "searches": results,
        });
        Ok(Reply::new(text, json))
    }

    fn workload(&self, log: Option<&Log>) -> Result<Workload> {
        let wanted = problem_types(&self.types)?;
        let mut workload = match log {
            Some(log) => log.workload.clone(),
            None => {
                wanted.iter().map(|&problem| ((problem, Alternate::Off), BTreeSet::new())).collect()
            }
        };
        workload.retain(|(problem, _), _| wanted.contains(problem));
        for sizes in workload.values_mut() {
            sizes.extend(&self.size);
        }
        Ok(workload)
    }
}

/// A line for each search, and below it one for each of a few sizes.
fn render(results: &[Tuned]) -> String {
    let head = ["problem type", "size", "tried", "kept", "GFLOP/s", "roofline", "over AMD's tile"];
    let mut rows = vec![Vec::from(head.map(String::from))];
    let mut kernels = vec!["kernel"];
    for Tuned { problem_type, candidates, kernels: kept, sizes, .. } in results {
        let counts = [format!("{} sizes", sizes.len()), candidates.to_string(), kept.to_string()];
        rows.push([std::slice::from_ref(problem_type), &counts[..], &figures(sizes)].concat());
        kernels.push("");
        for row in sizes.iter().filter(|_| sizes.len() <= MOST_SIZES_SHOWN) {
            let start = [String::new(), row.size.to_string(), String::new(), String::new()];
            rows.push([&start[..], &figures(std::slice::from_ref(row))].concat());
            kernels.push(&row.kernel);
        }
    }
    let table = table(&rows, 2);
    let lines = table
        .lines()
        .zip(kernels)
        .map(|(line, kernel)| format!("{line}  {kernel}").trim_end().to_owned() + "\n");
    String::from_iter(lines) + "A figure for several sizes is their geometric mean.\n"
}

fn figures(rows: &[TunedRow]) -> [String; 3] {
    let mean = |figure: fn(&TunedRow) -> Option<f64>| {
        let figures = Vec::from_iter(rows.iter().filter_map(figure));
        (!figures.is_empty()).then(|| geometric_mean(&figures))
    };
    [
        mean(|row| Some(row.gigaflops)).map(|speed| format!("{speed:.0}")),
        mean(|row| Some(row.roofline)).map(|share| format!("{:.0}%", 100.0 * share)),
        mean(|row| Some(row.amd_tile_microseconds? / row.microseconds))
            .map(|gain| format!("{gain:.2}")),
    ]
    .map(|figure| figure.unwrap_or("-".to_owned()))
}
