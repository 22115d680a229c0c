use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_package::{Original, Rebuilt};
use serde_json::json;

use crate::Context;
use crate::flags::{BundleFlags, LocalFlags};
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// A .deb, .rpm, .conda or tarball that `package` wrote
    package: PathBuf,
    /// Keep the new package in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    bundles: BundleFlags,
    #[command(flatten)]
    local: LocalFlags,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let engine = self.bundles.engine(context)?;
        let original = Original::open(&engine, &self.package)?;
        let catalog = original.data().catalog()?;
        let resolver = self.local.resolver(original.data(), &catalog)?;
        let rebuilt =
            original.rebuild(&resolver, &context.resolver(), &engine, self.out.as_deref())?;
        let Rebuilt { package, sha256, rebuilt_sha256, actions, .. } = &rebuilt;
        let verdict = if rebuilt.identical { "the same bytes" } else { "other bytes" };
        let text = format!(
            "{package}: {actions} actions in an empty cache gave {verdict}\n  original   {sha256}\n  rebuilt    {rebuilt_sha256}\n"
        );
        Ok(Reply::new(text, json!(rebuilt)).failing(rebuilt.error()))
    }
}
