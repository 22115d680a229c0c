use std::path::PathBuf;

use clap::Args;
use rocsmith_build::can_build;
use rocsmith_diagnostic::Result;
use serde_json::json;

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

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut request = self.set.request(context)?;
        request.need = self.need;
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
        Ok(match answer.into_result() {
            Ok(set) => {
                let mut text = format!("{}\n", set.to_string().trim_end());
                let beyond = set.targets.iter().filter(|target| !can_build(target.processor()));
                let beyond: Vec<_> = beyond.map(ToString::to_string).collect();
                if set.component == "gemm" && !beyond.is_empty() {
                    let list = beyond.join(", ");
                    text += &format!("note: `build` cannot make a library for {list}\n");
                }
                Reply::new(text + &changes, json)
            }
            Err(conflict) => Reply::new(changes, json).failing(Some(conflict)),
        })
    }
}
