//! Runs programs in a sysroot, with bubblewrap or, where namespaces are forbidden, with proot.
//! The host's own programs can also run with neither.

mod bare;
mod choose;
mod command_line;
mod confine;
mod containment;
mod keeper;
mod program;
mod restriction;
mod variation;

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::{fmt, fs, io};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

pub(crate) use self::choose::Sandboxes;
use self::command_line::{DEVICES, Private, Root};
use self::confine::Confinement;
pub use self::containment::Containment;
use self::program::Access;
pub(crate) use self::program::DEFAULT_ENV;
pub use self::program::Program;
pub use self::variation::Variation;
use crate::{Engine, Sysroot, action, files};

pub(crate) const WORK_DIR: &str = "/build";
pub(crate) const HOME: &str = "/tmp";
pub(crate) const HOSTNAME: &str = "rocsmith";
pub(crate) const USER_ID: u32 = 1000;

/// How a program was kept apart from the host, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// The host's own programs, in a temporary folder whose path they can see.
    None,
    /// On a build farm, or by someone who shared the result there. It is as sound as they are.
    Remote,
    /// Paths translated by proot, with network sockets denied. The host's processes are visible.
    Proot,
    /// Namespaces of its own for users, mounts, processes, the network and the host name.
    Bubblewrap,
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Remote => "remote",
            Self::Proot => "proot",
            Self::Bubblewrap => "bubblewrap",
        })
    }
}

impl FromStr for Isolation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut kinds = [Self::Bubblewrap, Self::Proot, Self::None].into_iter();
        kinds.find(|kind| text.eq_ignore_ascii_case(&kind.to_string())).ok_or_else(|| {
            Error::bad_input(format!("there is no sandbox `{text}`"))
                .hint("use `bubblewrap` or `proot`; with `--toolchain`, also `none`")
        })
    }
}

/// A way to run programs in one sysroot.
#[derive(Debug)]
pub(crate) struct Sandbox {
    pub(crate) isolation: Isolation,
    root: Arc<Root>,
    /// `bwrap` or `proot`, after the loader if it is the sysroot's own. With no sandbox, `env`.
    tool: Vec<OsString>,
    has_old_make: OnceLock<bool>,
}

impl Sandbox {
    /// The host folder behind `/build`, given the folder of a run.
    pub(crate) fn work_dir(run: &Path) -> PathBuf {
        run.join("build")
    }

    /// `run` is a folder that this run has to itself.
    pub(crate) fn command(&self, program: &Program, run: &Path) -> Result<Command> {
        let private =
            Private { build: Self::work_dir(run), tmp: run.join("tmp"), top: run.join("top") };
        for folder in [&private.build, &private.tmp] {
            fs::create_dir_all(folder).at("create", folder)?;
            files::seal(folder, files::EXECUTABLE)?;
        }
        let program = self.checked(program)?;
        let mut command = Command::new(&self.tool[0]);
        command.args(&self.tool[1..]).env_clear();
        command.args(command_line::arguments(self.isolation, &self.root, &private, &program));
        if self.isolation == Isolation::Proot {
            self.link_top(&private.top)?;
            // proot 5.4's own seccomp shortcut can miss calls, which then reach the host's files.
            command.env("PROOT_TMP_DIR", run).env("PROOT_NO_SECCOMP", "1");
        } else if self.isolation == Isolation::None && program.batch {
            command.process_group(0);
        }
        let confinement = (self.isolation != Isolation::Bubblewrap).then(|| {
            let chosen = program.binds.iter().filter(|bind| bind.access != Access::Read);
            let fixed = DEVICES.iter().map(Path::new).chain([run]);
            Confinement::new(fixed.chain(chosen.map(|bind| &*bind.host)))
        });
        let (is_bare, last_word) = (self.isolation == Isolation::None, self.last_word());
        let inherited = program.inherited;
        let prepare = move || {
            // SAFETY: these calls take no pointers, and change only the child's own state.
            unsafe {
                libc::umask(0o022);
                // Descriptors that this process inherited by accident go no further.
                libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
                if inherited.iter().any(|&fd| libc::fcntl(fd, libc::F_SETFD, 0) != 0) {
                    return Err(io::Error::last_os_error());
                }
            }
            let Some(confinement) = &confinement else { return Ok(()) };
            rustix::process::set_parent_process_death_signal(Some(last_word))?;
            // A builder that forbids every sandbox may forbid these limits too.
            confinement.enter().or_else(|error| if is_bare { Ok(()) } else { Err(error) })
        };
        // SAFETY: `prepare` neither allocates nor takes a lock.
        unsafe { command.pre_exec(prepare) };
        Ok(command)
    }

    /// The signal on which it takes its programs with it.
    pub(crate) fn last_word(&self) -> Signal {
        match self.isolation {
            Isolation::None => Signal::TERM,
            Isolation::Proot => Signal::QUIT,
            _ => Signal::KILL,
        }
    }

    /// Makes the links of `/` and `/dev`, which proot, unlike bubblewrap, has no option for.
    fn link_top(&self, top: &Path) -> Result<()> {
        let dev = top.join("dev");
        fs::create_dir_all(&dev).at("create", &dev)?;
        for (name, number) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
            files::symlink(format!("/proc/self/fd{number}"), &dev.join(name))?;
        }
        let mut links =
            self.root.top.iter().filter_map(|(name, link)| Some((name, link.as_ref()?)));
        links.try_for_each(|(name, target)| files::symlink(target, &top.join(name)))
    }

    /// The program with its host paths resolved, unless it cannot be put on a command line.
    fn checked(&self, program: &Program) -> Result<Program> {
        let has = |text: &std::ffi::OsStr, byte| text.as_encoded_bytes().contains(&byte);
        if program.args.first().is_none_or(|name| name.is_empty() || has(name, b'=')) {
            return Err(Error::bad_input(
                "a command must start with a program, with no `=` in its name",
            ));
        }
        let mut program = program.clone();
        if let Some(host) = program.sysroot.host.clone()
            && !self
                .root
                .top
                .iter()
                .any(|(name, _)| host.folder.starts_with(Path::new("/").join(name)))
        {
            program = program.bind(&host.folder, &host.folder);
        }
        for bind in &mut program.binds {
            bind.host = bind.host.canonicalize().at("find", &bind.host)?;
        }
        // A folder must be bound before what is inside it.
        program.binds.sort_by(|a, b| a.inside.cmp(&b.inside));
        let mut hosts =
            program.binds.iter().map(|bind| &bind.host).chain(std::iter::once(&self.root.folder));
        match hosts.find(|path| self.isolation == Isolation::Proot && has(path.as_os_str(), b':')) {
            Some(path) => Err(Error::failed(format!("proot cannot use {}", path.display()))
                .hint("use a folder with no `:` in its path")),
            None => Ok(program),
        }
    }
}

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

    /// The same for a program that does without the terminal. It ends with this process even if
    /// that is killed while the sandbox is starting.
    pub fn unattended_command(&self, program: &Program) -> Result<Command> {
        let mut command = self.command(program)?;
        command.stdin(Stdio::null());
        self.sandboxes.keeper.adopt(self.isolation(&program.sysroot)?, &mut command);
        Ok(command)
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

    /// GNU make before 4.4 stops at a jobserver that is a named pipe.
    pub(crate) fn takes_jobserver(&self, sandbox: &Sandbox, sysroot: &Sysroot) -> bool {
        !*sandbox.has_old_make.get_or_init(|| {
            let said = self
                .capture_in(sandbox, &Program::new(sysroot, ["make", "--version"]))
                .unwrap_or_default();
            let version =
                String::from_utf8_lossy(said.strip_prefix(b"GNU Make ").unwrap_or_default());
            let numbers =
                Vec::from_iter(version.split(['.', '\n']).map_while(|it| it.parse::<u32>().ok()));
            !numbers.is_empty() && numbers < vec![4, 4]
        })
    }

    fn capture_in(&self, sandbox: &Sandbox, program: &Program) -> Result<Vec<u8>> {
        let run = self.store.scratch_folder()?;
        let program = Program { batch: true, ..program.clone() };
        let mut command = sandbox.command(&program, run.path())?;
        self.sandboxes.keeper.adopt(sandbox.isolation, &mut command);
        let output = command.stdin(Stdio::null()).output().at("run", &sandbox.tool[0])?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let label = format!("`{}`", program.args[0].display());
        Err(action::failure(&label, output.status, &output.stdout, &output.stderr))
    }
}
