use std::path::PathBuf;

use clap::{ArgGroup, Args};
use rocsmith_build::refresh_into;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_patch::{RefreshStatus, Refreshed};
use serde_json::json;

use super::Listing;
use super::choice::{Chosen, PatchFlags, Source};
use crate::Context;
use crate::output::Reply;

#[derive(Args)]
#[command(group(ArgGroup::new("new").required(true).args(["source", "onto"])))]
pub(crate) struct Flags {
    /// The new version, which is only read
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// The stack whose locked source is the new version
    #[arg(long, value_name = "STACK", requires = "component")]
    onto: Option<String>,
    /// The unpatched version that the patches apply to [default: the component's locked source]
    #[arg(long, value_name = "DIR")]
    base: Option<PathBuf>,
    #[command(flatten)]
    patches: PatchFlags,
    /// Where the patches are written; it can be their own folder
    #[arg(long, value_name = "DIR", default_value = "dist/patches")]
    out: PathBuf,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let Self { source, onto, base, patches, out } = &self;
        let chosen = patches.choose(context, base.is_some())?;
        if let Some(error) =
            patches.nothing_to_try(context, &chosen, base.is_some(), "refreshed")?
        {
            return Err(error);
        }
        let Chosen { series, skipped, headers } = chosen;
        let new = patches.source(context, source.as_deref(), onto.as_deref(), &series)?;
        let base = if base.is_some() || patches.component.is_some() {
            Some(patches.source(context, base.as_deref(), patches.stack.as_deref(), &series)?)
        } else {
            None
        };
        let cache = context.cache_for_records();
        let results = refresh_into(
            out,
            cache,
            &series,
            &headers,
            base.as_ref().map(Source::files),
            new.files(),
        )?;

        let mut listing = Listing::default();
        for Refreshed { name, status, findings, conflicts, .. } in &results {
            let edits = conflicts.iter().map(|conflict| out.join("conflicts").join(&conflict.name));
            let edits = edits.map(|path| format!("edit {}", path.display()));
            listing.add(status, name, findings.iter().map(ToString::to_string).chain(edits));
        }
        let base = base.as_ref().map(Source::label);
        let from = base.as_ref().map_or(String::new(), |base| format!(" from {base}"));
        let done = format!("rebased{from} onto {}, into {}", new.label(), out.display());
        let json = json!({
            "source": new.label(), "base": base, "out": out.to_string_lossy(),
            "patches": results, "skipped": skipped,
        });
        let error = refusal(&results, base.is_some());
        Ok(Reply::new(listing.finish(&done, &skipped), json).failing(error))
    }
}

fn refusal(results: &[Refreshed], has_base: bool) -> Option<Error> {
    let failed: Vec<_> =
        results.iter().filter(|patch| patch.status == RefreshStatus::Conflict).collect();
    if failed.is_empty() {
        return None;
    }
    let error =
        Error::failed(format!("{} of {} patches cannot be merged", failed.len(), results.len()))
            .reason("those are as they were, and no existing file was replaced");
    let hint = if !has_base {
        "pass `--base DIR`, with the unpatched version that they apply to"
    } else if failed.iter().any(|patch| !patch.conflicts.is_empty()) {
        "resolve the marked lines in the files named above, then run this command again"
    } else {
        "edit those patches or drop them, then run this command again"
    };
    Some(error.hint(hint))
}
