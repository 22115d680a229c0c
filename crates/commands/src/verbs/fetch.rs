use std::collections::BTreeSet;

use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_pipeline::can_build;
use serde_json::json;

use crate::Context;
use crate::flags::{KernelsFlag, SetFlags};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    /// Whose kernels the build will have
    #[arg(long, value_name = "WHOSE", default_value = "native", ignore_case = true)]
    kernels: KernelsFlag,
    /// A further layer of the stack, such as `rocblas-tests` for `exec` and `test`; repeatable
    #[arg(long, value_name = "NAME")]
    layer: Vec<String>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut targets = self.set.target.clone();
        // All targets are built from the same files, so none has to be named.
        if targets.is_empty() {
            let all = context.catalog.targets().processors().filter(|each| can_build(each));
            targets.extend(all.map(|processor| processor.name.clone()));
            let resolves = |name: &String| {
                let request = self.set.request_for(context, std::slice::from_ref(name));
                request.is_ok_and(|request| context.catalog.supply(&request).is_ok())
            };
            // No compiler knows them all. If none is served, the first one's error says why.
            let served = Vec::from_iter(targets.iter().filter(|name| resolves(name)).cloned());
            targets =
                if served.is_empty() { targets.into_iter().take(1).collect() } else { served };
        }
        let request = self.set.request_for(context, &targets)?;
        let (stack, files) = match context.recipe(&request)? {
            Some(recipe) => {
                let stack = context.stack(&recipe.complete(&context.catalog, &request)?)?;
                let mut files = stack.recipe_downloads(&recipe, self.kernels.into())?;
                for layer in &self.layer {
                    files.extend(stack.layer_files(layer)?);
                }
                (stack, Vec::from_iter(BTreeSet::from_iter(files)))
            }
            None => {
                let stack = context.stack(&request)?;
                let files = stack.downloads(self.kernels.into(), &self.layer)?;
                (stack, files)
            }
        };
        let downloaded = stack.engine().fetch(&files)?;
        stack.fetch_backports()?;
        let (count, bytes) =
            (files.len(), files.iter().map(|file| file.digest.size()).sum::<u64>());
        let megabytes = bytes / 1_000_000;
        Ok(Reply::new(
            format!(
                "the cache has all {count} files ({megabytes} MB); {downloaded} were downloaded now\n"
            ),
            json!({ "files": count, "bytes": bytes, "downloaded": downloaded }),
        ))
    }
}
