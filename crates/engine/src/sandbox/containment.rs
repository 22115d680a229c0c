//! A sandbox for programs that may be hostile, such as those of a package that someone else made.
//!
//! Usually the engine takes any sandbox that works, and may run the `bwrap` or `proot` of the
//! sysroot itself on the host. Neither will do when a stranger chose the sysroot's packages.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rocsmith_diagnostic::Result;

use super::choose::describe;
use super::command_line::Root;
use super::{Isolation, Sandbox};
use crate::{Engine, Sysroot};

/// The only top-level folders that a contained program sees. The host's others have its users'
/// files and its daemons' sockets.
const SYSTEM_FOLDERS: [&str; 9] =
    ["bin", "etc", "lib", "lib32", "lib64", "nix", "opt", "sbin", "usr"];

/// The one sandbox program that an engine uses, whatever its sysroots have.
#[derive(Debug, Clone)]
pub struct Containment {
    isolation: Isolation,
    tool: Vec<OsString>,
    /// What a program on the host's files sees beyond the system's folders.
    visible: Vec<PathBuf>,
}

impl Engine {
    /// Finds a working sandbox of this kind, among the host's programs and those of `trusted`.
    /// The result serves for as long as this engine is open.
    ///
    /// `visible` lists the files and folders that an installed compiler needs.
    pub fn containment(
        &self,
        isolation: Isolation,
        trusted: &Sysroot,
        visible: &[PathBuf],
    ) -> Result<Containment> {
        let sandbox = self.choose(trusted, Some(isolation))?;
        Ok(Containment { isolation, tool: sandbox.tool, visible: visible.to_vec() })
    }

    pub(super) fn contained(&self, sysroot: &Sysroot, by: &Containment) -> Result<Sandbox> {
        let root = match sysroot.host {
            Some(_) => narrowed(describe("/".into())?, &by.visible),
            None => narrowed(describe(self.sysroot_folder(sysroot)?)?, &[]),
        };
        Ok(Sandbox {
            isolation: by.isolation,
            root: Arc::new(root),
            tool: by.tool.clone(),
            has_old_make: OnceLock::new(),
        })
    }
}

/// `whole` with only the system's folders, and those of the `visible` paths that it had.
fn narrowed(whole: Root, visible: &[PathBuf]) -> Root {
    let is_system = |name: &Path| SYSTEM_FOLDERS.iter().any(|folder| name == Path::new(folder));
    let (mut top, hidden): (Vec<_>, Vec<_>) =
        whole.top.into_iter().partition(|(name, _)| is_system(name));

    // A folder sorts before what is inside it, which then needs no mount of its own.
    let mut visible = visible.to_vec();
    visible.sort();
    for path in &visible {
        let Ok(relative) = path.strip_prefix("/") else { continue };
        let is_plain = relative.components().all(|part| matches!(part, Component::Normal(_)));
        let was_there = hidden.iter().any(|(name, _)| relative.starts_with(name));
        let is_there = top.iter().any(|(name, _)| relative.starts_with(name));
        if is_plain && was_there && !is_there && whole.folder.join(relative).exists() {
            top.push((relative.to_owned(), None));
        }
    }
    Root { folder: whole.folder, top }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_the_users_folders_only_the_compilers_stay() {
        let host = tempfile::tempdir().unwrap();
        for folder in ["usr/lib", "home/me/llvm/bin", "home/me/.ssh", "var", "tmp/llvm"] {
            std::fs::create_dir_all(host.path().join(folder)).unwrap();
        }
        let visible = [
            "/home/me/llvm/bin",
            "/home/me/llvm",
            "/home/me/llvm/..",
            "/home/gone",
            "/tmp/llvm",
            "/usr/lib",
            "/",
        ];
        let root = narrowed(describe(host.path().into()).unwrap(), &visible.map(PathBuf::from));
        assert_eq!(root.top, [("usr".into(), None), ("home/me/llvm".into(), None)]);
    }
}
