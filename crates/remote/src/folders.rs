//! Folders as the API has them: each is a message that names those inside it by digest.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use prost::Message;
use rocsmith_diagnostic::{IoContext, Result};
use rocsmith_engine::{Digest, Entry, Tree};

use crate::blobs::{Blobs, Source};
use crate::{Answer, api, from_api, to_api, unsound};

/// Of one output folder. A few messages that name each other can stand for any number.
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
    folder.directories.retain(|it| it.name != name);
    let at = folder.directories.partition_point(|it| *it.name < *name);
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
    let (mut top, mut last) = (api::Directory::default(), None);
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

/// The folder `inside` of the sysroot at `root`. Links become relative, as servers may require.
pub(crate) fn of_sysroot(root: &Path, inside: &Path, blobs: &mut Blobs) -> Result<api::Directory> {
    let (place, mut folder) = (root.join(inside), api::Directory::default());
    let names = fs::read_dir(&place)
        .and_then(|all| all.map(|it| Ok(it?.file_name().to_string_lossy().into_owned())).collect());
    let mut names: Vec<String> = names.at("list", &place)?;
    names.sort();
    for name in names {
        let path = place.join(&name);
        let metadata = path.symlink_metadata().at("read", &path)?;
        if metadata.is_dir() {
            let inner = of_sysroot(root, &inside.join(&name), blobs)?;
            add_folder(&mut folder, &name, &blobs.add(&inner));
        } else if metadata.is_symlink() {
            let target = fs::read_link(&path).at("read", &path)?;
            let way = target
                .is_absolute()
                .then(|| pathdiff::diff_paths(&target, Path::new("/").join(inside)))
                .flatten();
            add_entry(
                &mut folder,
                &name,
                &Entry::Symlink(way.unwrap_or(target).to_string_lossy().into()),
            );
        } else {
            let digest = File::open(&path).and_then(Digest::of_stream).at("read", &path)?;
            add_entry(
                &mut folder,
                &name,
                &Entry::File { digest, executable: metadata.permissions().mode() & 0o100 != 0 },
            );
            blobs.0.insert(digest, Source::File(path));
        }
    }
    Ok(folder)
}

/// Adds the folder that `message` describes to `tree`, at `path`.
pub(crate) fn read_into(tree: &mut Tree, path: &str, message: &api::Tree) -> Answer<()> {
    let children = BTreeMap::from_iter(
        message.children.iter().map(|it| (Digest::of(&it.encode_to_vec()), it)),
    );
    let mut waiting = Vec::from_iter(message.root.iter().map(|root| (path.to_owned(), root)));
    let mut count = 0;
    while let Some((path, folder)) = waiting.pop() {
        count += folder.files.len() + folder.symlinks.len() + folder.directories.len();
        if count > MAX_ENTRIES || path.len() > MAX_PATH_BYTES {
            return Err(unsound(format!(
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
                .ok_or_else(|| unsound("a folder that lacks one inside it"))?;
            waiting.push((format!("{path}/{}", inner.name), found));
        }
    }
    Ok(())
}

pub(crate) fn insert(tree: &mut Tree, path: &str, entry: Entry) -> Answer<()> {
    tree.insert(path, entry)
        .map_err(|error| unsound(format!("an output that cannot be kept: {}", error.headline())))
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
        assert_eq!(Vec::from_iter(root.directories.iter().map(|it| &it.name)), ["a", "a.b", "e"]);
        let read = |message: &api::Tree| {
            let mut copy = Tree::new();
            read_into(&mut copy, "out", message)
                .map(|()| copy.subtree("out"))
                .map_err(|it| it.message().to_owned())
        };
        let mut message = api::Tree { root: Some(root), children: inner.into_values().collect() };
        assert_eq!(read(&message), Ok(tree));
        message.root.as_mut().unwrap().directories[0].name = "../..".into();
        assert!(read(&message).unwrap_err().contains("leaves its folder"));

        let mut children = vec![api::Directory::default()];
        for _ in 0..40 {
            let (below, mut folder) =
                (Digest::of(&children.last().unwrap().encode_to_vec()), api::Directory::default());
            ["a", "b"].iter().for_each(|name| add_folder(&mut folder, name, &below));
            children.push(folder);
        }
        assert!(
            read(&api::Tree { root: children.pop(), children }).unwrap_err().contains("entries")
        );
    }
}
