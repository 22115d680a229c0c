use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_pipeline::{LibraryFolder, VerifyOptions, problem_types};
use serde_json::json;

use crate::Context;
use crate::flags::{RunFlag, Sample, SetFlags};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// A library folder, or a prefix with one in lib/rocblas/library. It must serve each
    /// `--target`; without one, each GPU that it has an entry file for is checked
    path: PathBuf,
    #[command(flatten)]
    set: SetFlags,
    /// The problem types that it must serve; takes a list [default: all]
    #[arg(long, value_name = "TYPES")]
    types: Vec<String>,
    /// Where to run its kernels
    #[arg(long, value_name = "WHERE", default_value = "none", ignore_case = true)]
    run: RunFlag,
    /// Run this many kernels of each library file, or `all` [default: 4]
    #[arg(long, value_name = "N")]
    sample: Option<Sample>,
    /// Allow a layout that the stack cannot load, for a rocBLAS or runtime that is built otherwise
    #[arg(long)]
    any_layout: bool,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        if self.sample.is_some() && self.run == RunFlag::None {
            return Err(Error::bad_input("`--sample` has no effect when no kernel is run")
                .hint("add `--run sim`"));
        }
        let (folder, types) = (LibraryFolder::existing(&self.path)?, problem_types(&self.types)?);
        let named =
            if self.set.target.is_empty() { &folder.processors()? } else { &self.set.target };
        if named.is_empty() {
            return Err(Error::failed(format!("{} holds no library", self.path.display()))
                .reason("it has no TensileLibrary_lazy_<gfx>.dat, nor any other entry file")
                .hint("name a library folder or its prefix, such as `dist/gfx1100`"));
        }
        let stack = context.stack(&self.set.request_for(context, named)?)?;
        let mut options = VerifyOptions::default();
        (options.run, options.any_layout) = (self.run.into(), self.any_layout);
        options.selection = self.sample.map_or(Sample::DEFAULT, |sample| sample.0);

        let (mut text, mut results) = (String::new(), Vec::new());
        let (mut to_send, mut failure) = (Vec::new(), None);
        for target in &Vec::from_iter(stack.targets().iter().flat_map(|it| stack.gpus(it))) {
            let files = stack.installed_library(target, &folder)?;
            let verification = if self.run == RunFlag::Gpu {
                let gpu = stack.hardware(target)?;
                let (result, outcome) = stack.verify_on(&gpu, target, &files, &types, options)?;
                to_send.push(result);
                let Ok(verification) = outcome else {
                    failure = outcome.err();
                    break;
                };
                verification
            } else {
                stack.verify(target, &files, &types, options)?
            };
            text += &format!("{target}: sound\n{verification}");
            results.push(json!({ "target": target, "verification": verification }));
        }
        Ok(Reply::new(text, json!({ "targets": results, "hardware_results": to_send }))
            .failing(failure))
    }
}
