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
        let count = journal.actions.len();
        let wanted = self.text.as_deref().unwrap_or_default().to_lowercase();
        journal.actions.retain(|run| run.span.label.to_lowercase().contains(&wanted));
        let mut labels_by_cause = BTreeMap::<_, Vec<&str>>::new();
        for run in &journal.actions {
            labels_by_cause.entry((&run.reason, verb(run))).or_default().push(&run.span.label);
        }
        let mut text = String::new();
        for ((reason, verb), labels) in labels_by_cause {
            let is_summarised = labels.len() > FEW && self.text.is_none();
            let shown = if is_summarised { 1 } else { labels.len() };
            for label in &labels[..shown] {
                text += &format!("\"{label}\" {verb} because {reason}.\n");
            }
            if is_summarised {
                let more = labels.len() - shown;
                text += &format!("  So it was for {more} more, which `why TEXT` lists.\n");
            }
        }
        text += &format!("{count} were not in the cache, and {} were.\n", journal.cached);
        Ok(Reply::new(text, json!({ "actions": journal.actions, "cached": journal.cached })))
    }
}

fn verb(run: &ActionRun) -> &'static str {
    match (run.place, run.failed) {
        (ResultSource::RemoteCache, _) => "was taken from the farm's cache",
        (ResultSource::Remote, false) => "ran on the farm",
        (_, false) => "ran",
        (_, true) => "ran, and failed,",
    }
}
