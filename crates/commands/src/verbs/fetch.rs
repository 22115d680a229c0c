use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rocsmith_build::{LibraryOptions, can_build};
use rocsmith_catalog::{Host, Request};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Inputs};
use rocsmith_package::Original;
use rocsmith_patch::Commit;
use serde_json::json;

use crate::Context;
use crate::flags::{KernelsFlag, SetFlags, SiteFlags};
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
    /// Pack it all into this file too, for a machine with no network
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// The architecture of the machine that will build, such as arm64 [default: this one's]
    #[arg(long, value_name = "ARCH")]
    host: Option<String>,
    /// Fetch what `rebuild` needs for this package
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["SetFlags", "kernels", "layer", "host"])]
    package: Option<PathBuf>,
    #[command(flatten)]
    site: SiteFlags,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let engine = Arc::new(context.engine()?);
        self.bundle.iter().try_for_each(|path| engine.may_write_bundle(path))?;
        let inputs = match &self.package {
            Some(path) => {
                let original = Original::open(&engine, path)?;
                let catalog = original.data().catalog()?;
                let site = self.site.site(original.data(), &catalog)?;
                original.inputs(&site, &context.site(), &engine)?
            }
            None => self.inputs(context, &engine)?,
        };
        let downloaded = engine.fetch(&Vec::from_iter(inputs.files.iter().cloned()))?;
        engine.fetch_attachments(&inputs)?;
        let (count, bytes) =
            (inputs.files.len(), inputs.files.iter().map(|it| it.digest.size()).sum::<u64>());
        let megabytes = bytes / 1_000_000;
        let mut text = format!(
            "the cache has all {count} files ({megabytes} MB); {downloaded} were downloaded now\n"
        );
        let mut json = json!({ "files": count, "bytes": bytes, "downloaded": downloaded });
        if let Some(path) = &self.bundle {
            let size = engine.write_bundle(&inputs, path)?;
            text += &format!(
                "{} has them ({} MB); name it with `--bundle`\n",
                path.display(),
                size / 1_000_000
            );
            json["bundle"] = json!({ "file": path, "bytes": size });
        }
        Ok(Reply::new(text, json))
    }

    fn inputs(&self, context: &Context, engine: &Arc<Engine>) -> Result<Inputs<Commit>> {
        let host = self.host.as_deref().map_or_else(Host::current, Host::parse)?;
        let site = self.site.site(&context.data, &context.catalog)?;
        let (stack, recipe) = site.plan(engine.clone(), &self.request(context)?)?;
        stack.require_sources_used(recipe.as_ref())?;
        let (stack, mut library) = (stack.for_host(host)?, LibraryOptions::default());
        library.kernels = self.kernels.into();
        let mut inputs = stack.inputs(recipe.as_ref(), &library)?;
        for layer in &self.layer {
            inputs.files.extend(stack.layer_files(layer)?);
        }
        Ok(inputs)
    }

    fn request(&self, context: &Context) -> Result<Request> {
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
        self.set.request_for(context, &targets)
    }
}
