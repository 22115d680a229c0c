//! Ends the sandboxes that this process was starting when it was killed.
//!
//! bubblewrap dies with its parent, but only from some milliseconds after it has started. If it
//! is orphaned before that, its child waits for it for ever.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use super::isolation::Isolation;

/// A shell that leads a process group, and kills it when its input ends. That input is a pipe
/// from this process, which the kernel closes however this process dies.
#[derive(Debug, Default)]
pub(crate) struct Reaper(OnceLock<Option<Child>>);

impl Reaper {
    /// Has a bubblewrap `command` start in the shell's process group. There it cannot read from the
    /// terminal.
    pub(crate) fn adopt(&self, isolation: Isolation, command: &mut Command) {
        if isolation != Isolation::Bubblewrap {
            return;
        }
        let reaper = self.0.get_or_init(|| {
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", "read -r _; kill -KILL 0"])
                .env_clear()
                .current_dir("/")
                .process_group(0);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
        });
        if let Some(reaper) = reaper {
            command.process_group(reaper.id().cast_signed());
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        if let Some(mut reaper) = self.0.take().flatten() {
            let _ = reaper.kill().and_then(|()| reaper.wait());
        }
    }
}
