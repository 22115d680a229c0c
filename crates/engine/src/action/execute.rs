//! Runs one action in its sandbox, and stores what it wrote.

use std::fs;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Instant;

use rocsmith_diagnostic::{Error, IoContext, Result};

use super::{Action, Outcome, Receipt};
use crate::jobs::{Jobserver, Seen, Ticket};
use crate::sandbox::{Sandbox, WORK_DIR};
use crate::{Digest, Engine, Entry, Isolation, Program, Tree, files};

/// Where an action finds its jobserver.
const JOBSERVER: &str = "/rocsmith-jobs";

/// How a command that could be started ended.
pub(super) enum Ended {
    Done(Outcome),
    Failed { status: ExitStatus, stdout: Vec<u8>, stderr: Vec<u8>, seen: Seen },
}

impl Engine {
    pub(super) fn execute(
        &self,
        action: &Action,
        key: &Digest,
        ticket: &Ticket<'_>,
    ) -> Result<Ended> {
        let broken = |error: Error| error.context(format!("cannot run {}", action.label));
        let sandbox = self.sandbox(&action.sysroot)?;
        let run = self.store.scratch_folder().map_err(broken)?;
        let work_dir = Sandbox::work_dir(run.path());
        let outputs = action.outputs.iter().map(String::as_str);
        action.inputs.materialise_with(&self.store, &work_dir, outputs).map_err(broken)?;

        let mut program = self.program(action, &action.args, ticket.width);
        program.batch = true;
        if action.told_jobs && self.takes_jobserver(&sandbox, &action.sysroot) {
            let pipe = run.path().join("jobs");
            ticket.lend_through(Jobserver::new(&pipe).map_err(broken)?);
            program = program
                .bind_writable(pipe, JOBSERVER)
                .env("MAKEFLAGS", format!("-j --jobserver-auth=fifo:{JOBSERVER}"));
        }
        if let Some(variation) = &self.config.variation {
            program = variation.apply(program, run.path()).map_err(broken)?;
        }
        let mut build_folders = None;
        // With no sandbox each run has another path, and nothing that the last one made would fit.
        if let Some(resumption) = &action.resumption
            && sandbox.isolation != Isolation::None
        {
            files::check_relative(&resumption.folder).map_err(broken)?;
            files::check_relative(&resumption.earlier).map_err(broken)?;
            let folders = self
                .prepare_build_folders(action, resumption, sandbox.isolation)
                .map_err(broken)?;
            let inside = Path::new(WORK_DIR);
            program = program.bind_writable(folders.latest(), inside.join(&resumption.folder));
            if let Some(earlier) = folders.earlier() {
                program = program.bind(earlier, inside.join(&resumption.earlier));
            }
            build_folders = Some(folders);
        }

        let mut command = sandbox.command(&program, run.path()).map_err(broken)?;
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.sandboxes.keeper.adopt(sandbox.isolation, &mut command);
        let start = Instant::now();
        let mut child = command.spawn().at("start", command.get_program()).map_err(broken)?;
        ticket.watch(&child, sandbox.last_word());
        // Pipes rather than files, so that a full disk cannot cut a log short unnoticed.
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (stdout, stderr) = std::thread::scope(|scope| {
            let stderr = scope.spawn(|| self.store_stream(stderr));
            let stdout = self.store_stream(stdout);
            (stdout, stderr.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let mut seen = ticket.let_go();
        let (status, largest) = wait(&child).at("wait for", command.get_program())?;
        seen.peak = seen.peak.max(largest.unwrap_or(0));
        ticket.measured(seen.peak);
        let peak_memory = Some(seen.peak).filter(|bytes| *bytes > 0);
        let wall_time = start.elapsed();
        let (stdout, stderr) = (stdout.map_err(broken)?, stderr.map_err(broken)?);
        if !status.success() {
            // Frees the disk first, in case that is what went wrong.
            drop(run);
            let (stdout, stderr) = (self.store.read(&stdout)?, self.store.read(&stderr)?);
            return Ok(Ended::Failed { status, stdout, stderr, seen });
        }

        let mut outputs = Tree::new();
        for path in &action.outputs {
            self.collect(&work_dir, path, &mut outputs).map_err(|error| {
                error.context(format!("cannot keep the output `{path}` of {}", action.label))
            })?;
        }
        if let Some(folders) = build_folders {
            folders.discard();
        }
        let (isolation, receipt) =
            (sandbox.isolation, Receipt::new(action, key, &outputs.digest()));
        Ok(Ended::Done(Outcome {
            outputs,
            stdout,
            stderr,
            wall_time,
            peak_memory,
            isolation,
            cached: false,
            receipt,
        }))
    }

    /// `args` in the sysroot and the environment of `action`.
    pub(super) fn program(&self, action: &Action, args: &[String], jobs: usize) -> Program {
        let mut program = Program::new(&action.sysroot, args);
        if action.told_jobs {
            program = program.env("ROCSMITH_JOBS", jobs.to_string());
        }
        action.env.iter().fold(program, |program, (name, value)| program.env(name, value))
    }

    fn store_stream(&self, stream: Option<impl Read>) -> Result<Digest> {
        stream.map_or_else(|| self.store.put(b""), |stream| self.store.put_stream(stream))
    }

    fn collect(&self, work_dir: &Path, name: &str, outputs: &mut Tree) -> Result<()> {
        let metadata = |name: &str| {
            fs::symlink_metadata(work_dir.join(name))
                .map_err(|_| Error::failed("the command succeeded, but did not write it"))
        };
        // Outside the sandbox, a link would lead to the host's files.
        for parent in files::parent_folders(name) {
            if !metadata(parent)?.is_dir() {
                return Err(Error::failed(format!("`{parent}` is no longer a folder")));
            }
        }
        let (path, metadata) = (work_dir.join(name), metadata(name)?);
        if metadata.is_dir() {
            outputs.merge(name, &Tree::from_folder(&self.store, &path)?)
        } else {
            outputs.insert(name, Entry::from_file(&self.store, &path, &metadata)?)
        }
    }
}

/// Waits as `Child::wait` does, and also returns the peak memory of the child's processes.
fn wait(child: &Child) -> io::Result<(ExitStatus, Option<u64>)> {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and each pointer is to a local of the right type.
    let (theirs, ours) = unsafe {
        let (mut theirs, mut ours): (libc::rusage, libc::rusage) = std::mem::zeroed();
        while libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut theirs) < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        libc::getrusage(libc::RUSAGE_SELF, &raw mut ours);
        (theirs.ru_maxrss, ours.ru_maxrss)
    };
    Ok((ExitStatus::from_raw(status), (theirs > ours).then(|| theirs as u64 * 1024)))
}
