mod contents;
mod difference;
mod listing;
mod unmodelled;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use rocsmith_audit::{Contents, MachineCode};
use rocsmith_build::stack_disassembler;
use rocsmith_catalog::{Request, TargetId};
use rocsmith_diagnostic::Result;
use serde_json::json;

use self::listing::Detail;
use crate::Context;
use crate::output::Reply;

/// A stack is resolved for some GPU, although its disassembler is the same for all.
const GPU_OF_EVERY_STACK: &str = "gfx906";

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
    /// List the instructions that the simulator lacks. Of a folder or a package, every file is read
    #[arg(long, conflicts_with = "diff")]
    unmodelled: bool,
    /// The stack whose llvm-objdump reads them [default: the first]
    #[arg(long, value_name = "NAME", requires = "unmodelled")]
    stack: Option<String>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let wanted =
            if self.target.is_empty() { None } else { Some(context.targets(&self.target)?) };
        let detail = if self.all { Detail::All } else { Detail::Brief };
        if self.unmodelled {
            return self.unmodelled(context, &wanted.unwrap_or_default(), detail);
        }
        let read = |path: &Path| -> Result<Contents> {
            let mut contents = Contents::read(&context.catalog, path, || context.engine())?;
            if let Some(wanted) = &wanted {
                contents.keep_only(&context.catalog, wanted);
            }
            Ok(contents)
        };
        let old = read(&self.file)?;
        Ok(match &self.diff {
            Some(new) => reply(context, &old.difference(&read(new)?), detail, difference::render),
            None => reply(context, &old, detail, contents::render),
        })
    }

    fn unmodelled(&self, context: &Context, wanted: &[TargetId], detail: Detail) -> Result<Reply> {
        let request = Request::new(context.targets(&[GPU_OF_EVERY_STACK.into()])?);
        let resolved = context.resolve(&Request { stack: self.stack.clone(), ..request })?;
        let engine = Arc::new(context.engine()?);
        let code = MachineCode::read(&context.catalog, &engine, &self.file, wanted)?;
        let targets = code.gaps(&stack_disassembler(&engine, &resolved)?)?;
        let json = json!({ "path": self.file.display().to_string(), "targets": targets });
        Ok(Reply::new(unmodelled::render(&targets, detail), json))
    }
}

/// An answer can have a million kernels, so only the form that is wanted is made.
fn reply<T: serde::Serialize>(
    context: &Context,
    answer: &T,
    detail: Detail,
    render: fn(&T, Detail) -> String,
) -> Reply {
    if context.wants_json() {
        Reply::new("", json!(answer))
    } else {
        Reply::new(render(answer, detail), json!({}))
    }
}
