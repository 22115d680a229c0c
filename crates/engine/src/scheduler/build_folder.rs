//! Keeps what a failed action left in its build folder, for a shell to look at.
//!
//! No later run sees that folder, because it can hold files that a clean build would not make.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{IoContext, Result};
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::engine::Engine;
use crate::files;
use crate::store::{Digest, Tree};

const WORK: &str = "work";
/// The file that has the [`Owner`] of that folder.
const OWNER: &str = "owner.json";

/// The action that wrote a build folder.
#[derive(Serialize, Deserialize)]
struct Owner {
    key: Digest,
}

/// The place in the cache for an action's build folder. This process has it to itself.
pub(super) struct BuildFolder {
    parent: PathBuf,
    _lock: File,
}

impl BuildFolder {
    pub(super) fn path(&self) -> PathBuf {
        self.parent.join(WORK)
    }

    fn is_of(&self, action: &Action) -> bool {
        let Ok(json) = fs::read(self.parent.join(OWNER)) else { return false };
        serde_json::from_slice(&json).is_ok_and(|owner: Owner| owner.key == action.key())
    }

    /// Removes the folder. Its owner goes first, so that what a kill leaves of it is not shown.
    pub(super) fn discard(&self) {
        let _ = fs::remove_file(self.parent.join(OWNER));
        files::remove_folder(&self.path());
    }
}

impl Engine {
    /// Actions that differ only in their inputs share one place, so that each edit of a source that
    /// fails to build does not leave one more folder behind.
    fn lock_build_folder(&self, action: &Action) -> Result<BuildFolder> {
        let key = action.clone().inputs(Tree::new()).receipt_key();
        self.store.pin(&key);
        let parent = self.store.area("builds").join(key.hex());
        fs::create_dir_all(&parent).at("create", &parent)?;
        Ok(BuildFolder { _lock: files::lock_folder(&parent)?, parent })
    }

    /// Gives `action` an empty build folder.
    pub(super) fn empty_build_folder(&self, action: &Action) -> Result<BuildFolder> {
        let folder = self.lock_build_folder(action)?;
        folder.discard();
        // This fails if anything of the old folder is left.
        fs::create_dir(folder.path()).at("create", folder.path())?;
        let json = serde_json::to_vec(&Owner { key: action.key() }).expect("every key is a string");
        self.store.write_file(&folder.parent.join(OWNER), &json)?;
        Ok(folder)
    }

    /// Copies what the last run of `action` left in its build folder to `to`, with the files' times.
    /// The copy is empty if another action has had that place since.
    pub(super) fn copy_build_folder(&self, action: &Action, to: &Path) -> Result<()> {
        let folder = self.lock_build_folder(action)?;
        fs::create_dir_all(to).at("create", to)?;
        if !folder.is_of(action) || !folder.path().is_dir() {
            return Ok(());
        }
        files::walk(&folder.path(), &mut |name, path, metadata| {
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
