//! Cached folders, each with a stamp that shows whether anything has touched it since.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};

use crate::store::Hasher;
use crate::{Digest, Engine, files};

pub(crate) const STAMP: &str = "stamp";
const CONTENTS: &str = "contents";

/// Covers every name, mode, size, time stamp and link target, but reads no file.
fn stamp(root: &Path) -> Result<String> {
    let mut hasher = Hasher::key("stamp");
    files::walk(root, &mut |name, path, metadata| {
        hasher.part(name).part(metadata.mode().to_le_bytes());
        if metadata.is_symlink() {
            hasher.part(fs::read_link(path).at("read", path)?.as_os_str().as_bytes());
        } else if metadata.is_file() {
            hasher.part(metadata.len().to_le_bytes()).part(metadata.mtime().to_le_bytes());
        }
        Ok(())
    })?;
    Ok(hasher.digest().hex())
}

/// Covers every byte of every file. It is for faults and not for forgery, so a CRC serves.
fn contents(root: &Path) -> Result<String> {
    let mut crc = flate2::Crc::new();
    files::walk(root, &mut |_, path, metadata| {
        let Some(file) = metadata.is_file().then(|| fs::File::open(path)) else { return Ok(()) };
        files::pump(
            file.at("read", path)?,
            |error| Error::io("read", path, &error),
            |bytes| {
                crc.update(bytes);
                Ok(())
            },
        )
    })?;
    Ok(format!("{:08x}", crc.sum()))
}

/// Whether the folder in `home` is as it was made. `None` if it has only a stamp, which fits.
pub(crate) fn is_intact(home: &Path) -> Option<bool> {
    let fits = |name: &str, sum: fn(&Path) -> Result<String>| {
        fs::read_to_string(home.join(name))
            .ok()
            .map(|expected| sum(&home.join("root")) == Ok(expected))
    };
    if fits(STAMP, stamp) == Some(true) { fits(CONTENTS, contents) } else { Some(false) }
}

impl Engine {
    /// The folder cached under `key` in `area`. If it is absent or was changed, `make` is given a
    /// scratch folder and the path at which to create it.
    pub(super) fn cached_folder(
        &self,
        area: &str,
        key: &Digest,
        make: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.store.pin(key);
        let home = self.store.area(area).join(key.hex());
        let (root, stamp_file) = (home.join("root"), home.join(STAMP));
        fs::create_dir_all(&home).at("create", &home)?;
        // A second process waits here for the first, rather than unpack gigabytes beside it.
        let waiting = self.progress().stage("wait for another run to finish unpacking", 0);
        let _making = files::lock_folder(&home)?;
        drop(waiting);
        if let Ok(expected) = fs::read_to_string(&stamp_file)
            && stamp(&root) == Ok(expected)
        {
            return Ok(root);
        }
        let _ = fs::remove_file(&stamp_file);
        files::remove_folder(&root);
        let scratch = self.store.scratch_folder()?;
        let staged = scratch.path().join("root");
        make(scratch.path(), &staged)?;
        let expected = stamp(&staged)?;
        self.store.write_file(&home.join(CONTENTS), contents(&staged)?.as_bytes())?;
        fs::rename(&staged, &root).at("create", &root)?;
        self.store.write_file(&stamp_file, expected.as_bytes())?;
        Ok(root)
    }
}
