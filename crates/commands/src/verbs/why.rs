use std::collections::BTreeMap;

use clap::Args;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{ActionRun, ResultSource};
use serde_json::json;

use crate::Context;
use crate::output::Reply;

/// More actions than this with one reason get one sentence.
const FEW: usize = 3;

#[derive(Args)]
pub(crate) struct Flags {
    /// Only the actions that have this in their names, each on a line of its own
    text: Option<String>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let here = std::env::current_dir().at("find", "the current folder")?;
        let mut journal = context.engine()?.last_journal(&here).ok_or_else(|| {
            Error::failed("nothing has been built from this folder")
                .hint("run `why` where `build`, `package` or `matrix run` ran")
        })?;
        let (count, mut groups) = (journal.actions.len(), BTreeMap::<_, Vec<&ActionRun>>::new());
        let wanted = self.text.as_deref().unwrap_or_default().to_lowercase();
        journal.actions.retain(|ran| ran.span.label.to_lowercase().contains(&wanted));
        journal
            .actions
            .iter()
            .for_each(|ran| groups.entry((&ran.reason, verb(ran))).or_default().push(ran));
        let mut text = String::new();
        for ((reason, verb), all) in groups {
            let (shown, more) = if all.len() > FEW && self.text.is_none() {
                all.split_at(1)
            } else {
                (&all[..], &[][..])
            };
            text.extend(
                shown
                    .iter()
                    .map(|ran| format!("\"{}\" {verb} because {reason}.\n", ran.span.label)),
            );
            if !more.is_empty() {
                text += &format!("  So it was for {} more, which `why TEXT` lists.\n", more.len());
            }
        }
        text += &format!("{count} were not in the cache, and {} were.\n", journal.cached);
        Ok(Reply::new(text, json!({ "actions": journal.actions, "cached": journal.cached })))
    }
}

fn verb(ran: &ActionRun) -> &'static str {
    match (ran.place, ran.failed) {
        (ResultSource::RemoteCache, _) => "was taken from the farm's cache",
        (ResultSource::Remote, false) => "ran on the farm",
        (_, false) => "ran",
        (_, true) => "ran, and failed,",
    }
}
