//! Reads all of the cache, and drops what is damaged.

use std::fs::{self, File};
use std::path::PathBuf;

use rocsmith_diagnostic::Result;
use serde::Serialize;

use super::{Item, empty, items};
use crate::store::pin_of;
use crate::sysroot::{STAMP, is_intact};
use crate::{Digest, Engine, parallel};

/// What came of reading the cache.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// How many blobs, records, layers and sysroots are as they were written.
    pub sound: usize,
    /// How many entries have no checksum, or are being made: logs and build folders among them.
    pub skipped: usize,
    /// Those that were not sound, and that the next build makes anew.
    pub damaged: Vec<PathBuf>,
}

impl Engine {
    /// Checks every byte that has a checksum.
    pub fn verify_cache(&self) -> Result<Checked> {
        let all = items(&self.store);
        let size = |item: &Item| item.files.iter().map(|file| file.1).sum::<u64>();
        let stage = self.progress().byte_stage("check the cache", all.iter().map(size).sum());
        let check = |item: &Item| Ok(self.check(item)).inspect(|_| stage.tick(size(item)));
        let mut checked = Checked::default();
        for (item, verdict) in
            all.iter().zip(parallel::map(&all, self.config.jobs.get(), size, check)?)
        {
            match verdict {
                Some(true) => checked.sound += 1,
                Some(false) => checked.damaged.push(item.path.clone()),
                None => checked.skipped += 1,
            }
        }
        checked.damaged.sort();
        Ok(checked)
    }

    fn check(&self, item: &Item) -> Option<bool> {
        let is_sound = match (item.area, item.name()) {
            ("logs" | "builds", _) => return None,
            ("layers" | "sysroots", _) => return self.check_folder(item),
            ("records", Some(key)) => self.store.record::<serde::de::IgnoredAny>(&key).is_some(),
            (_, name) => {
                let found = File::open(&item.path).and_then(Digest::of_stream).ok();
                name.zip(found).is_some_and(|(name, found)| name.sha256() == found.sha256())
            }
        };
        // One that has gone meanwhile was not damaged.
        (is_sound || fs::remove_file(&item.path).is_ok()).then_some(is_sound)
    }

    fn check_folder(&self, item: &Item) -> Option<bool> {
        let _lock = File::open(&item.path).ok().filter(|home| home.try_lock().is_ok())?;
        let is_sound = is_intact(&item.path)?;
        if !is_sound {
            // With no stamp it is made anew by the next build. One that is in it now keeps its files.
            let _ = fs::remove_file(item.path.join(STAMP));
            if self
                .store
                .pinned()
                .is_some_and(|pins| item.name().is_none_or(|it| !pins.contains(&pin_of(&it))))
            {
                empty(&item.path);
            }
        }
        Some(is_sound)
    }
}
