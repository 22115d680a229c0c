use clap::Args;
use rocsmith_audit::Diagnosis;
use rocsmith_build::problem_types;
use rocsmith_diagnostic::Result;
use serde_json::json;

use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// The problem types that each GPU must be served; takes a list [default: all]
    #[arg(long, value_name = "TYPES")]
    types: Vec<String>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let root = context.root()?;
        let types = problem_types(&self.types)?;
        let diagnosis = Diagnosis::new(&context.catalog, root, &context.steering(), types)?;
        Ok(Reply::new(diagnosis.to_string(), json!(diagnosis)).failing(diagnosis.error()))
    }
}
