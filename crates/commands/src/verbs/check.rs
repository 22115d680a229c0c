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
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let answer = context.catalog.resolve(&self.set.request(context)?)?;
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
