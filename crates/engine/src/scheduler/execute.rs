//! Runs one action in its sandbox, and stores what it wrote.

use std::fs;
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Instant;

use rocsmith_diagnostic::{Error, IoContext, Result};

use crate::action::{Action, Outcome, Receipt};
use crate::engine::Engine;
use crate::files;
use crate::jobs::{JobStats, Jobserver, Permit};
use crate::sandbox::{Isolation, Program, Sandbox, WORK_DIR};
use crate::store::{Digest, Entry, Tree};

/// Where an action finds its jobserver.
const JOBSERVER: &str = "/rocsmith-jobs";

/// How a command that could be started ended.
pub(super) enum Execution {
    Succeeded(Outcome),
    Failed(FailedCommand),
}

pub(super) struct FailedCommand {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub stats: JobStats,
}

impl Engine {
    /// Runs `action` once on this machine. An error means that the command could not be run, or
    /// that its outputs could not be stored.
    pub(super) fn execute(
        &self,
        action: &Action,
        key: &Digest,
        permit: &Permit<'_>,
    ) -> Result<Execution> {
        let cannot_run = |error: Error| error.context(format!("cannot run {}", action.label));
        let sandbox = self.sandbox(&action.sysroot)?;
        let run = self.store.scratch_folder().map_err(cannot_run)?;
        let work_dir = Sandbox::work_dir(run.path());
        let outputs = action.outputs.iter().map(String::as_str);
        action.inputs.materialise_with(&self.store, &work_dir, outputs).map_err(cannot_run)?;

        let mut program = self.program(action, &action.args, permit.max_processes).in_batch_mode();
        if action.told_jobs && self.takes_jobserver(&sandbox, &action.sysroot) {
            let pipe = run.path().join("jobs");
            permit.attach_jobserver(Jobserver::new(&pipe).map_err(cannot_run)?);
            program = program
                .bind_writable(pipe, JOBSERVER)
                .env("MAKEFLAGS", format!("-j --jobserver-auth=fifo:{JOBSERVER}"));
        }
        if let Some(variation) = &self.config.variation {
            program = variation.apply(program, run.path()).map_err(cannot_run)?;
        }
        let mut build_folder = None;
        // With no sandbox nothing can be mounted, so the folder is one of the run's own.
        if let Some(name) = &action.build_folder
            && sandbox.isolation != Isolation::None
        {
            files::check_relative(name).map_err(cannot_run)?;
            let folder = self.empty_build_folder(action).map_err(cannot_run)?;
            program = program.bind_writable(folder.path(), Path::new(WORK_DIR).join(name));
            build_folder = Some(folder);
        }

        let mut command = sandbox.command(&program, run.path()).map_err(cannot_run)?;
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.sandboxes.reaper.adopt(sandbox.isolation, &mut command);
        let start = Instant::now();
        let mut child = command.spawn().at("start", command.get_program()).map_err(cannot_run)?;
        permit.watch(&child, sandbox.kill_signal());
        // Pipes rather than files, so that a full disk cannot cut a log short unnoticed.
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let (stdout, stderr) = std::thread::scope(|scope| {
            let stderr = scope.spawn(|| self.store_stream(stderr));
            let stdout = self.store_stream(stdout);
            (stdout, stderr.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let mut stats = permit.stop_watching();
        let (status, largest) = wait(&child).at("wait for", command.get_program())?;
        stats.peak = stats.peak.max(largest.unwrap_or(0));
        permit.record_peak(stats.peak);
        let peak_memory = Some(stats.peak).filter(|bytes| *bytes > 0);
        let wall_time = start.elapsed();
        let stdout = stdout.map_err(cannot_run)?;
        let stderr = stderr.map_err(cannot_run)?;
        if !status.success() {
            // Frees the disk first, in case that is what went wrong.
            drop(run);
            let stdout = self.store.read(&stdout)?;
            let stderr = self.store.read(&stderr)?;
            return Ok(Execution::Failed(FailedCommand { status, stdout, stderr, stats }));
        }

        let mut outputs = Tree::new();
        for path in &action.outputs {
            self.store_output(&work_dir, path, &mut outputs).map_err(|error| {
                error.context(format!("cannot keep the output `{path}` of {}", action.label))
            })?;
        }
        if let Some(folder) = build_folder {
            folder.discard();
        }
        let isolation = sandbox.isolation;
        let receipt = Receipt::new(action, key, &outputs.digest());
        Ok(Execution::Succeeded(Outcome {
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

    /// Stores the declared output `name`, a file or a folder, and adds it to `outputs`.
    fn store_output(&self, work_dir: &Path, name: &str, outputs: &mut Tree) -> Result<()> {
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
        let path = work_dir.join(name);
        let metadata = metadata(name)?;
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
    // SAFETY: all zeros is a valid `rusage`.
    let mut child_usage: libc::rusage = unsafe { std::mem::zeroed() };
    let mut own_usage = child_usage;
    // SAFETY: each pointer is to a local of the right type.
    unsafe {
        while libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut child_usage) < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        libc::getrusage(libc::RUSAGE_SELF, &raw mut own_usage);
    }
    // A child inherits this process's peak, so only a higher one is its own. Both are in KiB.
    let is_own_peak = child_usage.ru_maxrss > own_usage.ru_maxrss;
    Ok((ExitStatus::from_raw(status), is_own_peak.then(|| child_usage.ru_maxrss as u64 * 1024)))
}
