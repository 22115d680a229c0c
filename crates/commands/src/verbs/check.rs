use clap::Args;
use rocsmith_diagnostic::Result;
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
            Ok(set) => Reply::new(format!("{}\n", set.to_string().trim_end()), json),
            Err(conflict) => Reply::new("", json).failing(Some(conflict)),
        })
    }
}
