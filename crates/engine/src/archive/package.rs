//! Opens anyone's package, whatever its kind.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{IoContext, Result};
use tempfile::TempDir;

use super::stream::{
    Member, check_name_bytes, dangling_link, limit_for, malformed, read_deb, read_tar,
};
use super::{rpm, zip};

/// What a package has at one path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Packed {
    /// A file, whose contents are at this path on the host.
    File(PathBuf),
    /// A symbolic link to this.
    Link(PathBuf),
}

/// Chosen files of a package. They are stored by number and its links are never made, so nothing
/// that it says can reach outside the temporary folder, which goes when this is dropped.
#[derive(Debug)]
pub struct Package {
    members: BTreeMap<PathBuf, Packed>,
    folders: BTreeSet<PathBuf>,
    folder: TempDir,
}

impl Package {
    /// Reads a `.deb`, an `.rpm`, a `.conda`, a zip file or a tarball of `size` bytes, and keeps
    /// the files whose paths are `wanted` in a new folder in `parent`.
    pub fn read(
        file: impl Read + Seek,
        size: u64,
        parent: &Path,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let folder = TempDir::new_in(parent).at("create a folder in", parent)?;
        let mut package = Self { members: BTreeMap::new(), folders: BTreeSet::new(), folder };
        let mut count = 0_u64;
        let mut names = 0;
        let visit = &mut |path: &str, member: Member<'_>| {
            let folder = match member {
                Member::Folder => Path::new(path),
                _ => Path::new(path).parent().unwrap_or(Path::new("")),
            };
            if package.folders.insert(folder.to_owned()) {
                names += folder.as_os_str().len();
                check_name_bytes(names)?;
            }
            let packed = match member {
                // Any link may lead to a wanted file.
                Member::Symlink(target) => Packed::Link(target.into()),
                Member::HardLink(target) if wanted(path) => {
                    (package.members.get(Path::new(&target)))
                        .ok_or_else(|| dangling_link(path, &target))?
                        .clone()
                }
                Member::File { contents, .. } if wanted(path) => {
                    count += 1;
                    let copy = package.folder.path().join(count.to_string());
                    let mut file = File::create(&copy).at("create", &copy)?;
                    contents.copy(|bytes| file.write_all(bytes).at("write", &copy))?;
                    Packed::File(copy)
                }
                _ => return Ok(()),
            };
            let (Packed::File(target) | Packed::Link(target)) = &packed;
            names += path.len() + target.as_os_str().len();
            check_name_bytes(names)?;
            package.members.insert(path.into(), packed);
            Ok(())
        };
        let mut file = BufReader::new(file);
        let limit = limit_for(size);
        match file.fill_buf().map_err(malformed)? {
            start if start.starts_with(b"!<arch>\n") => read_deb(file, "data.tar", limit, visit),
            start if start.starts_with(rpm::MAGIC) => rpm::read(file, limit, visit),
            start if start.starts_with(zip::MAGIC) => zip::read(file, limit, visit),
            _ => read_tar(file, limit, visit),
        }?;
        Ok(package)
    }

    /// By their relative paths.
    pub fn members(&self) -> &BTreeMap<PathBuf, Packed> {
        &self.members
    }

    /// The folders that it lists or has a file in, whether or not any file of theirs was kept.
    pub fn folders(&self) -> &BTreeSet<PathBuf> {
        &self.folders
    }
}
