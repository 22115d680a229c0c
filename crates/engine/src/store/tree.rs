//! Trees: folders described by the digests of their files.

use std::collections::BTreeMap;
use std::ops::Bound;

use rocsmith_diagnostic::{Error, Result};
use serde::{Deserialize, Serialize};

use super::blobs::Store;
use super::digest::Digest;
use crate::files;

/// One thing in a [`Tree`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// A regular file.
    File {
        /// Its contents.
        digest: Digest,
        /// Whether it may be run.
        executable: bool,
    },
    /// A symbolic link, with its target. The engine never follows one.
    Symlink(String),
}

impl Entry {
    /// A file that is not executable.
    pub fn file(digest: Digest) -> Self {
        Self::File { digest, executable: false }
    }

    /// The contents, if this is a file.
    pub fn digest(&self) -> Option<&Digest> {
        match self {
            Self::File { digest, .. } => Some(digest),
            Self::Symlink(_) => None,
        }
    }
}

/// Files and symbolic links by relative path, in sorted order. Folders are implied.
///
/// No path leaves the tree, and none lies below a file or a link, so writing a tree out touches
/// nothing but its own folder.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tree {
    entries: Entries,
}

/// A map's smallest node has room for eleven, and most trees have a file or two. Boxes keep it small.
pub(crate) type Entries = BTreeMap<Box<str>, Box<Entry>>;

impl Tree {
    /// An empty tree.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an entry, or replaces the one at `path`.
    pub fn insert(&mut self, path: impl Into<String>, entry: Entry) -> Result<()> {
        let path = path.into();
        files::check_relative(&path)?;
        let above = files::parent_folders(&path).find(|parent| self.entries.contains_key(*parent));
        let clash = above.or_else(|| self.inside(&path).next().map(|_| path.as_str()));
        if let Some(clash) = clash {
            return Err(Error::bad_input(format!(
                "cannot add `{path}`: `{clash}` would be both a folder and a file or link"
            )));
        }
        self.entries.insert(path.into(), entry.into());
        Ok(())
    }

    /// Stores `bytes` and adds them as a file that is not executable.
    pub fn insert_bytes(
        &mut self,
        store: &Store,
        path: impl Into<String>,
        bytes: &[u8],
    ) -> Result<()> {
        self.insert(path, Entry::file(store.put(bytes)?))
    }

    /// Takes out the entry at `path`.
    pub fn remove(&mut self, path: &str) -> Option<Entry> {
        self.entries.remove(path).map(|entry| *entry)
    }

    /// Adds all of `other` inside `folder`, which may be empty for the top.
    ///
    /// Two different entries at one path are an error.
    pub fn merge(&mut self, folder: &str, other: &Tree) -> Result<()> {
        for (path, entry) in other.iter() {
            let path = match folder.trim_end_matches('/') {
                "" => path.to_owned(),
                folder => format!("{folder}/{path}"),
            };
            if self.get(&path).is_some_and(|existing| existing != entry) {
                return Err(Error::failed(format!("two different files are both named `{path}`")));
            }
            self.insert(path, entry.clone())?;
        }
        Ok(())
    }

    /// What is inside `folder`, with paths relative to it. Empty if there is no such folder.
    pub fn subtree(&self, folder: &str) -> Tree {
        let entries = self.inside(folder).map(|(path, entry)| (path.into(), entry.clone().into()));
        Tree { entries: entries.collect() }
    }

    fn inside<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
        let start = match folder.trim_end_matches('/') {
            "" => String::new(),
            folder => [folder, "/"].concat(),
        };
        self.entries
            .range::<str, _>((Bound::Included(&*start), Bound::Unbounded))
            .map_while(move |(path, entry)| Some((files::below(folder, path)?, &**entry)))
    }

    /// The entry at `path`.
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.get(path).map(Box::as_ref)
    }

    /// The contents of the file at `path`.
    pub fn read(&self, store: &Store, path: &str) -> Result<Vec<u8>> {
        let digest = self.get(path).and_then(Entry::digest);
        store.read(digest.ok_or_else(|| Error::failed(format!("there is no file `{path}`")))?)
    }

    /// Every path and its entry, sorted by path.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(path, entry)| (&**path, &**entry))
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Names the tree's paths, contents and modes. Does no I/O.
    pub fn digest(&self) -> Digest {
        Digest::of(&self.encode())
    }

    fn encode(&self) -> Vec<u8> {
        let mut json = Vec::with_capacity(160 * self.len());
        serde_json::to_writer(&mut json, &self.entries).expect("every key is a string");
        json
    }

    /// Stores the tree's listing under [`Tree::digest`].
    pub fn save(&self, store: &Store) -> Result<Digest> {
        store.put(&self.encode())
    }

    /// The tree saved under `digest`, if the store still has it and all of its files.
    pub fn load(store: &Store, digest: &Digest) -> Option<Tree> {
        let tree = Self::listing(store, digest)?;
        store.pin_all(tree.blobs());
        let is_whole = tree.blobs().all(|blob| store.has_pinned(blob));
        is_whole.then_some(tree)
    }

    /// The tree saved under `digest`, whether or not the store has its files.
    pub(crate) fn listing(store: &Store, digest: &Digest) -> Option<Tree> {
        Self::of_entries(serde_json::from_slice(&store.read(digest).ok()?).ok()?)
    }

    pub(crate) fn of_entries(entries: Entries) -> Option<Tree> {
        let is_sound = |path: &str| {
            files::check_relative(path).is_ok()
                && !files::parent_folders(path).any(|parent| entries.contains_key(parent))
        };
        entries.keys().all(|path| is_sound(path)).then_some(Tree { entries })
    }

    pub(crate) fn entries(&self) -> &Entries {
        &self.entries
    }

    /// The contents of each of its files.
    pub(crate) fn blobs(&self) -> impl Iterator<Item = &Digest> {
        self.entries.values().filter_map(|entry| entry.digest())
    }
}
