use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use rocsmith_build::{GEMM, NOT_SIMULATED, can_build};
use rocsmith_catalog::{Answer, Request, Verdict};
use rocsmith_diagnostic::{Error, Result};
use serde_json::{Value, json};

use crate::Context;
use crate::flags::SetFlags;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    set: SetFlags,
    /// A feature that the set must have, such as `dot10-insts` or `gcc/16-workers-a-gang`
    #[arg(long, value_name = "FEATURE", value_delimiter = ',')]
    need: Vec<String>,
    /// Probe the LLVM that is installed in this folder, and say what moving to it changes
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
}

/// The answer for one component.
struct Checked {
    verdict: Verdict,
    text: String,
    json: Value,
    conflict: Option<Error>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut all = Vec::new();
        for request in self.set.requests(context)? {
            all.push(self.check(context, request)?);
        }
        if all.len() == 1 {
            let Checked { text, json, conflict, .. } = all.remove(0);
            return Ok(Reply::new(text, json).failing(conflict));
        }
        let verdict = [Verdict::No, Verdict::Unknown]
            .into_iter()
            .find(|verdict| all.iter().any(|checked| checked.verdict == *verdict))
            .unwrap_or(Verdict::Yes);
        let text = String::from_iter(all.iter().map(|checked| checked.text.as_str()));
        let answers = Vec::from_iter(all.iter().map(|checked| &checked.json));
        let conflicts = Vec::from_iter(all.iter().filter_map(|checked| checked.conflict.as_ref()));
        let error = conflicts.first().map(|first| {
            let count = format!("{} of the {} components", conflicts.len(), all.len());
            let error = Error::failed(format!("{count} are not known to work")).hints_of(first);
            conflicts.iter().fold(error, |error, conflict| {
                error.reason(format!("{}: {}", conflict.headline(), conflict.reasons().join("; ")))
            })
        });
        Ok(Reply::new(text, json!({ "verdict": verdict, "components": answers })).failing(error))
    }

    fn check(&self, context: &Context, mut request: Request) -> Result<Checked> {
        request.need.clone_from(&self.need);
        if let Some(component) = &request.component {
            check_recipes(context, &component.trim().to_ascii_lowercase())?;
        }
        let (answer, upgrade) = match &self.toolchain {
            Some(folder) => {
                let compiler = context.toolchain(folder)?.findings.compiler;
                let (answer, upgrade) = context.catalog.resolve_with(&compiler, &request)?;
                (answer, Some(upgrade))
            }
            None => (context.catalog.resolve(&request)?, None),
        };
        let mut json = json!(answer);
        let mut changes = String::new();
        if let Some(upgrade) = upgrade {
            json["upgrade"] = json!(upgrade);
            changes = upgrade.to_string();
        }
        Ok(match answer {
            Answer::Compatible(set) => {
                let mut text = format!("{}\n", set.to_string().trim_end());
                for target in &set.targets {
                    if set.component == GEMM && !can_build(target.processor()) {
                        text += &format!(
                            "note: `build` cannot make a library for {target}: {NOT_SIMULATED}\n"
                        );
                    }
                }
                Checked { verdict: Verdict::Yes, text: text + &changes, json, conflict: None }
            }
            Answer::Conflict(conflict) => {
                let verdict = conflict.verdict;
                Checked { verdict, text: changes, json, conflict: Some(conflict.into()) }
            }
        })
    }
}

/// Fails if the recipe of `component`, or of anything that it depends on, cannot be read. The
/// resolver reads only a few of a recipe's keys, and would call a broken one compatible.
fn check_recipes(context: &Context, component: &str) -> Result<()> {
    let mut waiting = vec![component.to_owned()];
    let mut seen = BTreeSet::new();
    while let Some(name) = waiting.pop() {
        if seen.insert(name.clone())
            && let Some(recipe) = context.data.recipe(&context.catalog, &name)?
        {
            waiting.extend(recipe.depends);
        }
    }
    Ok(())
}
