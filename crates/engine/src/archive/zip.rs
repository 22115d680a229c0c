//! Reads a wheel, a `.conda` or any other zip file as a stream of members.

use std::io::{Read, Seek};

use rocsmith_diagnostic::Result;
use zip::ZipArchive;

use super::stream::{
    Contents, MAX_HEADER_BYTES, Member, Visitor, check_limits, malformed, member_path, read_tar,
};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";

pub(super) fn read(file: impl Read + Seek, limit: u64, visit: Visitor) -> Result<()> {
    let mut archive = ZipArchive::new(file).map_err(|error| malformed(error.into()))?;
    let mut total = 0_u64;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| malformed(error.into()))?;
        let size = entry.size();
        let is_folder = entry.is_dir();
        let is_link = entry.is_symlink();
        total = total.saturating_add(size);
        check_limits(total, index, limit)?;
        let Some(path) = member_path(entry.name_raw())? else { continue };
        // One byte more than it states, so that its checksum is reached.
        let mut contents = entry.take(size + 1);
        if is_folder {
            visit(&path, Member::Folder)?;
        } else if path.starts_with("pkg-") && path.ends_with(".tar.zst") {
            // A `.conda` has all that it installs in one such member.
            return read_tar(contents, limit, visit);
        } else if is_link {
            let mut target = String::new();
            contents.take(MAX_HEADER_BYTES).read_to_string(&mut target).map_err(malformed)?;
            visit(&path, Member::Symlink(target))?;
        } else {
            visit(&path, Member::File { executable: false, contents: Contents(&mut contents) })?;
        }
    }
    Ok(())
}
