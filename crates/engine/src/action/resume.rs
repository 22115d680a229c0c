//! Build folders that outlive a run, so that the next one goes on where it stopped.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rocsmith_diagnostic::{IoContext, Result};

use super::Action;
use crate::{Digest, Engine, Tree, files};

/// Each input's contents, and when it came to have them, unless it had them from the first.
type Seen = BTreeMap<String, (Digest, Option<SystemTime>)>;

/// A build folder, which this process has to itself until it drops this.
pub(super) struct BuildFolder {
    pub(super) path: PathBuf,
    _lock: File,
}

impl Engine {
    /// Copies what `action` left in its build folder to `to`, with the files' times, and dates the
    /// inputs in `work_dir` as its last run saw them.
    pub(super) fn copy_build_folder(
        &self,
        action: &Action,
        work_dir: &Path,
        to: &Path,
    ) -> Result<()> {
        let folder = self.build_folder(action, work_dir)?;
        fs::create_dir_all(to).at("create", to)?;
        files::walk(&folder.path, &mut |name, path, metadata| {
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

    /// The folder that `action` shares with those that differ from it only in their inputs.
    ///
    /// The inputs in `work_dir` that differ from an earlier run's are dated to when they changed,
    /// which is how a tool such as ninja tells what to make again.
    pub(super) fn build_folder(&self, action: &Action, work_dir: &Path) -> Result<BuildFolder> {
        let key = action.clone().inputs(Tree::new()).key();
        self.store.pin(&key);
        let home = self.store.area("builds").join(key.hex());
        let (path, list) = (home.join("work"), home.join("inputs.json"));
        fs::create_dir_all(&home).at("create", &home)?;
        let lock = files::lock_folder(&home)?;

        let before: Option<Seen> =
            fs::read(&list).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if before.is_none() {
            files::remove_folder(&path);
        }
        #[expect(clippy::disallowed_methods, reason = "it dates files, and reaches no key")]
        let now = SystemTime::now();
        let mut seen = Seen::new();
        for (name, entry) in action.inputs.iter() {
            let Some(&digest) = entry.digest() else { continue };
            let changed = before.as_ref().and_then(|before| match before.get(name) {
                Some(&(same, changed)) if same == digest => changed,
                _ => Some(now),
            });
            if let Some(time) = changed {
                let input = work_dir.join(name);
                File::open(&input).and_then(|it| it.set_modified(time)).at("date", &input)?;
            }
            seen.insert(name.to_owned(), (digest, changed));
        }
        let json = serde_json::to_vec(&seen).expect("every key is a string");
        self.store.write_file(&list, &json)?;
        fs::create_dir_all(&path).at("create", &path)?;
        Ok(BuildFolder { path, _lock: lock })
    }
}
