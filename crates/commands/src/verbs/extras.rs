use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Content, FolderKind, Output, OutputFolder};
use serde_json::json;

use crate::Context;
use crate::output::Reply;

const OWNER: &str = "extras";

#[derive(Args)]
pub(crate) struct Flags {
    /// The `share` folder of a prefix, such as ~/.local/share
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let files = crate::extras()?;
        let kind = FolderKind::Shared { cache: context.cache_for_records() };
        let mut folder = OutputFolder::create(&self.out, kind, "`extras`")?;
        let mut output = Output::new(OWNER);
        for (name, text) in &files {
            folder.recognise(OWNER, name, |earlier| starts_alike(earlier, text))?;
            output.files.insert(name.clone(), Content::bytes(text.as_str()));
        }
        folder.write(&[output])?;
        let text = format!("wrote {} files in {}\n", files.len(), self.out.display());
        Ok(Reply::new(text, json!({ "files": Vec::from_iter(files.keys()) })))
    }
}

/// Whether a file is an earlier version of `text`. Each generator starts with the same two lines
/// whatever the verbs are.
fn starts_alike(earlier: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(earlier).lines().take(2).eq(text.lines().take(2))
}
