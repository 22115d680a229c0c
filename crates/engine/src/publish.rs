//! Puts a finished tree in the user's output folder.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;

use crate::files::{self, Scratch};
use crate::store::Hasher;
use crate::{Engine, Tree};

impl Engine {
    /// Makes each top-level name of `tree` in `folder` exactly what the tree has, and leaves every
    /// other name in `folder` alone.
    ///
    /// All is written aside first. If the folder holds only those names, it changes in one step;
    /// otherwise each of them does. A failure or a kill leaves the previous output whole.
    pub fn publish(&self, tree: &Tree, folder: &Path) -> Result<()> {
        self.replace_entries(tree, folder).map_err(|error| {
            error.context(format!("cannot write the output to {}", folder.display()))
        })
    }

    /// Waits until no other build on this cache holds the result of this call for `folder`. It is
    /// for a build that reads a folder in order to publish it anew.
    pub fn wait_for_folder(&self, folder: &Path) -> impl Sized + use<> {
        let path = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        self.store.claim(&Hasher::key("folder").part(path.as_os_str().as_encoded_bytes()).digest())
    }

    fn replace_entries(&self, tree: &Tree, folder: &Path) -> Result<()> {
        let ours: BTreeSet<&Path> =
            tree.iter().filter_map(|(path, _)| path.split('/').next()).map(Path::new).collect();
        // If the user made the folder a link, it is the link's target that gets the output.
        let folder =
            &folder.canonicalize().or_else(|_| std::path::absolute(folder)).at("find", folder)?;
        let parent = folder.parent().unwrap_or(folder);
        fs::create_dir_all(parent).at("create", parent)?;
        recover(folder);
        let foreign = |folder: &Path| -> Result<Vec<PathBuf>> {
            let mut names = files::list(folder)?;
            names.retain(|name| !ours.contains(&**name) && !Scratch::owns(name));
            Ok(names)
        };
        let exists = folder.exists();
        let whole = !exists || foreign(folder)?.is_empty() && can_be_replaced(folder, parent);
        let scratch = Scratch::new(if whole { parent } else { folder })?;
        let staged = scratch.path().join("new");
        tree.materialise(&self.store, &staged)?;
        if !whole {
            return ours.iter().try_for_each(|name| swap(&staged.join(name), &folder.join(name)));
        }
        swap(&staged, folder)?;
        // `staged` is now the previous folder, where a file may have arrived since it was listed.
        for name in foreign(&staged).unwrap_or_default() {
            fs::rename(staged.join(&name), folder.join(&name)).at("keep", folder.join(&name))?;
        }
        Ok(())
    }
}

/// A mount point cannot be renamed, and a shell that is in the folder would be left in the old one.
fn can_be_replaced(folder: &Path, parent: &Path) -> bool {
    use rustix::fs::{Access, AtFlags, StatxAttributes, StatxFlags};
    let device = |path| fs::metadata(path).map(|metadata| metadata.dev()).ok();
    let mounted = rustix::fs::statx(CWD, folder, AtFlags::empty(), StatxFlags::empty())
        .is_ok_and(|status| status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT));
    !mounted
        && device(folder) == device(parent)
        && rustix::fs::access(parent, Access::WRITE_OK).is_ok()
        && std::env::current_dir().is_ok_and(|current| current != folder)
}

/// Puts `new` at `path`, and what was at `path`, if anything, at `new`.
fn swap(new: &Path, path: &Path) -> Result<()> {
    recover(path);
    if fs::symlink_metadata(path).is_err() {
        return fs::rename(new, path).at("create", path);
    }
    match rustix::fs::renameat_with(CWD, new, CWD, path, RenameFlags::EXCHANGE) {
        // NFS, for one, cannot exchange.
        Err(Errno::INVAL | Errno::NOSYS | Errno::OPNOTSUPP) => swap_in_steps(new, path),
        result => result.map_err(io::Error::from),
    }
    .map_err(|error| Error::io("replace", path, &error))
}

fn swap_in_steps(new: &Path, path: &Path) -> io::Result<()> {
    let aside = aside(path);
    fs::rename(path, &aside)?;
    fs::rename(new, path).inspect_err(|_| recover(path))?;
    fs::rename(&aside, new)
}

/// Where the previous output waits during [`swap_in_steps`]. No sweep of scratch folders takes it.
fn aside(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.rocsmith-previous"))
}

/// Cleans up after a [`swap_in_steps`] that was cut short.
fn recover(path: &Path) {
    let aside = aside(path);
    if fs::symlink_metadata(path).is_err() {
        let _ = fs::rename(&aside, path);
    } else if fs::remove_file(&aside).is_err() {
        files::remove_folder(&aside);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_exchange_the_previous_output_survives_a_failure_and_a_kill() {
        let top = tempfile::tempdir().unwrap();
        let (new, out) = (top.path().join("new"), top.path().join("out"));
        let read = |path| fs::read_to_string(path).unwrap();
        fs::write(&out, "old").unwrap();

        swap_in_steps(&new, &out).unwrap_err();
        assert_eq!(read(&out), "old");

        fs::rename(&out, aside(&out)).unwrap();
        recover(&out);
        assert_eq!(read(&out), "old");

        fs::write(&new, "new").unwrap();
        swap_in_steps(&new, &out).unwrap();
        assert_eq!([read(&out), read(&new)], ["new", "old"]);
        assert_eq!(files::list(top.path()).unwrap().len(), 2);
    }
}
