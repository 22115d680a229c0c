//! A source with changes laid over it in memory. The source itself is only ever read.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Entry, Store, Tree, parent_folders};

use crate::hunk;
use crate::read::{Change, reversed};
use crate::report::Finding;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// The files that patches are tried on. Only those that a patch names are read.
#[derive(Debug, Clone, Copy)]
pub enum SourceFiles<'a> {
    /// A folder. No symbolic link inside it is followed.
    Folder(&'a Path),
    /// A tree, and the store that has its files.
    Tree(&'a Store, &'a Tree),
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct File {
    pub(crate) bytes: Rc<[u8]>,
    pub(crate) executable: bool,
}

pub(crate) enum Found {
    Nothing,
    File(File),
    /// Something that cannot be patched, in words.
    Other(&'static str),
}

const LINK: Found = Found::Other("it is a symbolic link, or below one");
const NO_FILE: Found = Found::Other("it is not a regular file");

impl SourceFiles<'_> {
    /// A mistyped folder must not pass for one whose files are all gone.
    pub(crate) fn check_exists(self) -> Result<()> {
        match self {
            Self::Folder(path) if !path.is_dir() => {
                Err(Error::bad_input(format!("{} is not a folder", path.display()))
                    .hint("name the top folder of the unpacked source"))
            }
            _ => Ok(()),
        }
    }

    fn get(self, path: &str) -> Result<Found> {
        let limit = |size: u64| {
            if size > MAX_FILE_BYTES {
                return Err(Error::bad_input(format!(
                    "{path} is larger than the limit of {} MiB for a patched file",
                    MAX_FILE_BYTES >> 20
                )));
            }
            Ok(())
        };
        let (bytes, executable) = match self {
            Self::Tree(store, tree) => match tree.get(path) {
                Some(Entry::File { digest, executable }) => {
                    limit(digest.size())?;
                    (store.read(digest)?, *executable)
                }
                Some(Entry::Symlink(_)) => return Ok(LINK),
                None => {
                    let is_link = |parent| matches!(tree.get(parent), Some(Entry::Symlink(_)));
                    return Ok(if parent_folders(path).any(is_link) {
                        LINK
                    } else {
                        Found::Nothing
                    });
                }
            },
            Self::Folder(root) => {
                if parent_folders(path).chain([path]).any(|part| root.join(part).is_symlink()) {
                    return Ok(LINK);
                }
                let path = root.join(path);
                let absent = [ErrorKind::NotFound, ErrorKind::NotADirectory];
                let metadata = match fs::metadata(&path) {
                    Err(error) if absent.contains(&error.kind()) => return Ok(Found::Nothing),
                    metadata => metadata.at("read", &path)?,
                };
                if !metadata.is_file() {
                    return Ok(NO_FILE);
                }
                limit(metadata.len())?;
                (fs::read(&path).at("read", &path)?, metadata.mode() & 0o100 != 0)
            }
        };
        Ok(Found::File(File { bytes: bytes.into(), executable }))
    }
}

/// A source, and the files that patches have changed in it.
#[derive(Clone)]
pub(crate) struct WorkingCopy<'a> {
    source: SourceFiles<'a>,
    /// None for a file that was deleted.
    changed: BTreeMap<String, Option<File>>,
}

/// What came of applying some changes.
pub(crate) struct Attempt<'a> {
    /// Of use only if there is no fault.
    pub(crate) work: WorkingCopy<'a>,
    pub(crate) faults: Vec<Finding>,
    /// Whether a file that a change needs is missing.
    pub(crate) is_gone: bool,
    /// Offsets and line endings.
    pub(crate) notes: Vec<Finding>,
    /// Some part would have fitted any file, so that fitting proves nothing.
    fits_anywhere: bool,
    has_effect: bool,
}

impl Attempt<'_> {
    /// Whether the changes fitted, in a way that shows that they were made for these files.
    pub(crate) fn is_proven(&self) -> bool {
        self.faults.is_empty() && !self.fits_anywhere
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.is_proven() && self.notes.is_empty()
    }

    fn step(&mut self, change: &Change) -> Result<()> {
        let (from, to) = self.work.paths_of(change)?;
        let name = from.or(to).unwrap_or_default();
        let fault = |attempt: &mut Self, path, why| {
            attempt.faults.push(Finding::new(path).with_message(why));
            Ok(())
        };
        let before = match from.map(|path| self.work.get(path)).transpose()? {
            None => File::default(),
            Some(Found::File(file)) => file,
            Some(Found::Other(why)) => return fault(self, name, why),
            Some(Found::Nothing) => {
                self.is_gone = true;
                return fault(self, name, "no such file");
            }
        };
        if let Some(to) = to
            && Some(to) != from
        {
            match self.work.get(to)? {
                Found::Nothing => {}
                Found::File(file) if file.bytes.is_empty() && !change.hunks.is_empty() => {}
                Found::File(_) => {
                    return fault(self, to, "the file that the patch creates exists already");
                }
                Found::Other(why) => return fault(self, to, why),
            }
        }
        let (bytes, notes) = match hunk::apply(name, &before.bytes, &change.hunks) {
            Ok(applied) => applied,
            Err(faults) => {
                self.faults.extend(faults);
                return Ok(());
            }
        };
        if to.is_none() && !bytes.is_empty() {
            return fault(self, name, "the file that the patch deletes has other lines too");
        }
        let [was, is] = change.executable;
        let after = File { bytes: bytes.into(), executable: is.unwrap_or(before.executable) };
        self.notes.extend(notes);
        self.has_effect |= from != to || after != before;
        self.fits_anywhere |= !before.bytes.is_empty()
            && change.hunks.iter().any(hunk::Hunk::fits_anywhere)
            || to.is_some() && was.is_some_and(|was| was != before.executable);
        self.work.put(from, to, after);
        Ok(())
    }
}

impl<'a> WorkingCopy<'a> {
    pub(crate) fn new(source: SourceFiles<'a>) -> Self {
        Self { source, changed: BTreeMap::new() }
    }

    pub(crate) fn get(&self, path: &str) -> Result<Found> {
        match self.changed.get(path) {
            Some(file) => Ok(file.clone().map_or(Found::Nothing, Found::File)),
            None => self.source.get(path),
        }
    }

    pub(crate) fn file(&self, path: Option<&str>) -> Result<Option<File>> {
        let Some(path) = path else { return Ok(None) };
        match self.get(path)? {
            Found::File(file) => Ok(Some(file)),
            Found::Nothing | Found::Other(_) => Ok(None),
        }
    }

    /// Replaces the file `from` with `file` at `to`.
    pub(crate) fn put(&mut self, from: Option<&str>, to: Option<&str>, file: File) {
        self.changed.extend(from.map(|from| (from.to_owned(), None)));
        self.changed.extend(to.map(|to| (to.to_owned(), Some(file))));
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = (&str, Option<&File>)> {
        self.changed.iter().map(|(path, file)| (path.as_str(), file.as_ref()))
    }

    /// The file that `change` reads here, and the one that it writes.
    pub(crate) fn paths_of<'c>(
        &self,
        change: &'c Change,
    ) -> Result<(Option<&'c str>, Option<&'c str>)> {
        let [from, to, other] =
            [&change.from, &change.to, &change.other_name].map(Option::as_deref);
        let takes_other = self.file(other)?.is_some() && self.file(from)?.is_none();
        Ok(if takes_other { (other, other) } else { (from, to) })
    }

    pub(crate) fn attempt(&self, changes: &[Change]) -> Result<Attempt<'a>> {
        let mut attempt = Attempt {
            work: self.clone(),
            faults: Vec::new(),
            is_gone: false,
            notes: Vec::new(),
            fits_anywhere: false,
            has_effect: false,
        };
        for change in changes {
            attempt.step(change)?;
        }
        Ok(attempt)
    }

    /// Whether these files have `changes` already, given what came of applying them.
    pub(crate) fn has(&self, changes: &[Change], forward: &Attempt) -> Result<bool> {
        let applies = forward.faults.is_empty();
        if applies && (forward.is_exact() || !forward.has_effect) {
            return Ok(!forward.has_effect);
        }
        let backward = self.attempt(&reversed(changes))?;
        // A change that is there can fit again, further on, where the file repeats itself.
        Ok(if applies { backward.is_exact() } else { backward.is_proven() })
    }
}
