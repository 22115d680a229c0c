mod dry_run;

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rocsmith_audit::{Install, cut, cut_hipblaslt};
use rocsmith_build::{
    BuildOptions, GEMM, HIPBLASLT, Kernels, LibraryOptions, Plan, PrefixBuild, Product, Run,
};
use rocsmith_catalog::Request;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_package::{SecondBuild, build_twice};
use rocsmith_report::{may_write_timeline, write_timeline};
use serde_json::{Value, json};

use crate::Context;
use crate::flags::{BundleFlags, LibraryFlags, LocalFlags, SetFlags, VerificationFlags};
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
    /// With `--component hipblaslt --kernels distro`, keep only the solutions that the calls in this
    /// log select, and one for every other size
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// The folder that gets a folder for each target
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    #[command(flatten)]
    verification: VerificationFlags,
    #[command(flatten)]
    local: LocalFlags,
    #[command(flatten)]
    bundles: BundleFlags,
    /// Only show the plan: components, versions, patches, and what would be downloaded
    #[arg(long, conflicts_with_all = ["from", "bundle", "check_reproducible", "timings"])]
    dry_run: bool,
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
        let requests = self.set.requests(context)?;
        let slims_hipblaslt = self.library.options()?.kernels == Kernels::Distro
            && requests.iter().any(|request| request.is_for(HIPBLASLT));
        if self.log.is_some() && !slims_hipblaslt {
            return Err(Error::bad_input("`--log` slims AMD's kernels for hipBLASLt").hint(
                "add `--component hipblaslt --kernels distro`; for rocBLAS, see `tune --log`",
            ));
        }
        if self.dry_run {
            let resolver = self.local.resolver(&context.data, &context.catalog)?;
            let plan = Plan::new(&resolver, &requests, self.options()?)?;
            plan.require_sources_used()?;
            plan.check()?;
            return dry_run::describe(&plan, &context.config()?);
        }
        if self.timings {
            may_write_timeline(&self.out)?;
        }
        let engine = self.bundles.engine(context)?;
        let result = context.journaled(&engine, || self.build(context, &engine, requests));
        // A failed build has a timeline too, but its own error comes first.
        if self.timings {
            let written = write_timeline(&engine.journal(), &self.out, engine.progress());
            if result.is_ok() {
                written?;
            }
        }
        result
    }

    fn options(&self) -> Result<BuildOptions> {
        let library = LibraryOptions { log: self.log.clone(), ..self.library.options()? };
        let verify = self.verification.options(Run::Available);
        Ok(BuildOptions { out: self.out.clone(), library, verify })
    }

    fn build(
        &self,
        context: &Context,
        engine: &Arc<Engine>,
        mut requests: Vec<Request>,
    ) -> Result<Reply> {
        let mut options = self.options()?;
        // The files that are cut out last as long as this does.
        let mut _install = None;
        if let Some(path) = &self.from {
            let is_one_library = requests.len() == 1 && context.recipe(&requests[0])?.is_none();
            if options.library.kernels != Kernels::Distro || !is_one_library {
                return Err(Error::bad_input("`--from` takes kernels that are already built")
                    .hint("add `--kernels distro`, and name no `--component` but hipblaslt"));
            }
            let install = Install::open(path, || context.engine())?;
            if requests[0].is_for(HIPBLASLT) {
                options.library.from = Some(cut_hipblaslt(&install, &requests[0].targets)?);
            } else {
                let (library, stack) =
                    cut(&context.catalog, &install, &self.set.audit_options(context, &install)?)?;
                requests[0].stack = Some(stack);
                options.library.from = Some(library);
            }
            _install = Some(install);
        }
        let resolver = self.local.resolver(&context.data, &context.catalog)?;
        let plan = Plan::new(&resolver, &requests, options)?;
        plan.require_sources_used()?;
        let builds = rocsmith_build::build(engine, &plan)?;
        let text = String::from_iter(builds.iter().map(PrefixBuild::to_string));
        let mut json = reports(&plan, &builds);
        if !self.check_reproducible {
            return Ok(Reply::new(text, json));
        }
        let second = build_twice(engine, plan)?;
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

/// `reports` has those of the components that were asked for. Unless the GEMM library is all that
/// was built, `gemm` and `dependencies` have those of the rest.
fn reports(plan: &Plan<'_>, builds: &[PrefixBuild]) -> Value {
    let mut requested = Vec::new();
    let mut dependencies = Vec::new();
    let mut gemm = Vec::new();
    for Product { component, report, .. } in builds.iter().flat_map(|build| &build.products) {
        if plan.nodes().iter().any(|node| node.is_requested && node.name() == component) {
            requested.push(report);
        } else if component == GEMM {
            gemm.push(report);
        } else {
            dependencies.push(report);
        }
    }
    if plan.nodes().iter().all(|node| node.name() == GEMM) {
        return json!({ "reports": requested });
    }
    json!({ "reports": requested, "dependencies": dependencies, "gemm": gemm })
}
