mod buildable;

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;
use rocsmith_catalog::{Answer, Conflict, Request, Verdict};
use rocsmith_diagnostic::{Error, Result};
use serde_json::{Value, json};

use self::buildable::{BuildAnswer, hint_of_own_build};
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
    /// Show an upgrade from this set: a stack's name, or versions such as `rocm=6.4,llvm=20`
    #[arg(long, value_name = "SET", value_delimiter = ',', requires = "to", conflicts_with_all = ["with", "stack"])]
    from: Vec<String>,
    /// The set to upgrade to. Versions that it leaves out stay as they are, if they can [`--from` default: the stack]
    #[arg(long, value_name = "SET", value_delimiter = ',', conflicts_with = "toolchain")]
    to: Vec<String>,
}

/// The answer for one component.
struct Checked {
    verdict: Verdict,
    text: String,
    json: Value,
    conflict: Option<Conflict>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut all = Vec::new();
        let requests = match self.to.is_empty() {
            true => self.set.requests(context)?,
            false => self.set.requests_with_optional_targets(context)?,
        };
        for mut request in requests {
            request.need.clone_from(&self.need);
            if let Some(component) = &request.component {
                check_recipes(context, &component.trim().to_ascii_lowercase())?;
            }
            all.push(match self.to.is_empty() {
                true => self.check(context, &request)?,
                false => self.upgrade(context, &request)?,
            });
        }
        if all.len() == 1 {
            let Checked { text, json, conflict, .. } = all.remove(0);
            return Ok(Reply::new(text, json).failing(conflict.map(Error::from)));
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
            let error = Error::failed(format!("{count} are not known to work"));
            let error = error.hints_of(&Conflict::clone(first).into());
            conflicts.iter().fold(error, |error, conflict| {
                error.reason(format!("{}: {}", conflict.component, conflict.reasons.join("; ")))
            })
        });
        Ok(Reply::new(text, json!({ "verdict": verdict, "components": answers })).failing(error))
    }

    fn check(&self, context: &Context, request: &Request) -> Result<Checked> {
        if let Some(folder) = &self.toolchain {
            let compiler = context.toolchain(folder)?.findings.compiler;
            let (answer, upgrade) = context.catalog.resolve_with(&compiler, request)?;
            let mut checked = Checked::of(answer);
            checked.json["upgrade"] = json!(upgrade);
            checked.text += &upgrade.to_string();
            return Ok(checked);
        }
        let mut answer = context.catalog.resolve(request)?;
        if let Answer::Conflict(conflict) = &mut answer {
            conflict.hints.splice(..0, hint_of_own_build(context, request, &conflict.component));
        }
        let mut checked = Checked::of(answer.clone());
        if let Some(set) = answer.resolution() {
            let buildable = BuildAnswer::of(context, request, set);
            checked.text += &buildable.to_string();
            checked.json["build"] = json!(buildable);
        }
        Ok(checked)
    }

    fn upgrade(&self, context: &Context, request: &Request) -> Result<Checked> {
        let upgrade = context.catalog.upgrade(request, &self.from, &self.to)?;
        let new = Checked::of(upgrade.to.clone());
        let mut json = json!(upgrade);
        json["verdict"] = json!(new.verdict);
        Ok(Checked { text: upgrade.to_string(), json, ..new })
    }
}

impl Checked {
    fn of(answer: Answer) -> Self {
        let json = json!(answer);
        match answer {
            Answer::Compatible(set) => {
                Self { verdict: Verdict::Yes, text: format!("{set}\n"), json, conflict: None }
            }
            Answer::Conflict(conflict) => Self {
                verdict: conflict.verdict,
                text: String::new(),
                json,
                conflict: Some(conflict),
            },
        }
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
