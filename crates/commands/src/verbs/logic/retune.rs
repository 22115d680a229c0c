use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use rocsmith_build::{LibraryOptions, problem_types, read_target_logic};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Alternate, Metric};
use rocsmith_gemm::{LogicFile, read_users_logic};
use rocsmith_kernel_check::Selection;
use rocsmith_tuning::{Candidate, Log, Ranking, Retune, Retuned, Size, Workbench, Workload};
use serde_json::json;

use crate::Context;
use crate::flags::{JudgeFlags, Sample, SetFlags, TuningFlag};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// A logic file with the candidates, or a folder of them [default: those that a build for `--target` reads]
    path: Option<PathBuf>,
    #[command(flatten)]
    set: SetFlags,
    /// Whose size tables have the candidates, where no file does
    #[arg(long, value_name = "WHOSE", default_value = "best", ignore_case = true)]
    tuning: TuningFlag,
    /// A size to tune; repeatable [default: those of the log, or else of PATH]
    #[arg(long, value_name = "MxNxK[xBATCH]")]
    size: Vec<Size>,
    /// A log from `ROCBLAS_LAYER=2` or `4`, whose GEMMs are tuned
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// The problem types; takes a list [default: those of the log, or else of PATH]
    #[arg(long, value_name = "TYPES")]
    types: Vec<String>,
    /// A `.yaml` file, or a folder that gets a file for each problem type
    #[arg(short, long, value_name = "PATH")]
    out: PathBuf,
    /// What to rank by
    #[arg(long, value_name = "WHAT", default_value = "device", ignore_case = true)]
    metric: MetricFlag,
    /// Try this many kernels at each size, those of the nearest rows, or `all`
    #[arg(long, value_name = "N", default_value = "16")]
    candidates: Sample,
    /// Write a table for these sizes alone, so that a build keeps its tables for all others
    #[arg(long, conflicts_with = "keep")]
    exact: bool,
    /// Keep the rows that the candidates' file has for other sizes
    #[arg(long)]
    keep: bool,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    judge: JudgeFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum MetricFlag {
    /// The speed of the whole GPU
    #[value(alias = "DeviceEfficiency")]
    Device,
    /// The speed for each CU in use
    #[value(alias = "CUEfficiency")]
    Cu,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let own = match &self.path {
            Some(path) => read_users_logic(&context.engine()?, path)?,
            None => Vec::new(),
        };
        let log = self.log.as_deref().map(Log::read).transpose()?;
        let retune = Retune {
            workload: self.workload(log.as_ref(), &own)?,
            metric: match self.metric {
                MetricFlag::Device => Metric::DeviceEfficiency,
                MetricFlag::Cu => Metric::CuEfficiency,
            },
            candidates: match self.candidates.0 {
                Selection::Sample(count) => NonZeroUsize::new(count),
                _ => None,
            },
            exact: self.exact,
            keep: self.keep,
            force: self.force,
            out: self.out.clone(),
        };

        let mut set = self.set;
        if set.target.is_empty() {
            set.target.extend(own.iter().filter_map(|file| file.logic.processor.clone()));
        }
        let (resolved, target) = set.single(context)?;
        let engine = Arc::new(context.engine()?);
        let model = self.judge.model(context, &set, &target)?;
        let problem_types =
            BTreeSet::from_iter(retune.workload.keys().map(|(problem, _)| *problem));
        let options = LibraryOptions {
            problem_types: Vec::from_iter(problem_types),
            tables: self.tuning.into(),
            logic: self.path,
            modelled: true,
            ..LibraryOptions::default()
        };
        let files = read_target_logic(&engine, &resolved, &target, &options)?;
        let gpu = self.judge.gpu(&engine, &resolved, &target)?;
        let on_gpu = gpu.is_some();
        let bench = Workbench {
            engine: &engine,
            resolved: &resolved,
            target: &target,
            model: &model,
            gpu: gpu.as_ref(),
        };
        let written = retune.run(&bench, &files)?;

        let mut text = String::from_iter(written.iter().map(render));
        let other_calls = log.map_or(0, |log| log.other_calls);
        if other_calls > 0 {
            text +=
                &format!("{other_calls} calls in the log are no GEMM that a kernel here serves\n");
        }
        let grounds = model.grounds([]);
        let how = match &gpu {
            Some(gpu) => format!("timed on {}", gpu.name()),
            None => format!("not timed, but {grounds}"),
        };
        let flag = if written.iter().any(|file| file.modelled) { " --modelled" } else { "" };
        text += &format!("{how}; use with `build --logic {}{flag}`\n", self.out.display());
        if !self.exact && !self.keep {
            text +=
                "every other size gets the nearest of these; `--exact` and `--keep` avoid that\n";
        }
        let json = json!({
            "target": target,
            "evidence": if on_gpu { "hardware" } else { grounds.speed_evidence },
            "gpu": gpu.as_ref().map(|gpu| gpu.name()),
            "other_calls": other_calls,
            "files": written,
        });
        Ok(Reply::new(text, json))
    }

    fn workload(&self, log: Option<&Log>, own: &[LogicFile]) -> Result<Workload> {
        let wanted = problem_types(&self.types)?;
        let mut workload = log.map(|log| log.workload.clone()).unwrap_or_default();
        if log.is_none() {
            let kinds = own.iter().map(|file| (file.logic.problem, file.logic.variant.alternate));
            workload.extend(kinds.map(|kind| (kind, BTreeSet::new())));
        }
        if workload.is_empty() {
            if self.size.is_empty() || self.types.is_empty() {
                return Err(Error::bad_input("there is nothing to tune")
                    .hint("pass `--log FILE`, or a logic file, or both `--types` and `--size`"));
            }
            workload
                .extend(wanted.iter().map(|&problem| ((problem, Alternate::Off), BTreeSet::new())));
        }
        workload.retain(|(problem, _), _| wanted.contains(problem));
        for sizes in workload.values_mut() {
            sizes.extend(&self.size);
        }
        if workload.is_empty() {
            return Err(Error::bad_input("there is nothing to tune")
                .reason("the log or the logic files have none of the problem types asked for"));
        }
        Ok(workload)
    }
}

fn render(retuned: &Retuned) -> String {
    let Retuned { file, candidates_from, unit, .. } = retuned;
    let mut text = format!("{file}: {}\n", retuned.variant.qualify(&retuned.problem_type));
    text += &format!("  candidates from {candidates_from}; speeds are {unit}\n");
    text += &format!("  {:<22}{:>6}{:>14}{:>7}  kernel\n", "size", "tried", "speed", "gain");
    for Ranking { size, candidates, gain } in &retuned.sizes {
        let tried = candidates.len();
        let Candidate { kernel, speed, .. } = &candidates[0];
        text += &format!("  {size:<22}{tried:>6}{speed:>14.3}{gain:>7.2}  {kernel}\n");
    }
    text
}
