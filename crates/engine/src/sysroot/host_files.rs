//! Tells whether any of the host's files have changed, without reading them.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use walkdir::WalkDir;

use crate::store::{Digest, Hasher};

const MAX_FILES: usize = 10_000_000;

/// Links and scripts lead to these, and nothing in them is a compiler's.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];
/// These are not walked as a whole, though a compiler may be installed somewhere below one.
const BUSY_FOLDERS: [&str; 4] = ["/", "/build", "/run", "/tmp"];

/// The ends of the paths of large or busy folders that no compiler reads.
const UNREAD: [&str; 10] = [
    "lib/firmware",
    "lib/modules",
    "lib/sysimage",
    "share/doc",
    "share/fonts",
    "share/help",
    "share/icons",
    "share/info",
    "share/locale",
    "share/man",
];

/// A digest that changes when anything in or below `paths` is written, replaced, added or removed.
/// Links are followed. A path may be absent.
///
/// It is made of each file's size and its times of modification and of change. Unlike the first of
/// those times, the second cannot be set back. So the digest means nothing on another machine.
pub fn stamp_host_files(paths: &[PathBuf]) -> Result<Digest> {
    let walk =
        |root| WalkDir::new(root).sort_by(|a, b| b.file_name().cmp(a.file_name())).into_iter();
    let mut hasher = Hasher::key("host-files");
    // A link starts a walk of its real path, by which what is left out or was seen is recognised.
    let mut walks = Vec::new();
    for path in paths {
        hasher.part(path.as_os_str().as_encoded_bytes());
        walks.extend(path.canonicalize().map(walk));
    }
    let mut entered = BTreeSet::new();
    let mut count = 0;
    while let Some(current) = walks.last_mut() {
        let Some(entry) = current.next() else {
            walks.pop();
            continue;
        };
        // What this user cannot look at, an action cannot read either.
        let Ok(entry) = entry else { continue };
        let path = entry.path();
        let is_skipped = is_left_out(path);
        if entry.file_type().is_dir() && (is_skipped || !entered.insert(path.to_owned())) {
            current.skip_current_dir();
        }
        if is_skipped {
            continue;
        }
        let Ok(metadata) = entry.metadata() else { continue };
        count += 1;
        if count > MAX_FILES {
            return Err(too_many(path));
        }
        hasher.part(path.as_os_str().as_encoded_bytes()).list(state(&metadata));
        if metadata.is_symlink() {
            walks.extend(path.canonicalize().map(walk));
        }
    }
    Ok(hasher.digest())
}

fn is_left_out(path: &Path) -> bool {
    KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || BUSY_FOLDERS.iter().any(|folder| path == Path::new(folder))
        || UNREAD.iter().any(|end| path.ends_with(end))
}

fn state(metadata: &Metadata) -> [[u8; 8]; 5] {
    [
        metadata.size().to_le_bytes(),
        metadata.mtime().to_le_bytes(),
        metadata.mtime_nsec().to_le_bytes(),
        metadata.ctime().to_le_bytes(),
        metadata.ctime_nsec().to_le_bytes(),
    ]
}

fn too_many(reached: &Path) -> Error {
    Error::failed("cannot tell whether the installed compiler's files have changed")
        .reason(format!("there are over {MAX_FILES} of them, among them {}", reached.display()))
        .hint(
            "have its configuration, and the recipe, name no folder that holds more than they need",
        )
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::files;

    #[test]
    fn the_stamp_changes_with_each_file_that_can_be_reached_and_with_no_other() {
        let top = tempfile::tempdir().unwrap();
        let path = |name: &str| top.path().join(name);
        for folder in ["llvm/include", "llvm/share/doc", "elsewhere", "unrelated"] {
            fs::create_dir_all(path(folder)).unwrap();
        }
        fs::write(path("llvm/include/a.h"), "1").unwrap();
        fs::write(path("elsewhere/libc.so"), "1").unwrap();
        symlink("../elsewhere", path("llvm/lib")).unwrap();
        symlink(".", path("llvm/loop")).unwrap();
        symlink("/proc/self", path("llvm/volatile")).unwrap();
        symlink("nowhere", path("llvm/dangling")).unwrap();
        let stamp = || stamp_host_files(&[path("llvm"), path("later.cfg")]).unwrap();

        let mut seen = BTreeSet::from([stamp()]);
        fs::write(path("unrelated/a"), "").unwrap();
        fs::write(path("llvm/share/doc/README"), "").unwrap();
        assert!(seen.contains(&stamp()));

        for name in ["llvm/include/a.h", "llvm/include/new.h", "elsewhere/libc.so", "later.cfg"] {
            fs::write(path(name), "22").unwrap();
            assert!(seen.insert(stamp()), "{name}");
        }
        fs::remove_file(path("llvm/include/a.h")).unwrap();
        assert!(seen.insert(stamp()));
    }

    #[test]
    fn an_edit_that_keeps_the_size_and_the_date_shows() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let write = |text: &str| {
            fs::write(&file, text).unwrap();
            files::fix_time(file.path()).unwrap();
            let metadata = fs::metadata(&file).unwrap();
            (metadata.ctime(), metadata.ctime_nsec())
        };
        let stamp = || stamp_host_files(&[file.path().to_owned()]).unwrap();
        let first_change = write("1");
        let before = stamp();
        // A file system's clock ticks every few milliseconds.
        while write("2") == first_change {}
        assert_ne!(stamp(), before);
    }
}
