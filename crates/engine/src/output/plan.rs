//! Decides what a write changes, or refuses it. Nothing here changes the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rocsmith_diagnostic::{Error, Result};

use super::content::Content;
use super::folder::{FolderKind, Output, OutputFolder, RECORD_FOLDER};
use super::record::{Found, Record, Version};
use crate::files;

/// Starts the name under which a file or a folder waits to be renamed into its place.
pub(super) const STAGED_PREFIX: &str = ".rocsmith-new-";

/// How many of the files that are in the way an error names.
const LISTED: usize = 5;

/// What one write does to a folder.
pub(super) struct Plan<'a> {
    /// The files to write, by path.
    pub written: BTreeMap<String, &'a Content<'a>>,
    /// The files to delete.
    pub removed: BTreeSet<String>,
    /// The record that each of the writing owners has afterwards, but for its folders.
    pub records: BTreeMap<String, Record>,
}

/// What to do about one file of an output.
enum Step {
    Write,
    /// Replace the user's file, as the user asked. It stays the user's.
    Edit,
    /// The user's file has these very bytes. It is left alone, and stays the user's.
    Leave,
    /// What is at this path is the user's.
    Refuse(String),
}

impl<'a> Plan<'a> {
    pub(super) fn new(folder: &OutputFolder, outputs: &'a [Output<'a>]) -> Result<Self> {
        let mut plan =
            Self { written: BTreeMap::new(), removed: BTreeSet::new(), records: BTreeMap::new() };
        let mut wanted = BTreeMap::<String, &Content<'_>>::new();
        for output in outputs {
            let mut record = Record { labels: output.labels.clone(), ..Record::default() };
            if let Some(earlier) = folder.record(&output.owner)
                && output.keeps_earlier_files
            {
                record.files.clone_from(&earlier.files);
                record.files.retain(|path, _| folder.has(path));
            }
            for (path, content) in &output.files {
                let path = recorded_path(folder, path)?;
                let other = wanted.insert(path.clone(), content);
                if other.is_some_and(|other| other.entry != content.entry) {
                    return Err(two_files(folder, &path));
                }
                record.files.insert(path, BTreeSet::from([Version::from(&content.entry)]));
            }
            plan.records.insert(output.owner.clone(), record);
        }
        for path in wanted.keys() {
            if let Some(file) =
                files::parent_folders(path).find(|parent| wanted.contains_key(*parent))
            {
                return Err(two_files(folder, file));
            }
        }
        plan.removed = plan.stale_files(folder)?;

        let mut obstacles = BTreeSet::new();
        for (path, content) in wanted {
            match plan.step(folder, &path, content)? {
                Step::Write => {
                    plan.written.insert(path, content);
                }
                Step::Edit => {
                    plan.disown(&path);
                    plan.written.insert(path, content);
                }
                Step::Leave => plan.disown(&path),
                Step::Refuse(obstacle) => {
                    obstacles.insert(obstacle);
                }
            }
        }
        refuse(folder, &obstacles)?;
        Ok(plan)
    }

    /// The unchanged files that the writing owners give up, and that no other owner has too.
    fn stale_files(&self, folder: &OutputFolder) -> Result<BTreeSet<String>> {
        let mut stale = BTreeSet::new();
        let earlier = self.records.keys().filter_map(|owner| folder.record(owner));
        for path in earlier.flat_map(Record::paths) {
            let is_kept = self.records.values().any(|record| record.files.contains_key(path));
            // A link that the user has put in a file's place is not followed to delete its target.
            if is_kept || folder.locate(path) != folder.root.join(path) {
                continue;
            }
            if let Found::File(version) = folder.find(path)? {
                let owners = folder.records.owners(path, &version);
                if !owners.is_empty() && self.other_owner(&owners).is_none() {
                    stale.insert(path.to_owned());
                }
            }
        }
        Ok(stale)
    }

    /// One of `owners` that takes no part in this write.
    fn other_owner<'o>(&self, owners: &[&'o str]) -> Option<&'o str> {
        owners.iter().copied().find(|owner| !self.records.contains_key(*owner))
    }

    fn disown(&mut self, path: &str) {
        for record in self.records.values_mut() {
            record.files.remove(path);
        }
    }

    fn step(&self, folder: &OutputFolder, path: &str, content: &Content<'_>) -> Result<Step> {
        if let Some(parent) = folder.first_non_folder(path) {
            let is_free = !folder.has(parent) || self.removed.contains(parent);
            return Ok(if is_free { Step::Write } else { Step::Refuse(parent.to_owned()) });
        }
        let version = match folder.find(path)? {
            Found::Nothing => return Ok(Step::Write),
            Found::Folder if self.empties(folder, path) => return Ok(Step::Write),
            Found::Folder | Found::Other => return Ok(Step::Refuse(path.to_owned())),
            Found::File(version) => version,
        };
        let owners = folder.records.owners(path, &version);
        let other_owner = self.other_owner(&owners);
        let is_same = version == Version::from(&content.entry);
        if !owners.is_empty() && other_owner.is_none() {
            Ok(Step::Write)
        } else if folder.editable.contains(path) {
            Ok(Step::Edit)
        } else if is_same && folder.records.mention(path) {
            Ok(Step::Write)
        } else if is_same {
            Ok(Step::Leave)
        } else if let Some(owner) = other_owner {
            Err(two_files(folder, path)
                .reason(format!("the one that is there belongs to {owner}"))
                .hint("write both in one command, or to different folders"))
        } else {
            Ok(Step::Refuse(path.to_owned()))
        }
    }

    /// Whether rocsmith made the folder `path`, and this write replaces or removes all that is in it.
    pub(super) fn empties(&self, folder: &OutputFolder, path: &str) -> bool {
        let Ok(names) = files::list_folder(&folder.root.join(path)) else { return false };
        let goes = |name: &Path| {
            let Some(name) = name.to_str() else { return false };
            if name.starts_with(STAGED_PREFIX) {
                return true;
            }
            let inner = format!("{path}/{name}");
            let place = folder.root.join(&inner);
            if place.is_dir() && !place.is_symlink() {
                return self.empties(folder, &inner);
            }
            self.removed.contains(&inner) || self.written.contains_key(&inner)
        };
        folder.records.made_folder(path) && names.iter().all(|name| goes(name))
    }
}

impl OutputFolder {
    /// Fails if writing to `paths` would replace anything of the user's. It is for refusing before
    /// the work is done, when the contents are not known yet.
    pub fn check_paths<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> Result<()> {
        let mut obstacles = BTreeSet::new();
        for path in paths {
            let path = recorded_path(self, path)?;
            let place = self.first_non_folder(&path).unwrap_or(&path);
            let is_free = match self.find(place)? {
                Found::Nothing => true,
                Found::Folder => self.records.made_folder(place),
                Found::File(version) => {
                    self.editable.contains(place)
                        || !self.records.owners(place, &version).is_empty()
                }
                Found::Other => false,
            };
            if !is_free {
                obstacles.insert(place.to_owned());
            }
        }
        refuse(self, &obstacles)
    }

    /// Fails as [`Self::write`] would, and changes nothing.
    pub fn check(&self, outputs: &[Output<'_>]) -> Result<()> {
        Plan::new(self, outputs).map(drop)
    }
}

/// The name under which `path` is written and recorded. Fails if it may not be written.
fn recorded_path(folder: &OutputFolder, path: &str) -> Result<String> {
    files::check_relative(path)?;
    let holds_records = matches!(folder.kind, FolderKind::Prefix | FolderKind::Results);
    if holds_records && path.split('/').next() == Some(RECORD_FOLDER) {
        return Err(Error::failed(format!("cannot write {}", folder.path.join(path).display()))
            .reason("rocsmith keeps the record of what it has written there"));
    }
    folder.resolve(path)
}

/// Fails if there are `obstacles`.
fn refuse(folder: &OutputFolder, obstacles: &BTreeSet<String>) -> Result<()> {
    let Some(first) = obstacles.first() else { return Ok(()) };
    let shown = |path: &str| {
        let path = folder.path.join(path);
        path.strip_prefix(".").unwrap_or(&path).display().to_string()
    };
    let mut earlier = folder.records().filter_map(|(_, record)| record.files.get(first));
    let why = match earlier.next() {
        None => "rocsmith has no record of writing that",
        Some(versions) if versions.is_empty() => {
            "it is one of a build that differs from its report"
        }
        Some(_) => "it has changed since rocsmith wrote it",
    };
    let mut error =
        Error::bad_input(format!("{} would replace {}", folder.writer, shown(first))).reason(why);
    for path in obstacles.iter().take(LISTED).skip(1) {
        error = error.reason(format!("{} is in the way too", shown(path)));
    }
    if obstacles.len() > LISTED {
        error = error.reason(format!("and so are {} more", obstacles.len() - LISTED));
    }
    Err(error.hint("move or delete what is in the way, or name another place for the output"))
}

fn two_files(folder: &OutputFolder, path: &str) -> Error {
    Error::failed(format!("cannot add to {}", folder.path.display()))
        .reason(format!("two different files are both named `{path}`"))
}
