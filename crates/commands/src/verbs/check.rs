use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_pipeline::can_build;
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
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut request = self.set.request(context)?;
        request.need = self.need;
        let answer = context.catalog.resolve(&request)?;
        let json = json!(answer);
        Ok(match answer.into_result() {
            Ok(set) => {
                let mut text = format!("{}\n", set.to_string().trim_end());
                let beyond = set.targets.iter().filter(|target| !can_build(target.processor()));
                let beyond: Vec<_> = beyond.map(ToString::to_string).collect();
                if set.component == "gemm" && !beyond.is_empty() {
                    let list = beyond.join(", ");
                    text += &format!("note: `build` cannot make a library for {list}\n");
                }
                Reply::new(text, json)
            }
            Err(conflict) => Reply::new("", json).failing(Some(conflict)),
        })
    }
}
