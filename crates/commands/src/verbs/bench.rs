use std::str::FromStr;

use clap::{Args, ValueEnum};
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::Batching;
use rocsmith_pipeline::{Kernels, LibraryOptions};
use rocsmith_verify::{Library, Measurement, Runner};
use serde_json::json;

use crate::Context;
use crate::flags::{DeviceFlag, SetFlags, UseFlags};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    #[command(flatten)]
    library: UseFlags,
    /// Measure another library beside it
    #[arg(long, value_name = "WHOSE", ignore_case = true)]
    against: Option<Against>,
    /// The size; repeatable [default: 256x256x256 on the simulator, 1024x1024x1024 on a GPU]
    #[arg(long, value_name = "MxNxK")]
    size: Vec<Size>,
    /// Where to run [default: a matching GPU if there is one, else the simulator]
    #[arg(long, value_name = "WHERE", ignore_case = true)]
    device: Option<DeviceFlag>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Against {
    /// AMD's kernels, from the distro's package
    Distro,
}

#[derive(Clone, Copy)]
struct Size([u32; 3]);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sides = text.split(['x', 'X', '×', ',']).map(|side| side.trim().parse().ok());
        let sides = sides.collect::<Option<Vec<u32>>>().and_then(|all| all.try_into().ok());
        sides.map(Self).ok_or("expected three whole numbers, as in 256x128x64")
    }
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut problems = self.library.make.options()?.problem_types;
        if problems.iter().any(|problem| problem.batching == Batching::Strided) {
            problems.retain(|problem| problem.batching == Batching::Strided);
        }
        let (stack, target) = self.set.single(context)?;
        let on_gpu =
            self.device.map_or_else(|| stack.find_gpu(&target).is_ok(), |it| it == DeviceFlag::Gpu);
        let gpu = on_gpu.then(|| stack.hardware(&target)).transpose()?;
        let runner =
            gpu.as_ref().map_or_else(|| stack.simulator(), |gpu| Ok(Runner::Hardware(gpu)))?;
        let default_size = [Size([if on_gpu { 1024 } else { 256 }; 3])];
        let sizes = if self.size.is_empty() { &default_size } else { self.size.as_slice() };

        let mut trees =
            vec![stack.installed_library(&target, &self.library.folder(&stack, &target)?)?];
        if self.against.is_some() {
            let mut distro = LibraryOptions::default();
            distro.kernels = Kernels::Distro;
            trees.push(stack.library(&target, &distro)?);
        }
        let libraries = trees.iter().map(|files| Library::open(stack.engine(), &target, files));
        let libraries = libraries.collect::<Result<Vec<_>>>()?;

        let unit = if on_gpu {
            "microseconds"
        } else {
            "wave instructions executed, which are no measure of time"
        };
        let mut text =
            format!("{target} on {runner}: every result is right. Figures are {unit}.\n");
        let against = if self.against.is_some() { "      theirs   ratio" } else { "" };
        text += &format!("{:<26}{:<18}{:>12}{against}\n", "problem type", "size", "ours");
        let stage =
            stack.engine().progress().stage("measuring", (problems.len() * sizes.len()) as u64);
        let mut cases = Vec::new();
        for (problem, Size(size)) in
            problems.iter().flat_map(|p| sizes.iter().map(move |s| (*p, *s)))
        {
            let results = libraries.iter().map(|library| library.measure(&runner, problem, size));
            let results = results.collect::<Result<Vec<_>>>()?;
            text += &row(&problem.to_string(), size, &results);
            let (ours, theirs) = (results.first(), results.get(1));
            cases.push(json!({ "problem_type": problem.to_string(), "size": size, "ours": ours, "theirs": theirs }));
            stage.tick(1);
        }
        let evidence = if on_gpu { "hardware" } else { "simulated" };
        let gpu = gpu.as_ref().map(|gpu| gpu.name());
        Ok(Reply::new(
            text,
            json!({ "target": target, "evidence": evidence, "gpu": gpu, "cases": cases }),
        ))
    }
}

fn row(problem: &str, [m, n, k]: [u32; 3], results: &[Measurement]) -> String {
    let figure = |it: &Measurement| it.microseconds.unwrap_or(it.instructions.unwrap_or(0) as f64);
    let mut row = format!("{problem:<26}{:<18}", format!("{m}x{n}x{k}"));
    for result in results {
        row += &format!("{:>12.*}", usize::from(result.microseconds.is_some()), figure(result));
    }
    if let [ours, theirs] = results {
        row += &format!("{:>8.2}", figure(ours) / figure(theirs));
    }
    row + "\n"
}
