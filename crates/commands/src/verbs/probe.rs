use std::path::PathBuf;

use clap::Args;
use rocsmith_catalog::{ProbedCompiler, Probes};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Progress;
use rocsmith_pipeline::replace_file;
use rocsmith_probe::{Packaged, Summary, probe_packaged, probe_toolchain};
use serde_json::json;

use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// Only this compiler, such as `clang-16`; repeatable, and takes a list [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    compiler: Vec<String>,
    /// Only the compiler of this stack, in the sysroot that builds use; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "compiler")]
    stack: Vec<String>,
    /// Only the LLVM that is installed in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["compiler", "stack"])]
    toolchain: Option<PathBuf>,
    /// Record the results in manifests/probes/results.toml
    #[arg(long, conflicts_with_all = ["compiler", "stack", "toolchain"])]
    write: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let Context { data, catalog, .. } = context;
        let results = data.folder.as_ref().filter(|_| self.write).map(|it| it.join(Probes::RESULTS));
        if self.write && results.is_none() {
            return Err(Error::bad_input("the results inside an installed rocsmith cannot be changed")
                .hint("pass `--data DIR` with a checkout, or run `cargo xtask probe` in one"));
        }
        let findings = match &self.toolchain {
            Some(folder) => vec![probe_toolchain(catalog, folder, &Progress::stderr())?.findings],
            None => probe_packaged(&context.engine()?, catalog, &self.compilers(context)?)?,
        };
        let summary = Summary::new(catalog, findings, !self.write);
        let mut text = summary.to_string();
        if let Some(path) = results {
            let compilers = summary.compilers.iter().map(|it| it.compiler.clone());
            replace_file(&path, &ProbedCompiler::to_toml(&compilers.collect::<Vec<_>>()))?;
            text += &format!("wrote {}\n", path.display());
        }
        Ok(Reply::new(text, json!(summary)).failing(summary.error()))
    }

    fn compilers(&self, Context { data, catalog, .. }: &Context) -> Result<Vec<Packaged>> {
        let mut names = [self.compiler.clone(), self.stack.clone()].concat();
        names.sort();
        names.dedup();
        if names.is_empty() {
            names.extend(catalog.probes().compilers.iter().map(|it| it.name.clone()));
        }
        let find = |name: &String| match self.stack.is_empty() {
            true => Packaged::listed(data, catalog, name),
            false => Packaged::of_stack(data, catalog.stack(Some(name))?),
        };
        names.iter().map(find).collect()
    }
}
