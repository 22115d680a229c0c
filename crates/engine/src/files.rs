//! File system helpers whose results depend on neither the umask nor the clock.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};
use walkdir::WalkDir;

/// The time stamp of every file that the engine writes: 1980-01-01, the earliest that zip holds.
pub(crate) const EPOCH: i64 = 315_532_800;

/// The mode of folders and programs.
pub(crate) const EXECUTABLE: u32 = 0o755;

const MAX_PATH_BYTES: usize = 2048;
const MAX_PATH_DEPTH: usize = 128;

/// The mode of a file.
pub(crate) fn file_mode(executable: bool) -> u32 {
    if executable { EXECUTABLE } else { 0o644 }
}

/// Refuses a path that could name something outside the folder that it is joined to.
pub fn check_relative(path: &str) -> Result<()> {
    let parts = || path.as_bytes().split(|byte| *byte == b'/');
    let problem = if path.len() > MAX_PATH_BYTES {
        format!("it is longer than the limit of {MAX_PATH_BYTES} bytes")
    } else if parts().count() > MAX_PATH_DEPTH {
        format!("it is deeper than the limit of {MAX_PATH_DEPTH} folders")
    } else if path.starts_with('/') || parts().any(|part| part == b"..") {
        "it leaves its folder".to_owned()
    } else if path.contains('\0') || parts().any(|part| matches!(part, b"" | b".")) {
        "it has an empty part, a `.` or a NUL".to_owned()
    } else {
        return Ok(());
    };
    let shown: String = path.chars().take(200).collect();
    Err(Error::bad_input(format!("the path {shown:?} is not allowed: {problem}")))
}

/// The folders above a relative path, outermost first.
pub fn parent_folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// What is left of `path` inside `folder`, where the empty folder holds everything.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match folder.trim_end_matches('/') {
        "" => Some(path),
        folder => path.strip_prefix(folder)?.strip_prefix('/'),
    }
}

/// Sets the fixed time stamp, on a symbolic link itself rather than on its target.
pub(crate) fn fix_time(path: &Path) -> Result<()> {
    let time = Timespec { tv_sec: EPOCH, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)
        .map_err(io::Error::from)
        .at("set the time of", path)
}

/// Sets a mode and the fixed time stamp.
pub(crate) fn set_mode_and_time(path: &Path, mode: u32) -> Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode)).at("set the mode of", path)?;
    fix_time(path)
}

/// Makes a symbolic link with the fixed time stamp.
pub(crate) fn symlink(target: impl AsRef<Path>, path: &Path) -> Result<()> {
    std::os::unix::fs::symlink(target, path).at("create", path)?;
    fix_time(path)
}

/// Copies a stream. Unlike `io::copy`, it leaves no doubt about which side failed.
pub(crate) fn copy_stream(
    mut from: impl io::Read,
    read_error: impl FnOnce(io::Error) -> Error,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut buffer = [0; 64 << 10];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => write(&buffer[..count])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(read_error(error)),
        }
    }
}

/// The names in a folder, sorted.
pub fn list_folder(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).at("list", folder)? {
        names.push(PathBuf::from(entry.at("list", folder)?.file_name()));
    }
    names.sort();
    Ok(names)
}

/// Visits all that is below `root`, in sorted order, without following symbolic links.
/// `visit` gets the path relative to `root`, the full path and the metadata.
pub(crate) fn walk(
    root: &Path,
    visit: &mut dyn FnMut(&str, &Path, &Metadata) -> Result<()>,
) -> Result<()> {
    let unreadable = |error: walkdir::Error| {
        let path = error.path().unwrap_or(root).to_owned();
        let cause = error.into_io_error().unwrap_or_else(|| io::Error::other("it is in a loop"));
        Error::io("read", &path, &cause)
    };
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
        let entry = entry.map_err(unreadable)?;
        let relative = entry.path().strip_prefix(root).expect("every entry is below the root");
        visit(path_as_text(relative)?, entry.path(), &entry.metadata().map_err(unreadable)?)?;
    }
    Ok(())
}

/// A path as text.
pub fn path_as_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Error::bad_input(format!("the file name {path:?} is not UTF-8")))
}

/// Opens a folder and waits for its lock, which lasts until the result is dropped.
pub(crate) fn lock_folder(path: &Path) -> Result<File> {
    let folder = File::open(path).at("open", path)?;
    // Some network file systems have no locks. Renames keep the cache whole even so.
    let _ = folder.lock();
    Ok(folder)
}

/// Whether this process may make files in `folder`, or make that folder.
pub(crate) fn can_create_in(folder: &Path) -> bool {
    let folder = Path::new(".").join(folder);
    let nearest = folder.ancestors().find(|above| above.exists());
    nearest.is_some_and(|above| {
        above.is_dir() && rustix::fs::access(above, rustix::fs::Access::WRITE_OK).is_ok()
    })
}

/// Removes a folder, even one that a tool has made read-only. What cannot be removed stays.
pub(crate) fn remove_folder(path: &Path) {
    // What is inside a folder that could not be listed shows only in the next pass.
    for _ in 0..MAX_PATH_DEPTH {
        if fs::remove_dir_all(path).is_ok() || !unlock_folders(path) {
            return;
        }
    }
}

/// Gives the owner full access to each folder that can be reached, and says whether any lacked it.
fn unlock_folders(root: &Path) -> bool {
    let mut has_changed = false;
    for entry in WalkDir::new(root).follow_root_links(false).into_iter().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        if metadata.is_dir() && metadata.permissions().mode() & 0o700 != 0o700 {
            has_changed |= set_mode_and_time(entry.path(), EXECUTABLE).is_ok();
        }
    }
    has_changed
}

/// A temporary folder that is removed when dropped or, after a kill, by the next run.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    /// The kernel releases this lock when the process dies, which marks the folder as abandoned.
    _lock: File,
}

impl Scratch {
    const PREFIX: &str = ".rocsmith-tmp-";

    /// Removes the abandoned scratch folders in `parent`, then makes a new one.
    pub(crate) fn new(parent: &Path) -> Result<Self> {
        // Without this, another process could take our folder for abandoned before it is locked.
        let _sweeping = lock_folder(parent)?;
        for name in list_folder(parent)?.iter().filter(|name| Self::owns(name)) {
            let path = parent.join(name);
            if File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
                remove_folder(&path);
            }
        }
        let private = Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix(Self::PREFIX).permissions(private).tempdir_in(parent);
        let path = folder.at("create a folder in", parent)?.keep();
        Ok(Self { _lock: lock_folder(&path)?, path })
    }

    /// Whether a name in a folder's listing is that of a scratch folder.
    fn owns(name: &Path) -> bool {
        name.to_str().is_some_and(|name| name.starts_with(Self::PREFIX))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes a folder inside this one, for one job.
    pub(crate) fn folder(&self) -> Result<Scratch> {
        let path = tempfile::tempdir_in(&self.path).at("create a folder in", &self.path)?.keep();
        Ok(Self { _lock: lock_folder(&path)?, path })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove_folder(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_must_stay_inside_its_folder() {
        for path in ["a", "a/b.c", "..a/b..", ".hidden"] {
            assert_eq!(check_relative(path), Ok(()), "{path}");
        }
        for (path, why) in [
            ("/a", "leaves its folder"),
            ("a/../b", "leaves its folder"),
            ("a//b", "an empty part"),
            ("a/./b", "an empty part"),
            ("a\0", "NUL"),
            (&"a".repeat(2049), "longer than"),
            (&["a"; 129].join("/"), "deeper than"),
        ] {
            assert!(check_relative(path).unwrap_err().headline().contains(why), "{path}");
        }
    }

    #[test]
    fn a_walk_is_sorted_by_name_in_each_folder_and_follows_no_link() {
        let root = tempfile::tempdir().unwrap();
        for folder in ["b", "a/z", "a.c"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        symlink("../a", &root.path().join("b/link")).unwrap();
        let mut names = Vec::new();
        let mut visit = |name: &str, _: &Path, _: &Metadata| {
            names.push(name.to_owned());
            Ok(())
        };
        walk(root.path(), &mut visit).unwrap();
        assert!(walk(&root.path().join("absent"), &mut visit).is_err());
        assert_eq!(names, ["a", "a/z", "a.c", "b", "b/link"]);
    }

    #[test]
    fn folders_that_a_tool_has_locked_are_removed() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        fs::create_dir_all(path("top/a/b/c")).unwrap();
        fs::write(path("top/a/b/c/file"), "").unwrap();
        for (name, mode) in [("top/a/b/c", 0o500), ("top/a/b", 0), ("top/a", 0)] {
            set_mode_and_time(&path(name), mode).unwrap();
        }
        remove_folder(&path("top"));
        assert!(!path("top").exists());
    }
}
