use std::path::{Path, PathBuf};

use clap::Args;
use rocsmith_audit::Contents;
use rocsmith_diagnostic::Result;
use serde_json::json;

use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// A code object, a bundle, a shared library, an archive, bitcode or a .dat file; or an
    /// install, as `verify` takes it
    file: PathBuf,
    /// Show what an upgrade from FILE to this one gains and loses
    #[arg(long, value_name = "NEW")]
    diff: Option<PathBuf>,
    /// Show only these GPUs; repeatable, and takes a list
    #[arg(long, value_name = "T")]
    target: Vec<String>,
    /// List every kernel
    #[arg(long)]
    all: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let wanted =
            if self.target.is_empty() { None } else { Some(context.targets(&self.target)?) };
        let read = |path: &Path| -> Result<Contents> {
            let mut contents = Contents::read(&context.catalog, path, || context.engine())?;
            if let Some(wanted) = &wanted {
                contents.keep_only(&context.catalog, wanted);
            }
            Ok(contents)
        };
        let old = read(&self.file)?;
        Ok(match &self.diff {
            Some(new) => self.reply(context, &old.difference(&read(new)?)),
            None => self.reply(context, &old),
        })
    }

    /// An answer can have a million kernels, so only the form that is wanted is made.
    fn reply(
        &self,
        context: &Context,
        answer: &(impl std::fmt::Display + serde::Serialize),
    ) -> Reply {
        match (context.wants_json(), self.all) {
            (true, _) => Reply::new("", json!(answer)),
            (false, true) => Reply::new(format!("{answer:#}"), json!({})),
            (false, false) => Reply::new(answer.to_string(), json!({})),
        }
    }
}
