//! Running a program in the sandbox, with the stand-in in place of HIP.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use rocsmith_catalog::Allowance;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Action, Engine, Program, Sysroot, Tree};
use rocsmith_sim::{Checks, Config, Disassembler};
use rocsmith_timing::Model;
use tempfile::TempDir;

use crate::gpu::Gpu;
use crate::server::{self, Activity, Server, Supervisor};
use crate::stand_in;

const POLL: Duration = Duration::from_millis(20);
const STAND_IN: &str = "/rocsmith/lib";
const PREFIX: &str = "/rocsmith/prefix";
/// The search paths that a prefix is added to, and the folder of it that each gets.
const SEARCHED: [(&str, &str); 3] =
    [("LD_LIBRARY_PATH", "/lib"), ("CMAKE_PREFIX_PATH", ""), ("PKG_CONFIG_PATH", "/lib/pkgconfig")];
const KERNELS: &str = "/rocsmith/kernels";
/// Debian keeps a package's clients and tests in a folder of their own, somewhere in `libexec`.
const LAUNCHER: &str = r#"
for d in /rocsmith/prefix/bin /usr/libexec /usr/libexec/* /usr/libexec/*/* /usr/libexec/*/*/*; do
    [ -d "$d" ] && PATH=$PATH:$d
done
exec "$@""#;
/// Top-level folders that the sandbox needs for itself.
const TAKEN: [&str; 11] =
    ["bin", "dev", "etc", "lib", "lib64", "proc", "rocsmith", "sbin", "sys", "usr", "var"];

/// What a [`Simulator`] is made from. Set the public fields as needed.
pub struct Setup {
    /// Variables such as `ROCBLAS_TENSILE_LIBPATH`, and the host folder that each names. Without one,
    /// a library uses its own kernels.
    pub kernels: Vec<(&'static str, PathBuf)>,
    /// A host folder whose libraries programs load before the sysroot's.
    pub prefix: Option<PathBuf>,
    /// The settings of each process's simulated GPU. Its checks are the [`Invocation`]'s.
    pub device: Config,
    /// Gets a line of JSON for each launch, before its kernel runs.
    pub trace: Option<File>,
    /// Whether launches succeed without their kernels being run. Every result is then wrong.
    pub dry_run: bool,
    /// Predicts the time of each launch. Programs are then told that they have its device.
    pub model: Option<Model>,
    /// The first GPU that programs see.
    pub gpu: Gpu,
    /// The GPUs that programs see after the first. `model` is for the first alone.
    pub further_gpus: Vec<Gpu>,
    sysroot: Sysroot,
    stand_ins: Vec<Action>,
    disassembler: Arc<dyn Disassembler>,
}

impl Setup {
    /// Programs run in `sysroot`. `stand_ins` are from [`StandIn::action`](crate::StandIn).
    pub fn new(
        sysroot: &Sysroot,
        stand_ins: Vec<Action>,
        gpu: Gpu,
        disassembler: Arc<dyn Disassembler>,
    ) -> Self {
        Self {
            kernels: Vec::new(),
            prefix: None,
            device: Config::default(),
            trace: None,
            dry_run: false,
            model: None,
            further_gpus: Vec::new(),
            sysroot: sysroot.clone(),
            stand_ins,
            gpu,
            disassembler,
        }
    }
}

/// A program to run. Set the public fields as needed.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// The program, then its arguments.
    pub args: Vec<OsString>,
    /// Variables to set, beside or in place of the sandbox's own.
    pub env: Vec<(OsString, OsString)>,
    /// The absolute host folder that it runs in and may write to. By default, an empty one.
    pub current_dir: Option<PathBuf>,
    /// Whether to collect its output, with no input, rather than share this process's streams.
    pub capture: bool,
    /// What the simulator looks for in its kernels. By default, everything.
    pub checks: Checks,
    prefix: Option<PathBuf>,
}

impl Invocation {
    /// `args` starts with the program: a path, or a name on the sandbox's `PATH`.
    pub fn new(args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self {
            args,
            env: Vec::new(),
            current_dir: None,
            capture: false,
            checks: Checks::default(),
            prefix: None,
        }
    }

    /// The program as it runs on the sysroot's real runtime, with `kernels` as in [`Setup`].
    pub fn program(&self, sysroot: &Sysroot, kernels: &[(&str, PathBuf)]) -> Program {
        let launcher = ["/bin/sh", "-c", LAUNCHER, "rocsmith"].map(OsString::from);
        let mut program = Program::new(sysroot, launcher.iter().chain(&self.args));
        for (variable, folder) in kernels {
            let inside = format!("{KERNELS}/{}", variable.to_ascii_lowercase());
            program = program.bind(folder, &inside).env(variable, &inside);
        }
        if let Some(prefix) = &self.prefix {
            program = program.bind(prefix, PREFIX);
        }
        if let Some(folder) = &self.current_dir {
            let inside = place_inside(folder);
            program = program.bind_writable(folder, inside).current_dir(inside);
        }
        for (name, value) in &self.env {
            program = program.env(name, value);
        }
        program
    }

    /// This invocation, with a host folder's libraries, programs and packages for CMake and pkg-config
    /// on the search paths.
    #[must_use]
    pub fn with_prefix(&self, prefix: Option<&Path>) -> Self {
        let mut invocation = Self { prefix: prefix.map(Path::to_owned), ..self.clone() };
        if prefix.is_none() {
            return invocation;
        }
        for (name, folder) in SEARCHED {
            let mut list = OsString::new();
            for (_, value) in invocation.env.extract_if(.., |(variable, _)| variable == name) {
                list.extend([value.as_os_str(), ":".as_ref()]);
            }
            list.push(format!("{PREFIX}{folder}"));
            invocation.env.push((name.into(), list));
        }
        invocation
    }
}

/// How a program ended.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// The program's own status. See [`Outcome::exit_code`] for the run's.
    pub status: ExitStatus,
    /// Its standard output and error as they were interleaved, if they were captured.
    pub output: Vec<u8>,
    /// What it asked of the GPU.
    pub activity: Activity,
}

impl Outcome {
    /// The program's exit code, as a shell gives it; but 1 if it ignored a kernel's fault.
    pub fn exit_code(&self) -> u8 {
        let code = self.status.code().or(self.status.signal().map(|signal| 128 + signal));
        match code {
            Some(0) => u8::from(!self.activity.faults.is_empty()),
            code => code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1),
        }
    }
}

/// Runs HIP programs, on several threads at once if wanted. They share what has been decoded.
pub struct Simulator<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) sysroot: Sysroot,
    pub(crate) server: Server,
    kernels: Vec<(&'static str, PathBuf)>,
    prefix: Option<PathBuf>,
    stand_in: TempDir,
}

impl<'a> Simulator<'a> {
    /// Builds the stand-ins, unless they are cached.
    pub fn new(engine: &'a Engine, setup: Setup) -> Result<Self> {
        let Setup {
            kernels,
            prefix,
            device,
            trace,
            dry_run,
            model,
            further_gpus,
            sysroot,
            stand_ins,
            gpu,
            disassembler,
        } = setup;
        let mut libraries = Tree::new();
        for action in &stand_ins {
            libraries.merge("", &engine.run(action)?.outputs.subtree(stand_in::OUTPUT))?;
        }
        // The cache is known to allow executable mappings, which the system's `/tmp` may not.
        let cache = engine.store().temporary_folder();
        let stand_in =
            TempDir::with_prefix_in("stand-in-", cache).at("create a folder in", cache)?;
        libraries.materialise(engine.store(), stand_in.path())?;
        let gpus = [vec![gpu], further_gpus].concat();
        let server = Server::new(gpus, device, disassembler, trace, dry_run, model);
        Ok(Self { engine, sysroot, server, kernels, prefix, stand_in })
    }

    /// Runs a program to its end. Each of its processes that uses HIP gets GPUs of its own.
    ///
    /// The stand-in prints each fault and unmodelled call on the program's stderr as it happens.
    pub fn exec(&self, invocation: &Invocation) -> Result<Outcome> {
        let Some(name) = invocation.args.first() else {
            return Err(Error::bad_input("no program to run"));
        };
        let (ours, theirs) = server::socket_pair().at("make a socket for", name)?;
        let program = self.program(invocation, &theirs)?;
        let mut command = match invocation.capture {
            true => self.engine.unattended_command(&program)?,
            false => self.engine.command(&program)?,
        };
        let mut pipe = None;
        if invocation.capture {
            let (reader, writer) = std::io::pipe().at("make a pipe for", name)?;
            let copy = writer.try_clone().at("make a pipe for", name)?;
            command.stdout(copy).stderr(writer);
            pipe = Some(reader);
        }
        let mut child = command.spawn().at("start", name)?;
        // The pipe and the socket reach their ends once the sandbox holds the only copies.
        drop((command, theirs));
        std::thread::scope(|scope| {
            let served = scope.spawn(|| self.server.serve(ours, invocation.checks, None));
            let mut output = Vec::new();
            let read = match pipe {
                Some(mut pipe) => pipe.read_to_end(&mut output),
                None => Ok(0),
            };
            let status = child.wait().at("wait for", name)?;
            read.at("read the output of", name)?;
            let activity = served.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            if let Some(trace) = &self.server.trace {
                trace.check()?;
            }
            Ok(Outcome { status, output, activity })
        })
    }

    /// Runs a program under `supervisor`, with its standard output and error going to `output`. It is
    /// killed once `may_go_on`, which is asked many times a second, says no.
    pub(crate) fn exec_supervised(
        &self,
        invocation: &Invocation,
        output: &File,
        supervisor: &dyn Supervisor,
        may_go_on: impl Fn() -> bool,
    ) -> Result<Outcome> {
        let name = "a test program";
        let (ours, theirs) = server::socket_pair().at("make a socket for", name)?;
        let mut command = self.engine.unattended_command(&self.program(invocation, &theirs)?)?;
        let copy = || output.try_clone().at("open the output of", name);
        let mut child = command.stdout(copy()?).stderr(copy()?).spawn().at("start", name)?;
        drop((command, theirs));
        std::thread::scope(|scope| {
            let served =
                scope.spawn(|| self.server.serve(ours, invocation.checks, Some(supervisor)));
            let status = loop {
                if let Some(status) = child.try_wait().at("wait for", name)? {
                    break status;
                }
                if !may_go_on() {
                    break self.engine.kill(&self.sysroot, &mut child)?;
                }
                std::thread::sleep(POLL);
            };
            let activity = served.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            Ok(Outcome { status, output: Vec::new(), activity })
        })
    }

    fn program(&self, invocation: &Invocation, socket: &OwnedFd) -> Result<Program> {
        let invocation = invocation.with_prefix(self.prefix.as_deref());
        let mut library_path = OsString::from(STAND_IN);
        for (_, value) in invocation.env.iter().filter(|(name, _)| name == "LD_LIBRARY_PATH") {
            library_path.extend([":".as_ref(), value.as_os_str()]);
        }
        let program = invocation.program(&self.sysroot, &self.kernels);
        let inode = rustix::fs::fstat(socket).map_err(Into::into).at("inspect", "a socket")?.st_ino;
        Ok(program
            .bind(self.stand_in.path(), STAND_IN)
            .env("LD_LIBRARY_PATH", library_path)
            .env("ROCSMITH_SOCKET", format!("{}:{inode}", socket.as_raw_fd()))
            .inherit(socket.as_raw_fd()))
    }
}

/// Every check, but for those that would refuse what is `allowed`.
pub fn checks_allowing(allowed: &[Allowance]) -> Checks {
    let is_checked = |allowance| !allowed.contains(&allowance);
    Checks {
        uninitialized: is_checked(Allowance::Uninitialized),
        waitcnt: is_checked(Allowance::MissingWait),
        lds_races: is_checked(Allowance::LdsRace),
        lds_bounds: is_checked(Allowance::LdsOutOfBounds),
    }
}

/// A folder keeps its own path where it can, so that absolute paths into it work too.
fn place_inside(folder: &Path) -> &Path {
    match folder.iter().nth(1) {
        Some(top) if !TAKEN.iter().any(|taken| top == *taken) => folder,
        _ => Path::new("/build"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_current_folder_never_hides_the_sysroot() {
        for (host, inside) in
            [("/home/a/b", "/home/a/b"), ("/", "/build"), ("/usr/src", "/build"), ("/tmp", "/tmp")]
        {
            assert_eq!(place_inside(host.as_ref()), Path::new(inside));
        }
    }
}
