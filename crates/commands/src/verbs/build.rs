use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_pipeline::{BuildOptions, Kernels, Report, Run};
use rocsmith_verify::Selection;
use serde_json::json;

use crate::Context;
use crate::flags::{LibraryFlags, RunFlag, Sample, SetFlags};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    #[command(flatten)]
    library: LibraryFlags,
    /// The folder that gets a folder for each target
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    /// Where to run the kernels [default: the simulator, and a matching GPU if there is one]
    #[arg(long, value_name = "WHERE", ignore_case = true)]
    run: Option<RunFlag>,
    /// Run this many kernels of each library file, or `all` [default: all; 4 of the distro's]
    #[arg(long, value_name = "N")]
    sample: Option<Sample>,
    /// Use the lock as it is. A build always does: only `update` changes a lock
    #[arg(long)]
    locked: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let request = self.set.request(context)?;
        if let Some(recipe) = context.recipe(&request)? {
            let folder = self.out.join(&recipe.component);
            let report = context.stack(&request)?.build_recipe(&recipe, &folder)?;
            let text = format!("{}: built in {}\n{report}", recipe.component, folder.display());
            return Ok(Reply::new(text, json!({ "reports": [report] })));
        }
        let mut options = BuildOptions::default();
        options.out = self.out;
        options.library = self.library.options()?;
        options.verify.run = self.run.map_or(Run::Available, Run::from);
        options.verify.selection = match (self.sample, options.library.kernels) {
            (Some(Sample(selection)), _) => selection,
            (None, Kernels::Native) => Selection::All,
            (None, Kernels::Distro) => Sample::DEFAULT,
        };
        let reports = context.stack(&request)?.build(&options)?;
        let summary = |report: &Report| {
            let folder = options.out.join(report.target().folder_name());
            format!("{}: built in {}\n{report}", report.target(), folder.display())
        };
        Ok(Reply::new(
            reports.iter().map(summary).collect::<String>(),
            json!({ "reports": reports }),
        ))
    }
}
