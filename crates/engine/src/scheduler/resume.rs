//! Keeps what a failed or stopped action left in its build folder, for its next run to draw on.
//!
//! A folder that an earlier run has written to can hold files that a clean build would not make.
//! So every run starts in an empty folder. It is shown an earlier one only if that is from the same
//! action, with the same inputs, and it chooses what to copy from there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{IoContext, Result};
use serde::{Deserialize, Serialize};

use crate::action::{Action, Resumption};
use crate::engine::Engine;
use crate::files;
use crate::sandbox::Isolation;
use crate::store::{Digest, Tree};

/// The folder of the run that started last.
const LATEST: &str = "work";
/// The folder of the last run before that one which made progress.
const EARLIER: &str = "earlier";
/// The file that has the [`Owner`] of those two.
const OWNER: &str = "owner.json";

/// The action that wrote a build folder, and the sandbox that it did so in.
#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    key: Digest,
    isolation: Isolation,
}

/// The place in the cache for an action's build folders. This process has it to itself.
pub(super) struct BuildFolders {
    parent: PathBuf,
    _lock: File,
}

impl BuildFolders {
    fn owner(&self) -> Option<Owner> {
        let json = fs::read(self.parent.join(OWNER)).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// The empty folder of the run that is about to start.
    pub(super) fn latest(&self) -> PathBuf {
        self.parent.join(LATEST)
    }

    /// The folder of an unfinished run of the same action, if there was one.
    pub(super) fn earlier(&self) -> Option<PathBuf> {
        Some(self.parent.join(EARLIER)).filter(|path| path.is_dir())
    }

    /// Removes the folders. Their owner goes first, so that what a kill leaves of them is not used.
    pub(super) fn discard(&self) {
        let _ = fs::remove_file(self.parent.join(OWNER));
        files::remove_folder(&self.parent.join(LATEST));
        files::remove_folder(&self.parent.join(EARLIER));
    }
}

impl Engine {
    /// Actions that differ only in their inputs share one place, so that each edit of a source that
    /// fails to build does not leave one more folder behind.
    fn lock_build_folders(&self, action: &Action) -> Result<BuildFolders> {
        let key = action.clone().inputs(Tree::new()).receipt_key();
        self.store.pin(&key);
        let parent = self.store.area("builds").join(key.hex());
        fs::create_dir_all(&parent).at("create", &parent)?;
        Ok(BuildFolders { _lock: files::lock_folder(&parent)?, parent })
    }

    /// Gives `action` an empty build folder, and sets aside the one of its last unfinished run.
    pub(super) fn prepare_build_folders(
        &self,
        action: &Action,
        resumption: &Resumption,
        isolation: Isolation,
    ) -> Result<BuildFolders> {
        let folders = self.lock_build_folders(action)?;
        let owner = Owner { key: action.key(), isolation };
        let latest = folders.latest();
        let earlier = folders.parent.join(EARLIER);

        if folders.owner().as_ref() != Some(&owner) {
            folders.discard();
            if earlier.exists() {
                fs::remove_dir_all(&earlier).at("remove", &earlier)?;
            }
        } else if latest.join(&resumption.sign_of_progress).exists() {
            files::remove_folder(&earlier);
            fs::rename(&latest, &earlier).at("rename", &latest)?;
        } else {
            files::remove_folder(&latest);
        }
        // This fails if anything of the old folder is left.
        fs::create_dir(&latest).at("create", &latest)?;
        let json = serde_json::to_vec(&owner).expect("every key is a string");
        self.store.write_file(&folders.parent.join(OWNER), &json)?;
        Ok(folders)
    }

    /// Copies what the last run of `action` left in its build folder to `to`, with the files' times.
    /// The copy is empty if another action has had that place since.
    pub(super) fn copy_build_folder(&self, action: &Action, to: &Path) -> Result<()> {
        let folders = self.lock_build_folders(action)?;
        fs::create_dir_all(to).at("create", to)?;
        let is_its_own = folders.owner().is_some_and(|owner| owner.key == action.key());
        if !is_its_own || !folders.latest().is_dir() {
            return Ok(());
        }
        files::walk(&folders.latest(), &mut |name, path, metadata| {
            let copy = to.join(name);
            if metadata.is_dir() {
                fs::create_dir(&copy).at("create", &copy)
            } else if metadata.is_symlink() {
                files::symlink(fs::read_link(path).at("read", path)?, &copy)
            } else if metadata.is_file() {
                let dated = |_| File::open(&copy)?.set_modified(metadata.modified()?);
                fs::copy(path, &copy).and_then(dated).at("copy", path)
            } else {
                Ok(())
            }
        })
    }
}
