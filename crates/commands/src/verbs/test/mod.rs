mod cases;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use rocsmith_build::{Evidence, GEMM, HIPBLASLT, SuiteRun, Tested};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Content, OutputFile};
use rocsmith_hip_sim::suite::{Report, is_junit};
use serde_json::json;

use self::cases::CaseFlags;
use crate::Context;
use crate::flags::{InstallFlags, SetFlags, UseFlags, for_running};
use crate::output::Reply;

#[derive(Args)]
#[command(mut_arg("component", |flag| flag.help(
    "Whose suite: ggml, or a library such as rocblas, rocprim or hipblaslt, on the distro's build \
     unless `--prefix` has one; hipblaslt also takes `--kernels native` [default: gemm, which is rocBLAS's GEMM tests on our library]"
)))]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    #[command(flatten)]
    library: UseFlags,
    #[command(flatten)]
    install: InstallFlags,
    /// Test this machine's own packages, with the LLVM in this folder
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// In place of rocblas-test, have rocblas-bench check every GEMM function in every type
    #[arg(long, conflicts_with_all = ["routines", "sample", "seed", "work_limit"])]
    bench: bool,
    #[command(flatten)]
    cases: CaseFlags,
    /// Write JUnit's XML to this file too, or with `-` in place of the text
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (mut request, target) = self.set.single_request(context)?;
        // Nothing of the component is built, so the set is that of the GEMM library.
        let component = request.component.take().map(|name| name.trim().to_ascii_lowercase());
        let component = component.unwrap_or_else(|| GEMM.to_owned());
        let is_gemm = component == GEMM;
        let upstream = context.catalog.suite(if is_gemm { "rocblas" } else { &component })?;
        self.check(&upstream.name)?;
        let suite = self.cases.suite(upstream, is_gemm, self.bench)?;
        let junit = self.junit_file(context)?;
        if upstream.name != "rocblas" {
            let stack = context.catalog.stack_with_suite(upstream, request.stack.as_deref())?;
            request.stack = Some(stack.name.clone());
        }

        let resolver = for_running(context, self.toolchain.as_deref())?;
        let mut resolved = resolver.resolve(&request)?;
        let engine = Arc::new(context.engine()?);
        let layer = SuiteRun::layer(upstream, self.bench);
        self.install.apply(context, &engine, &mut resolved, layer)?;
        let library = match is_gemm || self.bench || self.library.is_given() {
            true if component == HIPBLASLT => {
                Some(self.library.hipblaslt_folder(&engine, &resolved, &request.targets)?)
            }
            true => Some(self.library.folder(&engine, &resolved, &target)?),
            false => None,
        };
        let problems = self.library.make.options()?.problem_types;
        let run = SuiteRun {
            upstream,
            suite: &suite,
            target: &target,
            library: library.as_ref(),
            bench: self.bench.then_some(&problems[..]),
        };
        if let (Some(prefix), Some(name)) = (&self.library.prefix, &upstream.library)
            && run.tested() == Tested::Packages
            && !is_gemm
        {
            let prefix = prefix.display();
            let note = format!("note: {prefix} has no lib/{name}, so the distro's is tested");
            engine.progress().message(note);
        }
        let report = run.run(&engine, &resolved)?;

        let program = if self.bench { "rocblas-bench" } else { &upstream.program };
        let title = format!("{program} on a simulated {target}");
        let text = match (&junit, &self.junit) {
            (None, Some(_)) => report.to_junit(&title)?,
            _ => format!("{title}\n{}", text::describe(&report)),
        };
        if let Some(file) = &junit {
            file.write(Content::bytes(report.to_junit(&title)?))?;
        }
        let json = json!({
            "target": target,
            "evidence": Evidence::Simulated,
            "component": component,
            "stack": resolved.manifest().name,
            "tested": run.tested(),
            "program": program,
            "suite": (!self.bench).then_some(&suite),
            "report": report,
        });
        Ok(Reply::new(text, json).failing(failure(program, &report)))
    }

    fn check(&self, suite: &str) -> Result<()> {
        if self.bench && suite != "rocblas" {
            return Err(
                Error::bad_input("`--bench` checks a GEMM library").hint("drop `--component`")
            );
        }
        if !self.bench && !self.library.make.types.is_empty() {
            return Err(Error::bad_input(format!(
                "{suite}'s tests need a library with every type"
            ))
            .hint("drop `--types`, or add `--bench`"));
        }
        Ok(())
    }

    /// The file for `--junit`, unless that is not given or is `-`.
    fn junit_file(&self, context: &Context) -> Result<Option<OutputFile>> {
        let Some(path) = &self.junit else { return Ok(None) };
        if path == Path::new("-") {
            if context.wants_json() {
                return Err(Error::bad_input("`--json` and `--junit -` both want stdout")
                    .hint("give `--junit` the name of a file"));
            }
            return Ok(None);
        }
        let file = OutputFile {
            path: path.clone(),
            cache: context.cache_for_records(),
            owner: "junit",
            writer: "`--junit`",
            is_ours: is_junit,
        };
        file.check()?;
        Ok(Some(file))
    }
}

fn failure(program: &str, report: &Report) -> Option<Error> {
    let none_ran = || Error::failed(format!("no case of {program} ran"));
    (!report.is_success()).then(|| match (report.failed.len(), report.skipped.len()) {
        (0, 0) => none_ran().hint("check `--filter`, whose patterns must match a whole name"),
        (0, _) => {
            none_ran().hint("take a larger `--sample`, or raise the limit that they were over")
        }
        (count, _) => Error::failed(format!("{program} failed {count} of its cases")),
    })
}
