//! Builds the command that runs a program in a sysroot, with bubblewrap or, where namespaces are
//! forbidden, with proot. The host's own programs can also run with neither.

mod bare;
mod command_line;
mod confine;
mod failure;
mod isolation;
mod program;
mod reaper;
mod restriction;
mod root;
mod variation;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fs, io};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rustix::process::Signal;

use self::command_line::DEVICES;
use self::confine::Confinement;
pub(crate) use self::failure::{command_error, was_killed};
pub use self::isolation::Isolation;
use self::program::Access;
pub use self::program::Program;
pub(crate) use self::program::{DEFAULT_ENV, HOME, HOSTNAME, USER_ID, WORK_DIR};
use self::reaper::Reaper;
pub(crate) use self::restriction::Restriction;
pub(crate) use self::root::Root;
use self::root::RunFolders;
pub use self::variation::Variation;
use crate::files;
use crate::store::Digest;
use crate::sysroot::Sysroot;

/// The place for one sysroot's sandbox, which is empty until that has been set up.
type Slot = Mutex<Option<Arc<Sandbox>>>;

/// The sandboxes that this process has set up.
#[derive(Debug, Default)]
pub(crate) struct Sandboxes {
    /// Each has a lock of its own, so that unpacking one sysroot holds up no action in another.
    by_sysroot: Mutex<BTreeMap<Digest, Arc<Slot>>>,
    /// Set when the user has been told that only a weak sandbox works.
    pub(crate) weakness_reported: OnceLock<()>,
    pub(crate) reaper: Reaper,
}

impl Sandboxes {
    /// The sandbox for `sysroot`, which `set_up` makes the first time.
    pub(crate) fn get(
        &self,
        sysroot: &Sysroot,
        set_up: impl FnOnce() -> Result<Sandbox>,
    ) -> Result<Arc<Sandbox>> {
        let mut slots = self.by_sysroot.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.entry(sysroot.identity()).or_default().clone();
        drop(slots);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(sandbox) = &*slot {
            return Ok(sandbox.clone());
        }
        Ok(slot.insert(Arc::new(set_up()?)).clone())
    }
}

/// A sandbox for programs that may be hostile, such as those of a package that someone else made.
///
/// Usually the engine takes any sandbox that works, and may run the `bwrap` or `proot` of the
/// sysroot itself on the host. Neither will do when a stranger chose the sysroot's packages, so an
/// engine that has a containment uses this one sandbox program, whatever its sysroots have.
#[derive(Debug, Clone)]
pub struct Containment {
    pub(crate) isolation: Isolation,
    pub(crate) tool: Vec<OsString>,
    /// What a program on the host's files sees beyond the system's folders.
    pub(crate) visible: Vec<PathBuf>,
}

/// A way to run programs in one sysroot.
#[derive(Debug)]
pub(crate) struct Sandbox {
    pub(crate) isolation: Isolation,
    root: Arc<Root>,
    /// `bwrap` or `proot`, after the loader if it is the sysroot's own. With no sandbox, `env`.
    pub(crate) tool: Vec<OsString>,
    /// Found out when an action first wants a jobserver.
    pub(crate) takes_jobserver: OnceLock<bool>,
}

impl Sandbox {
    pub(crate) fn new(isolation: Isolation, root: Arc<Root>, tool: Vec<OsString>) -> Self {
        Self { isolation, root, tool, takes_jobserver: OnceLock::new() }
    }

    /// The host folder behind `/build`, given the folder of a run.
    pub(crate) fn work_dir(run: &Path) -> PathBuf {
        run.join("build")
    }

    /// The command that runs `program`. `run` is a folder that this run has to itself.
    pub(crate) fn command(&self, program: &Program, run: &Path) -> Result<Command> {
        let folders =
            RunFolders { build: Self::work_dir(run), tmp: run.join("tmp"), top: run.join("top") };
        for folder in [&folders.build, &folders.tmp] {
            fs::create_dir_all(folder).at("create", folder)?;
            files::set_mode_and_time(folder, files::EXECUTABLE)?;
        }
        let program = self.checked(program)?;
        let mut command = Command::new(&self.tool[0]);
        command.args(&self.tool[1..]).env_clear();
        command.args(command_line::arguments(self.isolation, &self.root, &folders, &program));
        if self.isolation == Isolation::Proot {
            self.link_top(&folders.top)?;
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
        let is_bare = self.isolation == Isolation::None;
        let kill_signal = self.kill_signal();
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
            rustix::process::set_parent_process_death_signal(Some(kill_signal))?;
            // A builder that forbids every sandbox may forbid these limits too.
            confinement.enter().or_else(|error| if is_bare { Ok(()) } else { Err(error) })
        };
        // SAFETY: `prepare` neither allocates nor takes a lock.
        unsafe { command.pre_exec(prepare) };
        Ok(command)
    }

    /// The signal that ends the sandbox together with all of its programs.
    pub(crate) fn kill_signal(&self) -> Signal {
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
        for (name, link) in &self.root.top {
            if let Some(target) = link {
                files::symlink(target, &top.join(name))?;
            }
        }
        Ok(())
    }

    /// The program with its host paths resolved, unless it cannot be put on a command line.
    fn checked(&self, program: &Program) -> Result<Program> {
        let has = |text: &OsStr, byte| text.as_encoded_bytes().contains(&byte);
        if program.args.first().is_none_or(|name| name.is_empty() || has(name, b'=')) {
            return Err(Error::bad_input(
                "a command must start with a program, with no `=` in its name",
            ));
        }
        let mut program = program.clone();
        if let Some(host) = program.sysroot.host.clone()
            && !self.root.shows(&host.folder)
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
