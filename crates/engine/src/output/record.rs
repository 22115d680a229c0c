//! What rocsmith has written in a folder: a JSON file for each owner.
//!
//! With a file for each, the records of two output folders survive one being copied into the other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::store::{Digest, Entry};

const FORMAT: u32 = 1;
/// It is not `.json`, so that nothing that looks for reports takes a record for one.
const EXTENSION: &str = ".files";
/// The name of a record while it is written.
const UNFINISHED: &str = "unfinished";
const MAX_BYTES: u64 = 256 << 20;

/// Sets of words by name, such as the problem types that a library has.
pub type Labels = BTreeMap<String, BTreeSet<String>>;

/// What one owner has written in a folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The labels of its output. While a write is under way, they are the old and the new together.
    pub labels: Labels,
    /// The folders that were made for its files. No other folder is ever removed.
    pub folders: BTreeSet<String>,
    /// What was written at each path. While a write is under way, a path has its old version and
    /// its new one, so whichever a kill leaves there is known.
    pub(super) files: BTreeMap<String, BTreeSet<Version>>,
}

impl Record {
    /// The paths of its files and links.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The words under the label `name`.
    pub fn label(&self, name: &str) -> impl Iterator<Item = &str> {
        self.labels.get(name).into_iter().flatten().map(String::as_str)
    }

    /// Notes that the owner once wrote `path`, though nobody knows what. The file counts as changed.
    pub fn add_unverified(&mut self, path: &str) -> Result<()> {
        files::check_relative(path)?;
        self.files.entry(path.to_owned()).or_default();
        Ok(())
    }

    /// Notes that the folders above its files were made for them, from `top` down.
    pub fn add_folders_from(&mut self, top: &str) {
        let parents = self.files.keys().flat_map(|path| files::parent_folders(path));
        let inside = parents.filter(|parent| *parent == top || files::below(top, parent).is_some());
        self.folders.extend(inside.map(str::to_owned));
    }

    fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let unusable = |why: String| {
            Error::bad_input(format!("cannot read the record {}", path.display())).reason(why)
        };
        let damaged = |why: String| {
            unusable(why).hint("delete it; the files that it listed then count as yours")
        };
        if !path.is_file() {
            return Err(damaged("it is not a file".into()));
        }
        let mut bytes = Vec::new();
        let file = File::open(path).at("read", path)?;
        file.take(MAX_BYTES).read_to_end(&mut bytes).at("read", path)?;
        let header: Header =
            serde_json::from_slice(&bytes).map_err(|error| damaged(error.to_string()))?;
        if header.format != FORMAT {
            let why = format!("its format is {}, and this rocsmith reads {FORMAT}", header.format);
            return Err(unusable(why).hint("upgrade rocsmith"));
        }
        let record: Self =
            serde_json::from_slice(&bytes).map_err(|error| damaged(error.to_string()))?;
        for name in record.files.keys().chain(&record.folders) {
            files::check_relative(name).map_err(|error| damaged(error.to_string()))?;
        }
        Ok(record)
    }

    fn write(&self, path: &Path) -> Result<()> {
        #[derive(Serialize)]
        struct Stored<'a> {
            format: u32,
            #[serde(flatten)]
            record: &'a Record,
        }
        let stored = Stored { format: FORMAT, record: self };
        let json = serde_json::to_string(&stored).expect("every key is a string") + "\n";
        // The folder's lock is held, so one name is enough, and what a kill left under it is replaced.
        let folder = path.parent().unwrap_or(path);
        let _ = fs::remove_file(folder.join(UNFINISHED));
        let mut file = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .rand_bytes(0)
            .tempfile_in(folder)
            .at("write", path)?;
        file.as_file_mut().write_all(json.as_bytes()).at("write", path)?;
        file.as_file().sync_data().at("write", path)?;
        // Whoever can read a build must be able to install it, whatever the builder's umask was.
        files::set_mode_and_time(file.path(), files::file_mode(false))?;
        file.persist(path).map_err(|failure| failure.error).at("write", path)?;
        Ok(())
    }
}

/// The contents of a file, or the target of a link.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Version {
    Sha256(String),
    Link(String),
}

impl From<&Entry> for Version {
    fn from(entry: &Entry) -> Self {
        match entry {
            Entry::File { digest, .. } => Self::Sha256(digest.hex()),
            Entry::Symlink(target) => Self::Link(target.clone()),
        }
    }
}

/// What is at a path on the disk.
pub(super) enum Found {
    Nothing,
    Folder,
    /// A regular file or a link.
    File(Version),
    /// Something that rocsmith never writes, such as a socket.
    Other,
}

impl Found {
    pub(super) fn at(path: &Path) -> Result<Self> {
        let metadata = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::Nothing),
            metadata => metadata.at("read", path)?,
        };
        if metadata.is_dir() {
            Ok(Self::Folder)
        } else if metadata.is_file() {
            let digest = File::open(path).and_then(Digest::of_stream).at("read", path)?;
            Ok(Self::File(Version::Sha256(digest.hex())))
        } else if metadata.is_symlink() {
            let target = fs::read_link(path).at("read", path)?;
            Ok(target.to_str().map_or(Self::Other, |text| Self::File(Version::Link(text.into()))))
        } else {
            Ok(Self::Other)
        }
    }
}

/// The records of one output folder.
pub(super) struct Records {
    /// Where they are kept. With none, they last only as long as this does.
    folder: Option<PathBuf>,
    pub by_owner: BTreeMap<String, Record>,
    /// As the disk has them.
    pub saved: BTreeMap<String, Record>,
}

impl Records {
    pub(super) fn read(folder: Option<PathBuf>) -> Result<Self> {
        let mut saved = BTreeMap::new();
        if let Some(folder) = &folder
            && let Ok(metadata) = folder.symlink_metadata()
        {
            if !metadata.is_dir() {
                return Err(Error::bad_input(format!("{} is not a folder", folder.display()))
                    .reason("rocsmith keeps the record of what it has written there")
                    .hint("move it away"));
            }
            for name in files::list_folder(folder)? {
                if let Some(owner) = name.to_str().and_then(|name| name.strip_suffix(EXTENSION)) {
                    saved.insert(owner.to_owned(), Record::read(&folder.join(&name))?);
                }
            }
        }
        Ok(Self { folder, by_owner: saved.clone(), saved })
    }

    /// The record of `owner`, which is made if there is none.
    pub(super) fn of(&mut self, owner: &str) -> &mut Record {
        self.by_owner.entry(owner.to_owned()).or_default()
    }

    /// Whether anything was ever written at `path`.
    pub(super) fn mention(&self, path: &str) -> bool {
        self.by_owner.values().any(|record| record.files.contains_key(path))
    }

    /// The owners that wrote `version` at `path`.
    pub(super) fn owners(&self, path: &str, version: &Version) -> Vec<&str> {
        let wrote =
            |record: &Record| record.files.get(path).is_some_and(|all| all.contains(version));
        let owners = self.by_owner.iter().filter(|(_, record)| wrote(record));
        owners.map(|(owner, _)| owner.as_str()).collect()
    }

    /// Whether the folder `path` was made for someone's files.
    pub(super) fn made_folder(&self, path: &str) -> bool {
        self.by_owner.values().any(|record| record.folders.contains(path))
    }

    /// Brings the disk up to date. A record with no files is deleted.
    pub(super) fn save(&mut self) -> Result<()> {
        self.by_owner.retain(|_, record| !record.files.is_empty());
        let Some(folder) = &self.folder else { return Ok(()) };
        let file_of = |owner: &str| folder.join(format!("{owner}{EXTENSION}"));
        for (owner, record) in &self.by_owner {
            if self.saved.get(owner) != Some(record) {
                create_record_folder(folder)?;
                record.write(&file_of(owner))?;
                self.saved.insert(owner.clone(), record.clone());
            }
        }
        for owner in self.saved.keys().filter(|owner| !self.by_owner.contains_key(*owner)) {
            fs::remove_file(file_of(owner)).at("remove", file_of(owner))?;
        }
        self.saved.clone_from(&self.by_owner);
        if self.saved.is_empty() {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

/// Whoever may write to an output folder must be able to keep its records, so their folder gets the
/// mode of the one above it.
fn create_record_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        return Ok(());
    }
    fs::create_dir_all(folder).at("create", folder)?;
    let above = folder.join("..").metadata().at("read", folder)?;
    fs::set_permissions(folder, above.permissions()).at("set the mode of", folder)
}
