//! Finds the strongest sandbox that works on this host, by trying each.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError};

use rocsmith_diagnostic::{Error, Result};

use super::command_line::Root;
use super::keeper::Keeper;
use super::restriction::Restriction;
use super::{Isolation, Program, Sandbox};
use crate::{Digest, Engine, Sysroot, files};

const ABSENT: &str = "there is none";

type Slot = Mutex<Option<Arc<Sandbox>>>;

/// The sandboxes that this process has set up, by sysroot.
#[derive(Debug)]
pub(crate) struct Sandboxes {
    /// Each has a lock of its own, so that unpacking one sysroot holds up no action in another.
    ready: Mutex<BTreeMap<Digest, Arc<Slot>>>,
    warning: Once,
    pub(crate) keeper: Keeper,
}

impl Default for Sandboxes {
    fn default() -> Self {
        Self { ready: Mutex::default(), warning: Once::new(), keeper: Keeper::default() }
    }
}

impl Engine {
    pub(crate) fn sandbox(&self, sysroot: &Sysroot) -> Result<Arc<Sandbox>> {
        let mut ready = self.sandboxes.ready.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = ready.entry(sysroot.identity()).or_default().clone();
        drop(ready);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let sandbox = match (&*slot, &self.config.containment) {
            (Some(sandbox), _) => return Ok(sandbox.clone()),
            (None, Some(containment)) => self.contained(sysroot, containment)?,
            (None, None) => self.choose(sysroot, self.config.isolation)?,
        };
        Ok(slot.insert(sandbox.into()).clone())
    }

    pub(super) fn choose(&self, sysroot: &Sysroot, forced: Option<Isolation>) -> Result<Sandbox> {
        let on_host = sysroot.host.is_some();
        if forced == Some(Isolation::None) && !on_host {
            return Err(Error::bad_input("a locked toolchain cannot run with no sandbox").hint(
                "name this machine's compiler with `--toolchain`, or drop `--sandbox none`",
            ));
        }
        // The host's programs need the packages only if the host has no sandbox of its own.
        let packages = LazyCell::new(|| self.sysroot_folder(sysroot));
        let root = Arc::new(describe(if on_host { "/".into() } else { (*packages).clone()? })?);
        let hosts = |path: &Path| match path.exists() {
            true => Ok(vec![path.into()]),
            false => Err(ABSENT.to_owned()),
        };
        let own = |name: &str| match &*packages {
            Ok(folder) => own_tool(folder, name).ok_or_else(|| ABSENT.to_owned()),
            Err(error) => Err(error.headline().to_owned()),
        };
        let kinds: [(_, _, &dyn Fn() -> _); 5] = [
            ("the host's bwrap", Isolation::Bubblewrap, &|| hosts(&self.config.host_bwrap)),
            ("the sysroot's bwrap", Isolation::Bubblewrap, &|| own("bwrap")),
            ("the sysroot's proot", Isolation::Proot, &|| own("proot")),
            ("the host's proot", Isolation::Proot, &|| hosts("/usr/bin/proot".as_ref())),
            ("no sandbox", Isolation::None, &|| hosts("/usr/bin/env".as_ref())),
        ];
        let mut error = Error::failed("no sandbox works on this machine");
        for (name, isolation, tool) in &kinds[..if on_host { 5 } else { 3 }] {
            if forced.is_some_and(|forced| forced != *isolation) {
                continue;
            }
            let sandbox = match tool() {
                Ok(tool) => Sandbox {
                    isolation: *isolation,
                    root: root.clone(),
                    tool,
                    has_old_make: Default::default(),
                },
                Err(why) => {
                    error = error.reason(format!("{name}: {why}"));
                    continue;
                }
            };
            match self.capture_in(&sandbox, &Program::new(sysroot, ["true"])) {
                Ok(_) => {
                    if let Some(note) = weakness(*isolation).filter(|_| forced.is_none()) {
                        self.sandboxes.warning.call_once(|| self.warn_of_weak_sandbox(note));
                    }
                    return Ok(sandbox);
                }
                Err(failure) => {
                    let why = failure.reasons().first().map_or(failure.headline(), String::as_str);
                    error = error.reason(format!("{name}: {why}"));
                    error = failure.hints().iter().fold(error, Error::hint);
                }
            }
        }
        let has_tried_bubblewrap = forced.is_none_or(|forced| forced == Isolation::Bubblewrap);
        if has_tried_bubblewrap
            && let Some(restriction) = Restriction::find(&self.config.kernel_settings)
        {
            error = error.reason(restriction.reason()).hint(restriction.remedy);
        }
        Err(error.hint(
            "bubblewrap needs user namespaces and proot needs `ptrace`: allow one of them, and keep \
             the cache (`ROCSMITH_CACHE`) on a file system that is not mounted `noexec`",
        ))
    }

    fn warn_of_weak_sandbox(&self, note: &str) {
        self.progress().message(match Restriction::find(&self.config.kernel_settings) {
            Some(cause) => format!("{note}\n  {}\nhint: {}", cause.reason(), cause.remedy),
            None => note.to_owned(),
        });
    }
}

fn weakness(isolation: Isolation) -> Option<&'static str> {
    match isolation {
        Isolation::Bubblewrap | Isolation::Remote => None,
        Isolation::Proot => {
            Some("note: bubblewrap cannot run here; using proot, which isolates less")
        }
        Isolation::None => {
            Some("note: no sandbox can run here; this machine's tools run without one")
        }
    }
}

pub(super) fn describe(folder: PathBuf) -> Result<Root> {
    let mut names = files::list_folder(&folder)?;
    // The host's `/run` has its daemons' sockets, and some of its other folders cannot be entered.
    if folder == Path::new("/") {
        names.retain(|name| *name != Path::new("run") && fs::read_dir(folder.join(name)).is_ok());
    }
    names.retain(|name| !matches!(name.to_str(), Some("build" | "dev" | "proc" | "tmp")));
    let top = names.into_iter().map(|name| (name.clone(), fs::read_link(folder.join(name)).ok()));
    Ok(Root { top: top.collect(), folder })
}

/// Runs one of a sysroot's programs on the host, with the sysroot's own loader and libraries:
/// the host's C library may be older, or not glibc at all.
fn own_tool(root: &Path, name: &str) -> Option<Vec<OsString>> {
    let tool = Some(root.join("usr/bin").join(name)).filter(|tool| tool.exists())?;
    let libraries = root.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    let names = files::list_folder(&libraries).ok()?;
    let loader = names.iter().find(|name| name.to_string_lossy().starts_with("ld-linux"))?;
    // `$ORIGIN` spares the path, in which the loader would take `:` and `;` for separators.
    let search = format!("$ORIGIN/../lib/{}-linux-gnu", std::env::consts::ARCH);
    Some(vec![libraries.join(loader).into(), "--library-path".into(), search.into(), tool.into()])
}
