//! Starts programs in a sysroot's sandbox. Unlike an action's, their results are not cached.

mod choose;

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use rocsmith_diagnostic::{IoContext, Result};

use crate::engine::Engine;
use crate::sandbox::{Isolation, Program, Sandbox, command_error};
use crate::sysroot::Sysroot;

impl Engine {
    /// The kind of sandbox that programs in `sysroot` get on this host. Unpacks it if need be.
    pub fn isolation(&self, sysroot: &Sysroot) -> Result<Isolation> {
        Ok(self.sandbox(sysroot)?.isolation)
    }

    /// A command that runs `program`, by default with this process's standard streams.
    ///
    /// Set its arguments, environment and folder on `program`, not on the command. The engine and
    /// the thread that spawns the command must outlive it: the program dies with that thread.
    pub fn command(&self, program: &Program) -> Result<Command> {
        let scratch = self.store.temporary_folder();
        let run = tempfile::tempdir_in(scratch).at("create a folder in", scratch)?.keep();
        self.sandbox(&program.sysroot)?.command(program, &run)
    }

    /// As [`Self::command`], for a program that needs no terminal. It ends with this process even if
    /// that is killed while the sandbox is starting.
    pub fn unattended_command(&self, program: &Program) -> Result<Command> {
        let mut command = self.command(program)?;
        command.stdin(Stdio::null());
        self.sandboxes.reaper.adopt(self.isolation(&program.sysroot)?, &mut command);
        Ok(command)
    }

    /// Ends a command that was spawned for `sysroot`, with all of its programs, and waits for it.
    pub fn kill(&self, sysroot: &Sysroot, child: &mut Child) -> Result<ExitStatus> {
        let signal = self.sandbox(sysroot)?.kill_signal();
        // It may have ended by itself.
        let _ = rustix::process::kill_process(rustix::process::Pid::from_child(child), signal);
        child.wait().at("wait for", "the sandbox")
    }

    /// Runs `program` on this process's streams, and returns its exit code as a shell gives it.
    pub fn attach(&self, program: &Program) -> Result<u8> {
        let status = self.command(program)?.status().at("run", "the sandbox")?;
        Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8)
    }

    /// Runs `program` and returns its standard output. If it fails, the error has what it said.
    pub fn capture(&self, program: &Program) -> Result<Vec<u8>> {
        self.capture_in(&*self.sandbox(&program.sysroot)?, program)
    }

    /// Whether the sandbox can be given a jobserver that is a named pipe.
    pub(crate) fn takes_jobserver(&self, sandbox: &Sandbox, sysroot: &Sysroot) -> bool {
        *sandbox.takes_jobserver.get_or_init(|| {
            let version = self.capture_in(sandbox, &Program::new(sysroot, ["make", "--version"]));
            !is_old_gnu_make(&String::from_utf8_lossy(&version.unwrap_or_default()))
        })
    }

    fn capture_in(&self, sandbox: &Sandbox, program: &Program) -> Result<Vec<u8>> {
        let run = self.store.scratch_folder()?;
        let program = program.clone().in_batch_mode();
        let mut command = sandbox.command(&program, run.path())?;
        self.sandboxes.reaper.adopt(sandbox.isolation, &mut command);
        let output = command.stdin(Stdio::null()).output().at("run", &sandbox.tool[0])?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let label = format!("`{}`", program.args[0].display());
        Err(command_error(&label, output.status, &output.stdout, &output.stderr))
    }
}

/// Whether `make --version` printed that of a GNU make before 4.4, which fails on a named pipe.
fn is_old_gnu_make(printed: &str) -> bool {
    let Some(version) = printed.strip_prefix("GNU Make ") else { return false };
    let numbers =
        Vec::from_iter(version.split(['.', '\n']).map_while(|part| part.parse::<u32>().ok()));
    !numbers.is_empty() && numbers < vec![4, 4]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_gnu_make_before_4_4_gets_no_jobserver() {
        for (printed, is_old) in [
            ("GNU Make 4.3\nBuilt for x86_64", true),
            ("GNU Make 3.82\n", true),
            ("GNU Make 4.4\n", false),
            ("GNU Make 4.4.1\n", false),
            ("GNU Make 4.10\n", false),
            ("", false),
        ] {
            assert_eq!(is_old_gnu_make(printed), is_old, "{printed}");
        }
    }
}
