use std::path::PathBuf;

use clap::Args;
use rocsmith_build::PrefixEnvironment;
use rocsmith_diagnostic::Result;
use rocsmith_engine::shell_word;
use serde_json::json;

use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// One target's folder, such as `dist/gfx1103`
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
}

impl Flags {
    pub(super) fn run(self) -> Result<Reply> {
        let environment = PrefixEnvironment::new(&self.prefix)?;
        let mut text = String::new();
        for (name, folders) in &environment.prepend {
            // An empty entry in a search path would stand for the working folder.
            text += &format!("export {name}={}\"${{{name}:+:${name}}}\"\n", shell_word(folders));
        }
        for (name, value) in &environment.set {
            text += &format!("export {name}={}\n", shell_word(value));
        }
        Ok(Reply::new(text, json!(environment)))
    }
}
