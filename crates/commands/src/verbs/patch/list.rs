use clap::Args;
use rocsmith_catalog::Patch;
use rocsmith_diagnostic::Result;
use serde_json::{Value, json};

use super::choice::PatchFlags;
use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    patches: PatchFlags,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let flags = &self.patches;
        let rows: Vec<(String, Value)> = match &flags.component {
            _ if flags.series.is_some() || flags.distro => self.of_series(context)?,
            Some(name) => {
                let version = flags.version(context, true)?;
                context
                    .catalog
                    .patches_of(name, version.as_deref())?
                    .into_iter()
                    .map(catalog_row)
                    .collect()
            }
            None => context.catalog.patches().iter().map(catalog_row).collect(),
        };
        let (text, patches): (String, Vec<_>) = rows.into_iter().unzip();
        let text = if patches.is_empty() { "there are no patches\n".to_owned() } else { text };
        Ok(Reply::new(text, json!({ "patches": patches })))
    }

    fn of_series(&self, context: &Context) -> Result<Vec<(String, Value)>> {
        let mut rows = Vec::new();
        for patch in self.patches.choose(context, true)?.series.patches {
            let name = &patch.name;
            let subject = patch.subject()?;
            let files = patch.paths()?;
            let lines = [subject.clone(), format!("changes {}", files.join(", "))];
            let json = json!({
                "name": name, "subject": subject, "files": files,
                "strip": patch.strip, "reverse": patch.reverse,
            });
            rows.push((entry(name, lines), json));
        }
        Ok(rows)
    }
}

fn catalog_row(patch: &Patch) -> (String, Value) {
    let Patch { id, component, subject, prerequisites, citation, backport, .. } = patch;
    let versions = patch.version_range();
    let mut lines =
        vec![subject.clone(), format!("for {component} {versions}; {}", citation.strength)];
    if !prerequisites.is_empty() {
        lines.push(format!("after {}", prerequisites.join(", ")));
    }
    if let Some(backport) = backport {
        let of = backport.repository.as_ref().map_or(String::new(), |url| format!(" of {url}"));
        lines.extend(backport.commit.as_ref().map(|commit| format!("commit {commit}{of}")));
        lines.extend(backport.reference());
        if !patch.can_be_applied() {
            lines.push("has no diff, so it can be named but not built".to_owned());
        }
    }
    let json = json!({
        "id": id, "name": format!("{id}.patch"), "component": component, "subject": subject,
        "description": patch.description, "versions": versions, "prerequisites": prerequisites,
        "origin": citation.source, "strength": citation.strength, "backport": backport,
        "has_diff": !patch.diff.is_empty(),
    });
    (entry(id, lines), json)
}

fn entry(name: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines = lines.into_iter().filter(|line| !line.is_empty());
    let lines = lines.map(|line| format!("    {}\n", line.replace(char::is_control, " ")));
    format!("{name}\n{}", lines.collect::<String>())
}
