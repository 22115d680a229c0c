//! The host folders that make up what a sandboxed program sees as `/`.

use std::fs;
use std::path::{Component, Path, PathBuf};

use rocsmith_diagnostic::Result;

use crate::files;

/// The only top-level folders that a contained program sees. The host's others have its users'
/// files and its daemons' sockets.
const SYSTEM_FOLDERS: [&str; 9] =
    ["bin", "etc", "lib", "lib32", "lib64", "nix", "opt", "sbin", "usr"];

/// The host folders that one run has to itself.
pub(super) struct RunFolders {
    pub(super) build: PathBuf,
    pub(super) tmp: PathBuf,
    /// proot's `/`. It creates its mount points there, so this cannot be the shared sysroot.
    pub(super) top: PathBuf,
}

/// An unpacked sysroot, or the host's own files.
#[derive(Debug)]
pub(crate) struct Root {
    pub(super) folder: PathBuf,
    /// Its top-level names apart from the mount points, each with its target if it is a link.
    pub(super) top: Vec<(PathBuf, Option<PathBuf>)>,
}

impl Root {
    /// Lists `folder`, which is an unpacked sysroot or `/`.
    pub(crate) fn read(folder: PathBuf) -> Result<Self> {
        let mut names = files::list_folder(&folder)?;
        // The host's `/run` has its daemons' sockets, and some of its other folders cannot be entered.
        if folder == Path::new("/") {
            names.retain(|name| {
                *name != Path::new("run") && fs::read_dir(folder.join(name)).is_ok()
            });
        }
        names.retain(|name| !matches!(name.to_str(), Some("build" | "dev" | "proc" | "tmp")));
        let top =
            names.into_iter().map(|name| (name.clone(), fs::read_link(folder.join(name)).ok()));
        Ok(Self { top: top.collect(), folder })
    }

    /// The same with only the system's folders, and those of the `visible` paths that it had.
    pub(crate) fn narrowed(self, visible: &[PathBuf]) -> Self {
        let is_system = |name: &Path| SYSTEM_FOLDERS.iter().any(|folder| name == Path::new(folder));
        let (mut top, hidden): (Vec<_>, Vec<_>) =
            self.top.into_iter().partition(|(name, _)| is_system(name));

        // A folder sorts before what is inside it, which then needs no mount of its own.
        let mut visible = visible.to_vec();
        visible.sort();
        for path in &visible {
            let Ok(relative) = path.strip_prefix("/") else { continue };
            let is_plain = relative.components().all(|part| matches!(part, Component::Normal(_)));
            let was_there = hidden.iter().any(|(name, _)| relative.starts_with(name));
            let is_there = top.iter().any(|(name, _)| relative.starts_with(name));
            if is_plain && was_there && !is_there && self.folder.join(relative).exists() {
                top.push((relative.to_owned(), None));
            }
        }
        Self { folder: self.folder, top }
    }

    /// Whether the absolute `path` is inside one of the top-level folders.
    pub(super) fn shows(&self, path: &Path) -> bool {
        self.top.iter().any(|(name, _)| path.starts_with(Path::new("/").join(name)))
    }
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
        let root = Root::read(host.path().into()).unwrap().narrowed(&visible.map(PathBuf::from));
        assert_eq!(root.top, [("usr".into(), None), ("home/me/llvm".into(), None)]);
    }
}
