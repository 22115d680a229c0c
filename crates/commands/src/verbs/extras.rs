use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_pipeline::replace_file;
use serde_json::json;

use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// The `share` folder of a prefix, such as ~/.local/share
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Flags {
    pub(super) fn run(self) -> Result<Reply> {
        let files = crate::extras()?;
        files
            .iter()
            .try_for_each(|(name, text)| replace_file(&self.out.join(name), text.as_bytes()))?;
        let text = format!("wrote {} files in {}\n", files.len(), self.out.display());
        Ok(Reply::new(text, json!({ "files": Vec::from_iter(files.keys()) })))
    }
}
