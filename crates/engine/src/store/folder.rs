//! Turns trees into real folders, and back.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocsmith_diagnostic::{Error, IoContext, Result};

use super::blobs::Store;
use super::tree::{Entry, Tree};
use crate::files::{self, EXECUTABLE};

impl Tree {
    /// Stores all that is in a folder. Symbolic links are kept as links.
    pub fn from_folder(store: &Store, folder: &Path) -> Result<Tree> {
        let mut tree = Tree::new();
        files::walk(folder, &mut |name, path, metadata| {
            if metadata.is_dir() {
                return Ok(());
            }
            tree.insert(name, Entry::from_file(store, path, metadata)?)
        })?;
        Ok(tree)
    }

    /// Stores the files and links that `names` lead to from `folder`.
    pub fn from_files(store: &Store, folder: &Path, names: &[String]) -> Result<Tree> {
        let mut tree = Tree::new();
        for name in names {
            files::check_relative(name)?;
            let path = folder.join(name);
            let metadata = fs::symlink_metadata(&path).at("read", &path)?;
            tree.insert(name, Entry::from_file(store, &path, &metadata)?)?;
        }
        Ok(tree)
    }

    /// Writes the tree into a new or empty folder, with fixed modes and time stamps.
    ///
    /// The files are checked copies, so nothing done to them reaches the store.
    pub fn materialise(&self, store: &Store, folder: &Path) -> Result<()> {
        self.materialise_with(store, folder, [])
    }

    /// As [`Tree::materialise`], and makes the folders that would hold `later` too.
    pub(crate) fn materialise_with<'a>(
        &'a self,
        store: &Store,
        folder: &Path,
        later: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        fs::create_dir_all(folder).at("create", folder)?;
        let paths = self.iter().map(|(path, _)| path).chain(later);
        let folders: BTreeSet<&str> = paths.flat_map(files::parent_folders).collect();
        // Neither this nor `create_new` accepts something that is there already, such as a link.
        for path in folders.iter().map(|name| folder.join(name)) {
            fs::create_dir(&path).at("create", &path)?;
        }
        for (name, entry) in self.iter() {
            let path = folder.join(name);
            match entry {
                Entry::Symlink(target) => files::symlink(target, &path)?,
                Entry::File { digest, executable } => {
                    let mut file = File::create_new(&path).at("create", &path)?;
                    store.stream(digest, |bytes| file.write_all(bytes).at("write", &path))?;
                    files::set_mode_and_time(&path, files::file_mode(*executable))?;
                }
            }
        }
        for name in folders {
            files::set_mode_and_time(&folder.join(name), EXECUTABLE)?;
        }
        files::set_mode_and_time(folder, EXECUTABLE)
    }
}

impl Entry {
    /// Stores a file or a symbolic link. `metadata` is that of the link itself.
    pub(crate) fn from_file(store: &Store, path: &Path, metadata: &Metadata) -> Result<Entry> {
        if metadata.is_symlink() {
            let target = fs::read_link(path).at("read", path)?;
            Ok(Entry::Symlink(files::path_as_text(&target)?.to_owned()))
        } else if metadata.is_file() {
            let executable = metadata.mode() & 0o100 != 0;
            Ok(Entry::File { digest: store.put_file(path)?, executable })
        } else {
            Err(Error::failed(format!("{} is not a file, folder or link", path.display())))
        }
    }
}
