//! Lists the cache as items, each of which is kept or dropped as a whole.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::files;
use crate::store::{Digest, Store};

/// The areas whose entries are folders, which go as a whole.
const FOLDERS: [&str; 3] = ["builds", "layers", "sysroots"];
pub(super) const AREAS: [&str; 6] =
    ["blobs", "records", "logs", FOLDERS[0], FOLDERS[1], FOLDERS[2]];

/// A blob, a record, a log, or the folder of a build, a layer or a sysroot.
pub(super) struct Item {
    pub area: &'static str,
    pub path: PathBuf,
    pub files: Vec<DiskFile>,
    /// When it was last read or written, in seconds and nanoseconds, as far as the file system says.
    pub used: (i64, i64),
}

/// A file, which items may share through hard links.
pub(super) struct DiskFile {
    pub inode: u64,
    pub bytes: u64,
}

impl DiskFile {
    fn new(metadata: &Metadata) -> Self {
        Self { inode: metadata.ino(), bytes: metadata.blocks() * 512 }
    }
}

impl Item {
    fn read(area: &'static str, path: PathBuf) -> Self {
        let mut item = Self { area, path, files: Vec::new(), used: (0, 0) };
        if item.is_folder() {
            let _ = files::walk(&item.path, &mut |name, _, metadata| {
                item.files.push(DiskFile::new(metadata));
                // Each use reads or writes a file at the top.
                if !name.contains('/') && metadata.is_file() {
                    item.used = item.used.max(last_used(metadata));
                }
                Ok(())
            });
        } else if let Ok(metadata) = item.path.symlink_metadata() {
            item.files.push(DiskFile::new(&metadata));
            item.used = last_used(&metadata);
        }
        item
    }

    /// The digest or the key that it is named for, without a size.
    pub(super) fn name(&self) -> Option<Digest> {
        Digest::from_hex(self.path.file_name()?.to_str()?, 0).ok()
    }

    pub(crate) fn is_folder(&self) -> bool {
        FOLDERS.contains(&self.area)
    }
}

/// What can be listed of `folder`.
pub(super) fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn last_used(metadata: &Metadata) -> (i64, i64) {
    (metadata.atime(), metadata.atime_nsec()).max((metadata.ctime(), metadata.ctime_nsec()))
}

/// Every item that has a file. What changes while it is listed may be missed.
pub(super) fn list_items(store: &Store) -> Vec<Item> {
    let mut items = Vec::new();
    for area in AREAS {
        let mut paths = Vec::from_iter(paths_in(&store.area(area)));
        if ["blobs", "records"].contains(&area) {
            paths = paths.iter().flat_map(|shard| paths_in(shard)).collect();
        }
        items.extend(paths.into_iter().map(|path| Item::read(area, path)));
    }
    items.retain(|item| !item.files.is_empty());
    items
}

/// Empties an item's folder. The folder stays, as a build may be waiting for its lock.
pub(super) fn empty_folder(folder: &Path) {
    // The files at the top go first: without its stamp or its owner, what a kill leaves is not used.
    for path in paths_in(folder) {
        let _ = fs::remove_file(path);
    }
    for path in paths_in(folder) {
        files::remove_folder(&path);
    }
}
