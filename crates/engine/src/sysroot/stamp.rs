//! Stamps, which show whether anything has touched an unpacked folder since it was made.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocsmith_diagnostic::{Error, IoContext, Result};

use crate::files;
use crate::store::Hasher;

/// Beside a cached folder, the file with its [`metadata_stamp`].
pub(crate) const STAMP: &str = "stamp";
/// Likewise for its [`contents_checksum`].
pub(crate) const CONTENTS: &str = "contents";

/// Covers every name, mode, size, time stamp and link target, but reads no file.
pub(crate) fn metadata_stamp(root: &Path) -> Result<String> {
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
pub(crate) fn contents_checksum(root: &Path) -> Result<String> {
    let mut crc = flate2::Crc::new();
    files::walk(root, &mut |_, path, metadata| {
        if !metadata.is_file() {
            return Ok(());
        }
        files::copy_stream(
            fs::File::open(path).at("read", path)?,
            |error| Error::io("read", path, &error),
            |bytes| {
                crc.update(bytes);
                Ok(())
            },
        )
    })?;
    Ok(format!("{:08x}", crc.sum()))
}

/// Whether the folder in the cache's `entry` is as it was made. `None` if its stamp matches, and it
/// has no checksum to compare.
pub(crate) fn is_intact(entry: &Path) -> Option<bool> {
    let root = entry.join("root");
    let stamp = fs::read_to_string(entry.join(STAMP));
    if !stamp.is_ok_and(|expected| metadata_stamp(&root) == Ok(expected)) {
        return Some(false);
    }
    let expected = fs::read_to_string(entry.join(CONTENTS)).ok()?;
    Some(contents_checksum(&root) == Ok(expected))
}
