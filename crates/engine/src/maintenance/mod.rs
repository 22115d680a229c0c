//! Looks after the cache: its size, its limit and its health. All of it is safe beside a build.

mod collect;
mod verify;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub use self::collect::Collected;
pub use self::verify::Checked;
use crate::{Digest, Engine, Store, files};

/// The areas whose entries are folders, which go as a whole.
const FOLDERS: [&str; 3] = ["builds", "layers", "sysroots"];
const AREAS: [&str; 6] = ["blobs", "records", "logs", FOLDERS[0], FOLDERS[1], FOLDERS[2]];

/// What an area of the cache holds.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct AreaSize {
    /// How many files, or folders.
    pub entries: usize,
    /// Their bytes on the disk. A file with several names counts once, in the first area.
    pub bytes: u64,
}

/// A file or a folder that can go.
struct Item {
    area: &'static str,
    path: PathBuf,
    /// The inode and the bytes on disk of each of its files.
    files: Vec<(u64, u64)>,
    /// When it was last read or written, as far as the file system says.
    used: (i64, i64),
}

impl Item {
    fn name(&self) -> Option<Digest> {
        Digest::from_hex(self.path.file_name()?.to_str()?, 0).ok()
    }

    fn is_folder(&self) -> bool {
        FOLDERS.contains(&self.area)
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn last_used(metadata: &Metadata) -> (i64, i64) {
    (metadata.atime(), metadata.atime_nsec()).max((metadata.ctime(), metadata.ctime_nsec()))
}

/// What changes while it is listed may be missed.
fn items(store: &Store) -> Vec<Item> {
    let (mut all, on_disk) = (Vec::new(), |it: &Metadata| (it.ino(), it.blocks() * 512));
    for area in AREAS {
        let mut paths = Vec::from_iter(entries(&store.area(area)));
        if ["blobs", "records"].contains(&area) {
            paths = paths.iter().flat_map(|shard| entries(shard)).collect();
        }
        for path in paths {
            let mut item = Item { area, path, files: Vec::new(), used: (0, 0) };
            if item.is_folder() {
                let _ = files::walk(&item.path, &mut |name, _, metadata| {
                    item.files.push(on_disk(metadata));
                    // Each use reads or writes a file at the top.
                    if !name.contains('/') && metadata.is_file() {
                        item.used = item.used.max(last_used(metadata));
                    }
                    Ok(())
                });
            } else if let Ok(metadata) = item.path.symlink_metadata() {
                (item.files, item.used) = (vec![on_disk(&metadata)], last_used(&metadata));
            }
            all.extend((!item.files.is_empty()).then_some(item));
        }
    }
    all
}

/// Empties a folder's home. That stays, as a build may be waiting for its lock.
fn empty(home: &Path) {
    // Without its stamp or its owner, what a kill leaves of it is not used.
    entries(home).for_each(|path| drop(fs::remove_file(path)));
    entries(home).for_each(|path| files::remove_folder(&path));
}

impl Engine {
    /// What each area of the cache holds.
    pub fn cache_size(&self) -> BTreeMap<&'static str, AreaSize> {
        let (mut areas, mut seen) =
            (BTreeMap::from(AREAS.map(|it| (it, AreaSize::default()))), BTreeSet::new());
        for item in items(&self.store) {
            let area = areas.entry(item.area).or_default();
            area.entries += 1;
            area.bytes += item
                .files
                .iter()
                .filter(|file| seen.insert(file.0))
                .map(|file| file.1)
                .sum::<u64>();
        }
        areas
    }
}
