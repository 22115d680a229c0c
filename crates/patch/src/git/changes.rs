//! Finds what a commit changes, reading only the folders that it changes.

use std::collections::{BTreeMap, BTreeSet};

use git2::{ObjectType, Oid, Repository};
use rocsmith_diagnostic::{Error, Result};

use super::repository::{find_commit, git_error};

/// A few objects can name one another very many times.
const MAX_CHANGED: usize = 1_000_000;

/// What a commit changes, against its first parent.
#[derive(Default)]
pub(super) struct Changes {
    /// Of each file that differs.
    pub paths: BTreeSet<Vec<u8>>,
    /// All that a diff reads: both commits, and both sides of each folder and file that differs.
    pub objects: BTreeSet<Oid>,
}

/// An entry of a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    id: Oid,
    mode: i32,
    kind: Option<ObjectType>,
}

impl Changes {
    /// Those of the commit `id`. Each folder and file is handed to `fetch` before it is needed, with all
    /// others of its depth.
    pub(super) fn of(
        repository: &Repository,
        id: Oid,
        mut fetch: impl FnMut(&BTreeSet<Oid>) -> Result<()>,
    ) -> Result<Self> {
        let commit = find_commit(repository, id)?;
        let parent =
            commit.parent_ids().next().map(|id| find_commit(repository, id)).transpose()?;
        let mut changes = Self::default();
        changes.objects.extend(parent.iter().map(git2::Commit::id).chain([id]));

        let mut folders =
            vec![(Vec::new(), [parent.map(|old| old.tree_id()), Some(commit.tree_id())])];
        let mut files = BTreeSet::new();
        let mut count = 0;
        while !folders.is_empty() {
            let trees =
                folders.iter().flat_map(|(_, sides)| sides.iter().flatten().copied()).collect();
            fetch(&trees)?;
            changes.objects.extend(trees);
            for (above, sides) in std::mem::take(&mut folders) {
                for (name, entries) in differing(repository, sides)? {
                    let path = [&above[..], &name].concat();
                    let only = |kind| {
                        entries.map(|entry| Some(entry.filter(|it| it.kind == Some(kind))?.id))
                    };
                    files.extend(only(ObjectType::Blob).into_iter().flatten());
                    if only(ObjectType::Tree) != [None; 2] {
                        folders.push(([&path[..], b"/"].concat(), only(ObjectType::Tree)));
                    }
                    if entries.iter().flatten().any(|entry| entry.kind != Some(ObjectType::Tree)) {
                        changes.paths.insert(path);
                    }
                    count += 1;
                }
                if count > MAX_CHANGED {
                    return Err(Error::failed(format!("it changes over {MAX_CHANGED} files")));
                }
            }
        }
        fetch(&files)?;
        changes.objects.extend(files);
        Ok(changes)
    }
}

/// The entries that differ between the two `sides` of a folder, by their names.
fn differing(
    repository: &Repository,
    sides: [Option<Oid>; 2],
) -> Result<BTreeMap<Vec<u8>, [Option<Entry>; 2]>> {
    let mut entries = BTreeMap::<_, [_; 2]>::new();
    for (side, id) in sides.into_iter().enumerate() {
        let Some(id) = id else { continue };
        for entry in &repository.find_tree(id).map_err(git_error)? {
            let found = Entry { id: entry.id(), mode: entry.filemode(), kind: entry.kind() };
            entries.entry(entry.name_bytes().to_vec()).or_default()[side] = Some(found);
        }
    }
    entries.retain(|_, [old, new]| old != new);
    Ok(entries)
}
