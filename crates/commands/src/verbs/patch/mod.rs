//! The verbs that work on patches.

mod check;
mod choice;
mod list;
mod refresh;

use std::fmt::Display;

use clap::Subcommand;
use rocsmith_diagnostic::Result;

use crate::Context;
use crate::output::Reply;

#[derive(Subcommand)]
pub(crate) enum Verb {
    /// Say which patches apply to a source, and why the others do not, without touching it
    Check(check::Flags),
    /// List rocsmith's patches, or those of a series
    List(list::Flags),
    /// Rebase patches onto a new version of their source, by a three-way merge
    Refresh(refresh::Flags),
}

impl Verb {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Check(flags) => flags.run(context),
            Self::List(flags) => flags.run(context),
            Self::Refresh(flags) => flags.run(context),
        }
    }
}

/// Patches with a status each, and indented details below.
#[derive(Default)]
struct Listing {
    text: String,
    counts: Vec<(String, usize)>,
}

impl Listing {
    fn add(&mut self, status: impl Display, name: &str, details: impl Iterator<Item: Display>) {
        let status = status.to_string();
        self.text += &format!("{status:<21} {name}\n");
        self.text.extend(details.map(|detail| format!("    {detail}\n")));
        match self.counts.iter_mut().find(|(known, _)| *known == status) {
            Some((_, count)) => *count += 1,
            None => self.counts.push((status, 1)),
        }
    }

    /// The listing, then a line that starts with `source` and counts each status.
    fn finish(mut self, source: &str, skipped: &[String]) -> String {
        for name in skipped {
            self.add("skipped", name, ["it names a pull request, and has no diff"].iter());
        }
        let counts = self.counts.iter().map(|(status, count)| format!("{status}: {count}"));
        let counts = counts.collect::<Vec<_>>().join(", ");
        let counts = if counts.is_empty() { "no patch was tried" } else { &counts };
        format!("{}{source}\n    {counts}\n", self.text)
    }
}
