//! Drops what has gone unused the longest, down to a limit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rocsmith_diagnostic::{Error, Result};
use serde::Serialize;

use super::items::{DiskFile, Item, empty_folder, list_items};
use crate::engine::Engine;
use crate::store::{Digest, Pin, pin_of};

/// What came of a collection.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Collected {
    /// How many files and folders went.
    pub dropped: usize,
    /// The bytes that this freed.
    pub freed: u64,
    /// The bytes that are left. They are over the limit only if running builds use that much.
    pub bytes: u64,
}

/// Counts bytes, where a file is freed only with its last name.
struct DiskUsage {
    /// How many names each inode has.
    names: BTreeMap<u64, usize>,
    bytes: u64,
}

impl DiskUsage {
    fn add(&mut self, item: &Item) {
        for DiskFile { inode, bytes } in &item.files {
            let names = self.names.entry(*inode).or_default();
            self.bytes += if *names == 0 { *bytes } else { 0 };
            *names += 1;
        }
    }

    fn remove(&mut self, item: &Item) {
        for DiskFile { inode, bytes } in &item.files {
            let names = self.names.entry(*inode).or_default();
            *names -= 1;
            self.bytes -= if *names == 0 { *bytes } else { 0 };
        }
    }
}

impl Engine {
    /// Brings the cache down to `limit` bytes, and keeps all that running builds use.
    pub fn collect_garbage(&self, limit: u64) -> Result<Collected> {
        let _stage = self.progress().stage("clean the cache", 0);
        let mut all = list_items(&self.store);
        let mut disk = DiskUsage { names: BTreeMap::new(), bytes: 0 };
        for item in &all {
            disk.add(item);
        }
        let before = disk.bytes;
        if before > limit {
            propagate_last_use(&mut all);
            all.sort_by_key(|item| item.used);
        }
        let pins = self.pins()?;
        let mut chosen = Vec::new();
        for item in all.iter().filter(|item| !is_pinned(item, &pins)) {
            if disk.bytes > limit {
                disk.remove(item);
                chosen.push(item);
            }
        }

        let (folders, files): (Vec<_>, Vec<_>) =
            chosen.into_iter().partition(|item| item.is_folder());
        let mut kept = self.drop_files(&files)?;
        for item in &folders {
            // A build pins a folder before it takes this lock, and makes it anew if it has gone.
            match File::open(&item.path).ok().filter(|folder| folder.try_lock().is_ok()) {
                Some(_lock) if !is_pinned(item, &self.pins()?) => empty_folder(&item.path),
                _ => kept.push(item),
            }
        }
        for item in &kept {
            disk.add(item);
        }
        let dropped = folders.len() + files.len() - kept.len();
        Ok(Collected { dropped, freed: before - disk.bytes, bytes: disk.bytes })
    }

    fn pins(&self) -> Result<BTreeSet<Pin>> {
        self.store.pinned().ok_or_else(|| {
            Error::failed("cannot tell what another user's build has in hand")
                .hint("try again when that has ended")
        })
    }

    /// Deletes `files`, and returns those that stay: a build pinned them meanwhile, or they cannot go.
    fn drop_files<'a>(&self, files: &[&'a Item]) -> Result<Vec<&'a Item>> {
        let aside = self.store.scratch_folder()?;
        let mut kept = Vec::new();
        let place = |index: usize| aside.path().join(index.to_string());
        let _turn = self.store.lock_collector()?;
        for (index, item) in files.iter().enumerate() {
            // A new name takes room, which a full disk may lack.
            if fs::rename(&item.path, place(index)).is_err()
                && fs::remove_file(&item.path).is_err()
                && item.path.exists()
            {
                kept.push(*item);
            }
        }
        let pins = self.store.pinned();
        for (index, item) in files.iter().enumerate() {
            if pins.as_ref().is_none_or(|pins| is_pinned(item, pins))
                && fs::rename(place(index), &item.path).is_ok()
            {
                kept.push(item);
            }
        }
        Ok(kept)
    }
}

fn is_pinned(item: &Item, pins: &BTreeSet<Pin>) -> bool {
    item.name().is_some_and(|name| pins.contains(&pin_of(&name)))
}

/// A hit reads a record and none of its files, so a blob is as recent as any record that leads to it.
fn propagate_last_use(all: &mut [Item]) {
    let blobs = all.iter().enumerate().filter(|(_, item)| item.area == "blobs");
    let blobs = BTreeMap::from_iter(blobs.filter_map(|(index, item)| Some((item.name()?, index))));
    let mut records = Vec::from_iter((0..all.len()).filter(|&index| all[index].area == "records"));
    records.sort_by_key(|&index| std::cmp::Reverse(all[index].used));
    let mut reached = BTreeSet::new();
    for record in records {
        let mut waiting = vec![record];
        while let Some(index) = waiting.pop() {
            all[index].used = all[index].used.max(all[record].used);
            let named = digests_in(&all[index].path, index == record)
                .into_iter()
                .filter_map(|digest| blobs.get(&digest));
            waiting.extend(named.filter(|blob| reached.insert(**blob)));
        }
    }
}

/// The digests in a record, or in a blob that lists a tree. This does not count as a use.
fn digests_in(path: &Path, is_record: bool) -> Vec<Digest> {
    let read = || {
        let mut file = File::options().read(true).custom_flags(libc::O_NOATIME).open(path).ok()?;
        let mut text = String::new();
        (&mut file).take(2).read_to_string(&mut text).ok()?;
        // A tree's listing is a JSON object. Other blobs may be large, and name nothing.
        if !is_record && text != "{\"" {
            return None;
        }
        file.read_to_string(&mut text).ok()?;
        Some(text)
    };
    let text = read().unwrap_or_default();
    text.split("\"sha256\":\"")
        .skip(1)
        .filter_map(|rest| Digest::from_hex(rest.get(..64)?, 0).ok())
        .collect()
}
