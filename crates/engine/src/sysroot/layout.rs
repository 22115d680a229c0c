//! What goes where in a sysroot, decided in full before any of it is put in place.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};

use crate::files::{self, EXECUTABLE};

/// Top folders that are links into `/usr`.
pub(crate) const MERGED: [&str; 4] = ["bin", "lib", "lib64", "sbin"];

/// No build reads these, and `var` is state that only maintainer scripts would keep.
const SKIPPED: [&str; 6] = [
    "usr/share/doc",
    "usr/share/info",
    "usr/share/lintian/overrides",
    "usr/share/locale",
    "usr/share/man",
    "var",
];

/// Where a package's path lies once `/usr` is merged.
pub(crate) fn merge_usr(path: &str) -> String {
    match path.split_once('/') {
        Some((top, _)) if MERGED.contains(&top) => format!("usr/{path}"),
        _ => path.to_owned(),
    }
}

/// Whether a package's path is left out. Top folders exist only if something is in them.
pub(crate) fn is_skipped(path: &str) -> bool {
    !path.contains('/') || SKIPPED.iter().any(|folder| files::below(folder, path).is_some())
}

#[derive(Debug, Clone)]
pub(crate) enum Node {
    Folder,
    /// A finished file on the same file system, to be linked to.
    File(PathBuf),
    Symlink(PathBuf),
}

/// The contents of a layer or a sysroot, by relative path.
pub(crate) type Layout = BTreeMap<String, Node>;

/// Adds what is in a folder to `layout`.
pub(crate) fn add_folder(layout: &mut Layout, folder: &Path) -> Result<()> {
    files::walk(folder, &mut |name, path, metadata| {
        let node = if metadata.is_dir() {
            Node::Folder
        } else if metadata.is_symlink() {
            Node::Symlink(fs::read_link(path).at("read", path)?)
        } else {
            Node::File(path.to_owned())
        };
        layout.insert(name.to_owned(), node);
        Ok(())
    })
}

/// Creates `root` with the layout in it. Nothing is written through a symbolic link.
pub(crate) fn place(layout: &Layout, root: &Path) -> Result<()> {
    let mut folders = BTreeSet::from([""]);
    for (name, node) in layout {
        files::check_relative(name)?;
        for parent in files::parent_folders(name) {
            if !matches!(layout.get(parent), None | Some(Node::Folder)) {
                let why = format!("`{name}` lies below `{parent}`, which is a file or a link");
                return Err(Error::bad_input(why));
            }
            folders.insert(parent);
        }
        if matches!(node, Node::Folder) {
            folders.insert(name);
        }
    }
    for path in folders.iter().map(|name| root.join(name)) {
        fs::create_dir(&path).at("create", &path)?;
    }
    for (name, node) in layout {
        let path = root.join(name);
        match node {
            Node::Folder => {}
            Node::Symlink(target) => files::symlink(target, &path)?,
            Node::File(source) => {
                // Not every file system has hard links.
                if fs::hard_link(source, &path).is_err() {
                    fs::copy(source, &path).at("write", &path)?;
                    files::fix_time(&path)?;
                }
            }
        }
    }
    for name in folders {
        files::set_mode_and_time(&root.join(name), EXECUTABLE)?;
    }
    Ok(())
}
