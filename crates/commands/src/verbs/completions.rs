use clap::Args;
use clap_complete::Shell;
use serde_json::json;

use crate::extras::completions;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Flags {
    pub(super) fn run(self) -> Reply {
        let script = completions(self.shell);
        Reply::new(&script, json!({ "shell": self.shell.to_string(), "script": script }))
    }
}
