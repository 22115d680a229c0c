use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rocsmith_audit::{Install, cut};
use rocsmith_build::{BuildOptions, Kernels, RecipeBuild, Report, Run};
use rocsmith_catalog::Request;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_package::{SecondBuild, build_twice};
use rocsmith_report::{may_write_timeline, write_timeline};
use serde_json::{Value, json};

use crate::Context;
use crate::flags::{BundleFlags, LibraryFlags, ProofFlags, SetFlags, SiteFlags};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    #[command(flatten)]
    library: LibraryFlags,
    /// With `--kernels distro`, cut the targets out of this library folder, prefix or package
    #[arg(long, value_name = "PATH", conflicts_with_all = ["toolchain", "source"])]
    from: Option<PathBuf>,
    /// The folder that gets a folder for each target
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    #[command(flatten)]
    proof: ProofFlags,
    #[command(flatten)]
    site: SiteFlags,
    #[command(flatten)]
    bundles: BundleFlags,
    /// Then build again in an empty cache, under other paths, clock, user and job count, and compare
    #[arg(long)]
    check_reproducible: bool,
    /// Write timings.html and timings.trace.json, which Perfetto opens, in `--out`
    #[arg(long)]
    timings: bool,
    /// Use the lock as it is. A build always does: only `update` changes a lock
    #[arg(long)]
    locked: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let request = self.set.request(context)?;
        if self.timings {
            may_write_timeline(&self.out)?;
        }
        let engine = self.bundles.engine(context)?;
        let reply = context.journaled(&engine, || self.build(context, &engine, request));
        let timed =
            self.timings.then(|| write_timeline(&engine.journal(), &self.out, engine.progress()));
        reply.and_then(|reply| timed.transpose().map(|_| reply))
    }

    fn build(
        &self,
        context: &Context,
        engine: &Arc<Engine>,
        mut request: Request,
    ) -> Result<Reply> {
        let mut options = BuildOptions::default();
        (options.out, options.library) = (self.out.clone(), self.library.options()?);
        options.verify = self.proof.options(Run::Available);
        // The files that are cut out last as long as this does.
        let mut _install = None;
        if let Some(path) = &self.from {
            if options.library.kernels != Kernels::Distro || context.recipe(&request)?.is_some() {
                return Err(Error::bad_input("`--from` takes kernels that are already built")
                    .hint("add `--kernels distro`, and name no `--component`"));
            }
            let install = Install::open(path, || context.engine())?;
            let (donor, stack) =
                cut(&context.catalog, &install, &self.set.audit_options(context, &install)?)?;
            (request.stack, options.library.from) = (Some(stack), Some(donor));
            _install = Some(install);
        }
        let site = self.site.site(&context.data, &context.catalog)?;
        let (stack, recipe) = site.plan(engine.clone(), &request)?;
        stack.require_sources_used(recipe.as_ref())?;

        let summary = |report: &Report| {
            let folder = options.out.join(report.target().folder_name());
            format!("{}: built in {}\n{report}", report.target(), folder.display())
        };
        let (text, mut json) = match recipe {
            Some(recipe) => by_recipe(&stack.build_component(&recipe, &options)?, summary),
            None => {
                let reports = stack.build(&options)?;
                (reports.iter().map(summary).collect(), json!({ "reports": reports }))
            }
        };
        if !self.check_reproducible {
            return Ok(Reply::new(text, json));
        }
        let second = build_twice(&site, engine, &request, &options)?;
        json["second_build"] = json!(second);
        json["reproducible"] = second.error().is_none().into();
        Ok(Reply::new(text + &compared(&second), json).failing(second.error()))
    }
}

fn compared(second: &SecondBuild) -> String {
    let verdict = match second.error() {
        None => format!("reproducible: a second build gave the same {} files", second.files),
        Some(_) => "not reproducible".to_owned(),
    };
    let mut text = format!("{verdict}\n  varied     {}\n", second.varied.join(", "));
    if !second.skipped.is_empty() {
        text += &format!("  skipped    {}: there is no sandbox\n", second.skipped.join(", "));
    }
    text
}

fn by_recipe(builds: &[RecipeBuild], summary: impl Fn(&Report) -> String) -> (String, Value) {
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
    (text, json)
}
