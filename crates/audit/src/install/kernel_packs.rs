//! The device code that AMD's newer builds keep beside a shared library, and not in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{IoContext, Result};
use rocsmith_formats::embedded::{Place, bundled_targets, device_code};
use rocsmith_formats::kernel_pack::{Marker, Pack};

use super::library_folder::{SharedLibrary, map};
use super::root::Root;

/// A library is at most this far below the prefix that has the folder of packs.
const MAX_LEVELS: usize = 3;

/// Each pack that a library in `folder` could name: its path from there, and its file.
pub(super) fn packs_near(root: &Root, folder: &Path) -> Vec<(String, PathBuf)> {
    let mut packs = Vec::new();
    for (level, above) in folder.ancestors().take(MAX_LEVELS + 1).enumerate() {
        let Some(packs_folder) = root.folder(&above.join(".kpack")) else { continue };
        for name in root.list(&packs_folder) {
            let path = format!("{}.kpack/{name}", "../".repeat(level));
            packs.extend(root.file(&packs_folder.join(name)).map(|file| (path, file)));
        }
    }
    packs
}

impl SharedLibrary {
    /// The one file at `path` on this machine, with the packs near it.
    pub(crate) fn at(path: &Path) -> Result<Self> {
        let path = path.canonicalize().at("read", path)?;
        let folder = PathBuf::from_iter(path.parent().unwrap_or(&path).iter().skip(1));
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let packs = packs_near(&Root::host(Path::new("/")), &folder);
        Ok(Self { version: Vec::new(), name, path, packs })
    }

    /// The result of `read` for each of its code objects. `bytes` are its own.
    pub(crate) fn device_code<T: Send>(
        &self,
        bytes: &[u8],
        read: impl Fn(&Place, &[u8]) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let Some(marker) = Marker::of(bytes)? else { return device_code(bytes, read) };
        // A pack has the code of several libraries.
        let read_own = |place: &Place, code: &[u8]| {
            let is_own = place.member.as_ref().is_some_and(|key| marker.owns(key));
            is_own.then(|| read(place, code)).transpose()
        };
        let found = self.in_each_pack(&marker, |pack| {
            // Anything but a pack would pass for a file with no code.
            Pack::open(pack)?;
            device_code(pack, read_own)
        })?;
        Ok(found.into_iter().flatten().collect())
    }

    /// The target IDs that it has code for. Only tables are read.
    pub(super) fn targets(&self, bytes: &[u8]) -> Result<BTreeSet<String>> {
        let Some(marker) = Marker::of(bytes)? else { return bundled_targets(bytes) };
        let found = self.in_each_pack(&marker, |pack| {
            let entries = Pack::open(pack)?.entries.into_iter();
            Ok(entries
                .filter(|entry| marker.owns(&entry.key))
                .map(|entry| entry.target_id)
                .collect())
        })?;
        Ok(BTreeSet::from_iter(found))
    }

    fn in_each_pack<T>(
        &self,
        marker: &Marker,
        read: impl Fn(&[u8]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for (path, file) in self.packs.iter().filter(|(path, _)| marker.leads_to(path)) {
            all.extend(
                read(&map(file)?).map_err(|error| error.context(format!("cannot read {path}")))?,
            );
        }
        Ok(all)
    }
}
