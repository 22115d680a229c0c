use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_patch::{PatchReport, PatchStatus};
use serde_json::json;

use super::Listing;
use super::choice::{GIVE_A_DIFF, PatchFlags};
use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// The unpacked source, which is only read [default: the component's locked source]
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    #[command(flatten)]
    patches: PatchFlags,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let Self { source, patches } = &self;
        let chosen = patches.choose(context, source.is_some())?;
        let nothing = patches.nothing_to_try(context, &chosen, source.is_some(), "checked")?;
        let source =
            patches.source(context, source.as_deref(), patches.stack.as_deref(), &chosen.series)?;
        let reports = source.files().check(&chosen.series.patches)?;

        let mut listing = Listing::default();
        for PatchReport { name, status, findings, after } in &reports {
            let causes =
                after.iter().map(|other| format!("perhaps because {other} does not apply"));
            listing.add(status, name, findings.iter().map(ToString::to_string).chain(causes));
        }
        let text = listing.finish(&format!("checked against {}", source.label()), &chosen.skipped);
        let json =
            json!({ "source": source.label(), "patches": reports, "skipped": chosen.skipped });
        Ok(Reply::new(text, json)
            .failing(nothing.or(refusal(&reports)).or(untried(&chosen.skipped))))
    }
}

/// A build could not apply such a patch either.
fn untried(skipped: &[String]) -> Option<Error> {
    if skipped.is_empty() {
        return None;
    }
    let error = Error::failed("patches that have no diff could not be checked");
    Some(skipped.iter().fold(error, Error::reason).hint(GIVE_A_DIFF))
}

fn refusal(reports: &[PatchReport]) -> Option<Error> {
    let failed = reports.iter().filter(|report| !report.status.applies()).count();
    if failed == 0 {
        return None;
    }
    let count = |status| reports.iter().filter(|report| report.status == status).count();
    let mut error =
        Error::failed(format!("{failed} of {} patches cannot be applied", reports.len()));
    if count(PatchStatus::Stale) > 0 {
        error = error.hint("`patch refresh` merges stale patches into this version");
    }
    if count(PatchStatus::Upstream) > 0 {
        error = error.hint("drop those that are already upstream");
    }
    if count(PatchStatus::Gone) == reports.len() {
        error =
            error.hint("is this the top folder of the source, and is `-pN` right in the series?");
    }
    Some(error)
}
