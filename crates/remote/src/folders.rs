//! Folders as the API has them: each is a message that names those inside it by digest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use prost::Message;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Digest, Entry, Tree};
use walkdir::WalkDir;

use crate::blobs::{Blobs, Source};
use crate::protocol::{Answer, api, bad_answer, from_api, to_api};

/// The most entries in one output folder. A few messages that name each other can stand for any number.
const MAX_ENTRIES: usize = 1_000_000;
const MAX_PATH_BYTES: usize = 2048;

fn add_entry(folder: &mut api::Directory, name: &str, entry: &Entry) {
    let name = name.to_owned();
    match entry {
        Entry::File { digest, executable } => {
            folder.files.push(api::FileNode {
                name,
                digest: Some(to_api(digest)),
                is_executable: *executable,
                node_properties: None,
            });
        }
        Entry::Symlink(target) => folder.symlinks.push(api::SymlinkNode {
            name,
            target: target.clone(),
            node_properties: None,
        }),
    }
}

/// Puts `inner` in `folder`, in place of one that has this name.
pub(crate) fn add_folder(folder: &mut api::Directory, name: &str, inner: &Digest) {
    folder.directories.retain(|node| node.name != name);
    let at = folder.directories.partition_point(|node| *node.name < *name);
    folder
        .directories
        .insert(at, api::DirectoryNode { name: name.to_owned(), digest: Some(to_api(inner)) });
}

/// The top of `tree`. The folders below it go into `inner`, and those and the files into `blobs`.
pub(crate) fn of_tree(
    tree: &Tree,
    blobs: &mut Blobs,
    inner: &mut BTreeMap<Digest, api::Directory>,
) -> api::Directory {
    let mut top = api::Directory::default();
    let mut last = None;
    for (path, entry) in tree.iter() {
        match path.split_once('/') {
            None => {
                blobs.0.extend(entry.digest().map(|digest| (*digest, Source::Store)));
                add_entry(&mut top, path, entry);
            }
            Some((name, _)) if last.replace(name) != Some(name) => {
                let folder = of_tree(&tree.subtree(name), blobs, inner);
                let digest = blobs.add(&folder);
                add_folder(&mut top, name, &digest);
                inner.insert(digest, folder);
            }
            Some(_) => {}
        }
    }
    top
}

/// The top of the sysroot at `root`. Links become relative, as servers may require.
pub(crate) fn of_sysroot(root: &Path, blobs: &mut Blobs) -> Result<api::Directory> {
    let unreadable = |error| Error::failed(format!("cannot read {}", root.display())).reason(error);
    // A folder comes after its contents, so its message is complete when the walk reaches it.
    let mut unfinished = BTreeMap::<PathBuf, api::Directory>::new();
    for found in WalkDir::new(root).min_depth(1).contents_first(true).sort_by_file_name() {
        let found = found.map_err(unreadable)?;
        let path = found.path();
        let name = found.file_name().to_string_lossy();
        let parent = path.parent().unwrap_or(root);
        if found.file_type().is_dir() {
            let digest = blobs.add(&unfinished.remove(path).unwrap_or_default());
            add_folder(unfinished.entry(parent.to_owned()).or_default(), &name, &digest);
            continue;
        }
        let entry = if found.file_type().is_symlink() {
            let mut target = fs::read_link(path).at("read", path)?;
            if target.is_absolute() {
                let inside = Path::new("/").join(parent.strip_prefix(root).unwrap_or(parent));
                target = pathdiff::diff_paths(&target, inside).unwrap_or(target);
            }
            Entry::Symlink(target.to_string_lossy().into())
        } else {
            let digest = File::open(path).and_then(Digest::of_stream).at("read", path)?;
            blobs.0.insert(digest, Source::File(path.to_owned()));
            let mode = found.metadata().map_err(unreadable)?.permissions().mode();
            Entry::File { digest, executable: mode & 0o100 != 0 }
        };
        add_entry(unfinished.entry(parent.to_owned()).or_default(), &name, &entry);
    }
    Ok(unfinished.remove(root).unwrap_or_default())
}

/// Adds the folder that `message` describes to `tree`, at `path`.
pub(crate) fn read_into(tree: &mut Tree, path: &str, message: &api::Tree) -> Answer<()> {
    let children = BTreeMap::from_iter(
        message.children.iter().map(|child| (Digest::of(&child.encode_to_vec()), child)),
    );
    let mut waiting = Vec::from_iter(message.root.iter().map(|root| (path.to_owned(), root)));
    let mut count = 0;
    while let Some((path, folder)) = waiting.pop() {
        count += folder.files.len() + folder.symlinks.len() + folder.directories.len();
        if count > MAX_ENTRIES || path.len() > MAX_PATH_BYTES {
            return Err(bad_answer(format!(
                "a folder with over {MAX_ENTRIES} entries, or paths of over {MAX_PATH_BYTES} bytes"
            )));
        }
        for file in &folder.files {
            let entry = Entry::File {
                digest: from_api(file.digest.as_ref())?,
                executable: file.is_executable,
            };
            insert(tree, &format!("{path}/{}", file.name), entry)?;
        }
        for link in &folder.symlinks {
            insert(tree, &format!("{path}/{}", link.name), Entry::Symlink(link.target.clone()))?;
        }
        for inner in &folder.directories {
            let found = children
                .get(&from_api(inner.digest.as_ref())?)
                .ok_or_else(|| bad_answer("a folder that lacks one inside it"))?;
            waiting.push((format!("{path}/{}", inner.name), found));
        }
    }
    Ok(())
}

pub(crate) fn insert(tree: &mut Tree, path: &str, entry: Entry) -> Answer<()> {
    tree.insert(path, entry)
        .map_err(|error| bad_answer(format!("an output that cannot be kept: {}", error.headline())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_survives_and_one_that_escapes_or_explodes_is_refused() {
        let mut tree = Tree::new();
        for path in ["a-b", "a.b/c", "a/b/c", "a/d", "e/b/c"] {
            tree.insert(path, Entry::file(Digest::of(b"x"))).unwrap();
        }
        let mut inner = BTreeMap::new();
        let root = of_tree(&tree, &mut Blobs::default(), &mut inner);
        assert_eq!(
            Vec::from_iter(root.directories.iter().map(|node| &node.name)),
            ["a", "a.b", "e"]
        );
        let read = |message: &api::Tree| {
            let mut copy = Tree::new();
            match read_into(&mut copy, "out", message) {
                Ok(()) => Ok(copy.subtree("out")),
                Err(status) => Err(status.message().to_owned()),
            }
        };
        let mut message = api::Tree { root: Some(root), children: inner.into_values().collect() };
        assert_eq!(read(&message), Ok(tree));
        message.root.as_mut().unwrap().directories[0].name = "../..".into();
        assert!(read(&message).unwrap_err().contains("leaves its folder"));

        let mut children = vec![api::Directory::default()];
        for _ in 0..40 {
            let below = Digest::of(&children.last().unwrap().encode_to_vec());
            let mut folder = api::Directory::default();
            add_folder(&mut folder, "a", &below);
            add_folder(&mut folder, "b", &below);
            children.push(folder);
        }
        assert!(
            read(&api::Tree { root: children.pop(), children }).unwrap_err().contains("entries")
        );
    }

    #[test]
    fn a_sysroot_is_described_as_the_same_tree_with_relative_links() {
        let root = tempfile::tempdir().unwrap();
        let mut tree = Tree::new();
        for name in ["top", "usr/bin/b", "usr/bin/a", "usr/lib/c"] {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, name).unwrap();
            tree.insert(name, Entry::file(Digest::of(name.as_bytes()))).unwrap();
        }
        std::os::unix::fs::symlink("/usr/lib/c", root.path().join("usr/bin/link")).unwrap();
        tree.insert("usr/bin/link", Entry::Symlink("../lib/c".into())).unwrap();
        let expected = of_tree(&tree, &mut Blobs::default(), &mut BTreeMap::new());
        assert_eq!(of_sysroot(root.path(), &mut Blobs::default()).unwrap(), expected);
    }
}
