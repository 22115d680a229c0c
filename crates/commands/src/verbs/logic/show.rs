use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rocsmith_build::{LibraryOptions, problem_types, read_target_logic};
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ScalarValue;
use rocsmith_gemm::{LogicFile, read_users_logic};
use rocsmith_tuning::{Choice, Chosen, Conditions, KernelUse, Size, Summary};
use serde_json::json;

use crate::Context;
use crate::flags::{SetFlags, TuningFlag};
use crate::output::Reply;

/// How many kernels of a file the text names.
const SHOWN: usize = 5;

#[derive(Args)]
pub(crate) struct Flags {
    /// A logic file, or a folder of them [default: those that a build for `--target` reads]
    path: Option<PathBuf>,
    #[command(flatten)]
    set: SetFlags,
    /// Whose size tables, where no file is named
    #[arg(long, value_name = "WHOSE", default_value = "best", ignore_case = true)]
    tuning: TuningFlag,
    /// Only these problem types; takes a list
    #[arg(long, value_name = "TYPES")]
    types: Vec<String>,
    /// Say which kernel this size gets; repeatable
    #[arg(long, value_name = "MxNxK[xBATCH]")]
    size: Vec<Size>,
    /// The call's alpha, which a custom kernel may assert
    #[arg(long, value_name = "X", default_value_t = 1.0, allow_negative_numbers = true)]
    alpha: f64,
    /// The call's beta, likewise
    #[arg(long, value_name = "X", default_value_t = 0.0, allow_negative_numbers = true)]
    beta: f64,
    /// The call's C is its D
    #[arg(long)]
    c_equals_d: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut files = self.files(context)?;
        files.sort_by_key(|file| file.logic.problem);
        let scalars = [self.alpha, self.beta].map(|value| match value {
            1.0 => ScalarValue::One,
            -1.0 => ScalarValue::MinusOne,
            _ => ScalarValue::Any,
        });
        let conditions = Conditions { scalars, in_place: self.c_equals_d };
        let mut summaries = Vec::new();
        let mut choices = Vec::new();
        for alike in files.chunk_by(|a, b| a.logic.problem == b.logic.problem) {
            for file in alike {
                summaries
                    .push(Summary::new(file, &self.target(context, std::slice::from_ref(file))?)?);
            }
            for &size in &self.size {
                let target = self.target(context, alike)?;
                choices.push(Choice::new(&Vec::from_iter(alike), &target, size, conditions)?);
            }
        }
        let text = summaries.iter().map(render_summary).chain(choices.iter().map(render_choice));
        Ok(Reply::new(
            Vec::from_iter(text).join("\n"),
            json!({ "files": summaries, "choices": choices }),
        ))
    }

    fn files(&self, context: &Context) -> Result<Vec<LogicFile>> {
        let wanted = problem_types(&self.types)?;
        let mut files = match &self.path {
            Some(path) => read_users_logic(&context.engine()?, path)?,
            None if self.set.target.is_empty() => {
                return Err(Error::bad_input("no logic file is named")
                    .hint("name one, or pass `--target` to see a GPU's"));
            }
            None => {
                let (resolved, target) = self.set.single(context)?;
                let engine = Arc::new(context.engine()?);
                let options = LibraryOptions {
                    problem_types: wanted.clone(),
                    tables: self.tuning.into(),
                    ..LibraryOptions::default()
                };
                read_target_logic(&engine, &resolved, &target, &options)?
            }
        };
        files.retain(|file| self.types.is_empty() || wanted.contains(&file.logic.problem));
        if files.is_empty() {
            return Err(Error::failed(format!("no logic file is for {}", self.types.join(", "))));
        }
        Ok(files)
    }

    /// `--target`, or else the processor of `files`. Fallback files suit any.
    fn target(&self, context: &Context, files: &[LogicFile]) -> Result<TargetId> {
        let targets = context.catalog.targets();
        if !self.set.target.is_empty() {
            return targets.parse_one(&self.set.target.join(","));
        }
        for file in files {
            if let Some(name) = &file.logic.processor {
                return targets
                    .parse_one(name)
                    .map_err(|error| error.context(format!("cannot show {}", file.name)));
            }
        }
        targets.parse_one(targets.processors().next().map_or("", |first| &first.name))
    }
}

fn render_summary(summary: &Summary) -> String {
    let Summary { file, problem_type, assessment, metric, solutions, rows, .. } = summary;
    let gpu = summary.variant.qualify(summary.processor.as_deref().unwrap_or("any GPU"));
    let mut text = format!("{file}\n  problem    {problem_type}\n  for        {gpu}\n");
    text += &format!("  tuning     {assessment}\n  metric     {metric}");
    if summary.modelled {
        text += ", from a model and not timed";
    }
    let unused = summary.unused_solutions;
    let kernels = summary.kernels.len();
    text +=
        &format!("\n  solutions  {solutions}, of which {unused} have no row; {kernels} kernels\n");
    text += &format!("  rows       {rows}");
    if let Some([least, most]) = summary.size_range {
        for (side, name) in ["M", "N", "K"].into_iter().enumerate() {
            text += &format!("; {name} {} to {}", least[side], most[side]);
        }
    }
    text += "\n";
    for KernelUse { name, rows, .. } in summary.kernels.iter().take(SHOWN) {
        text += &format!("  kernel     {name}: {rows} rows\n");
    }
    if kernels > SHOWN {
        text += &format!("             and {} more, which `--json` lists\n", kernels - SHOWN);
    }
    for (name, assertions) in &summary.custom_kernels {
        let calls = if assertions.is_empty() { "any call" } else { "calls in which " };
        text += &format!("  custom     {name}, for {calls}{}\n", assertions.join(", "));
    }
    text
}

fn render_choice(choice: &Choice) -> String {
    let mut text = format!("{} at {}\n", choice.problem_type, choice.size);
    for why in &choice.passed_over {
        text += &format!("  passed     {why}\n");
    }
    let Some(Chosen { kernel, file, line, solution, row, speed, why, .. }) = &choice.chosen else {
        return text + "  kernel     none here: rocBLAS goes on to a more general file\n";
    };
    // The solutions of rocsmith's tuning are on no line of a logic file.
    let place =
        if *line == 0 { "from rocsmith's tuning".to_owned() } else { format!("at {file}:{line}") };
    text += &format!("  kernel     {kernel}\n  solution   {solution}, {place}\n");
    text + &format!("  row        {row}, with a speed of {speed}\n  why        {why}\n")
}
