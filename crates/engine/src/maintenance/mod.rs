//! Looks after the cache: its size, its limit and its health. All of it is safe beside a build.

mod collect;
mod items;
mod verify;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

pub use self::collect::Collected;
use self::items::{AREAS, list_items};
pub use self::verify::Checked;
use crate::engine::Engine;

/// What an area of the cache holds.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct AreaSize {
    /// How many files, or folders.
    pub entries: usize,
    /// Their bytes on the disk. A file with several names counts once, in the first area.
    pub bytes: u64,
}

impl Engine {
    /// What each area of the cache holds.
    pub fn cache_size(&self) -> BTreeMap<&'static str, AreaSize> {
        let mut areas = BTreeMap::from(AREAS.map(|area| (area, AreaSize::default())));
        let mut counted = BTreeSet::new();
        for item in list_items(&self.store) {
            let area = areas.entry(item.area).or_default();
            area.entries += 1;
            for file in &item.files {
                if counted.insert(file.inode) {
                    area.bytes += file.bytes;
                }
            }
        }
        areas
    }
}
