use std::path::PathBuf;

use clap::Args;
use rocsmith_audit::{Install, cut};
use rocsmith_catalog::Recipe;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_pipeline::{BuildOptions, Donor, Kernels, RecipeBuild, Report, Run, Stack};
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
    /// With `--kernels distro`, cut the targets out of this library folder, prefix or package
    #[arg(long, value_name = "PATH", conflicts_with = "toolchain")]
    from: Option<PathBuf>,
    /// The folder that gets a folder for each target
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    /// Where to run the kernels [default: the simulator, and a matching GPU if there is one]
    #[arg(long, value_name = "WHERE", ignore_case = true)]
    run: Option<RunFlag>,
    /// Run this many kernels of each library file, or `all` [default: all; 4 of the distro's]
    #[arg(long, value_name = "N")]
    sample: Option<Sample>,
    /// Compile with the LLVM that is installed in this folder, and this machine's CMake and Ninja
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// Use the lock as it is. A build always does: only `update` changes a lock
    #[arg(long)]
    locked: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut request = self.set.request(context)?;
        let recipe = context.recipe(&request)?;
        if let Some(recipe) = &recipe {
            request = recipe.complete(&context.catalog, &request)?;
        }
        if let Some(path) = &self.from {
            if self.library.options()?.kernels != Kernels::Distro || recipe.is_some() {
                return Err(Error::bad_input("`--from` takes kernels that are already built")
                    .hint("add `--kernels distro`, and name no `--component`"));
            }
            let install = Install::open(path, || context.engine())?;
            let (donor, stack) =
                cut(&context.catalog, &install, &self.set.audit_options(context, &install)?)?;
            request.stack = Some(stack);
            return self.build(&context.stack(&request)?, None, Some(donor));
        }
        let Some(folder) = &self.toolchain else {
            return self.build(&context.stack(&request)?, recipe, None);
        };
        let toolchain = context.toolchain(folder)?;
        let request = toolchain.findings.compiler.named_in(&request)?;
        let (catalog, compiler) = (toolchain.catalog(&context.catalog), toolchain.compiler()?);
        let stack = Stack::resolve(context.engine()?.into(), &context.data, &catalog, &request)?;
        self.build(&stack.with_installed(&compiler)?, recipe, None)
    }

    fn build(
        &self,
        stack: &Stack<'_>,
        recipe: Option<Recipe>,
        from: Option<Donor>,
    ) -> Result<Reply> {
        let mut options = BuildOptions::default();
        options.out.clone_from(&self.out);
        options.library = self.library.options()?;
        options.library.from = from;
        options.verify.run = self.run.map_or(Run::Available, Run::from);
        options.verify.selection = match (self.sample, options.library.kernels) {
            (Some(Sample(selection)), _) => selection,
            (None, Kernels::Native) => Selection::All,
            (None, Kernels::Distro) => Sample::DEFAULT,
        };
        let summary = |report: &Report| {
            let folder = options.out.join(report.target().folder_name());
            format!("{}: built in {}\n{report}", report.target(), folder.display())
        };
        if let Some(recipe) = recipe {
            return Ok(by_recipe(&stack.build_component(&recipe, &options)?, summary));
        }
        let reports = stack.build(&options)?;
        Ok(Reply::new(
            reports.iter().map(summary).collect::<String>(),
            json!({ "reports": reports }),
        ))
    }
}

fn by_recipe(builds: &[RecipeBuild], summary: impl Fn(&Report) -> String) -> Reply {
    let mut text = String::new();
    for RecipeBuild { folder, report, dependencies, gemm, .. } in builds {
        text.extend(gemm.iter().map(&summary));
        for report in dependencies.iter().chain([report]) {
            text += &format!("{}: built in {}\n{report}", report.component(), folder.display());
        }
    }
    let json = json!({
        "reports": Vec::from_iter(builds.iter().map(|it| &it.report)),
        "dependencies": Vec::from_iter(builds.iter().flat_map(|it| &it.dependencies)),
        "gemm": Vec::from_iter(builds.iter().flat_map(|it| &it.gemm)),
    });
    Reply::new(text, json)
}
