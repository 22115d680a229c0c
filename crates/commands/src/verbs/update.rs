use std::path::PathBuf;

use clap::Args;
use rocsmith_catalog::Host;
use rocsmith_diagnostic::Result;
use serde_json::json;

use crate::Context;
use crate::output::Reply;

#[derive(Args)]
pub(crate) struct Flags {
    /// The stack to lock, or `probe-SUITE` for the compilers that `probe` tests [default: the first]
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// The host architecture to lock for; the lock keeps the others [default: this machine's]
    #[arg(long, value_name = "ARCH")]
    host: Option<String>,
    /// The keys that may have signed the indexes [default: the host's Debian archive keyring]
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let stack = context.catalog.lockable(self.stack.as_deref())?;
        let host = self.host.as_deref().map_or_else(Host::current, Host::parse)?;
        let (engine, keyring) = (context.engine()?, self.keyring.as_deref());
        let update = rocsmith_pipeline::update(&engine, &context.data, stack, host, keyring)?;
        let (path, added, removed) =
            (update.path.display(), update.lines_added, update.lines_removed);
        let mut text = format!("locked {} for {host} in {path}: ", stack.name);
        text += &format!("{added} lines added, {removed} removed\n");
        if let Some(reason) = &stack.allow_expired_indexes {
            text += &format!("check-valid-until is off for this stack: {reason}\n");
        }
        let strict = stack.allow_expired_indexes.is_none();
        let json = json!({ "stack": stack.name, "host": host.name(), "check_valid_until": strict, "lock": update });
        Ok(Reply::new(text, json))
    }
}
