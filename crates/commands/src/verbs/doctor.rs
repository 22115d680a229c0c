use rocsmith_audit::Diagnosis;
use rocsmith_diagnostic::Result;
use serde_json::json;

use crate::Context;
use crate::output::Reply;

pub(super) fn run(context: &Context) -> Result<Reply> {
    let diagnosis = Diagnosis::new(&context.catalog, context.root()?, &context.steering())?;
    Ok(Reply::new(diagnosis.to_string(), json!(diagnosis)).failing(diagnosis.error()))
}
