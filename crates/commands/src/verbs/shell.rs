use clap::Args;
use rocsmith_diagnostic::Result;

use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// The failed action, as its error named it [default: the one that failed last]
    #[arg(value_name = "ID")]
    id: Option<String>,
    /// A command to run there, in place of a shell
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Flags {
    pub(super) fn run(mut self, context: &Context) -> Result<Reply> {
        let engine = context.engine()?;
        let action = engine.failed_action(self.id.as_deref())?;
        if self.command.is_empty() {
            self.command.push("sh".to_owned());
            engine.progress().message(format!(
                "the sandbox of \"{}\". `sh .command` runs it again. Changes are lost on exit",
                action.label()
            ));
        }
        engine.shell(&action, &self.command).map(Reply::exit)
    }
}
