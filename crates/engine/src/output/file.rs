//! One file that a flag names. It can also be a stream, such as `/dev/stdout` or a pipe.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};

use super::content::Content;
use super::documents::Recogniser;
use super::folder::{FolderKind, Output, OutputFolder};
use super::record::Version;
use crate::files;

/// A file that a verb writes, in a folder that is the user's.
pub struct OutputFile {
    /// As the user named it.
    pub path: PathBuf,
    /// The cache, which holds its record.
    pub cache: Option<PathBuf>,
    /// Names that record, which all files of this kind in one folder share.
    pub owner: &'static str,
    /// What messages call it, such as "the trace".
    pub writer: &'static str,
    /// How to recognise one that has no record.
    pub is_ours: Recogniser,
}

impl OutputFile {
    /// Fails if writing it would replace anything of the user's.
    pub fn check(&self) -> Result<()> {
        if is_stream(&self.path) {
            return Ok(());
        }
        let (folder, name) = self.open(OutputFolder::inspect)?;
        folder.check_paths([name.as_str()])
    }

    /// Writes it, and makes the folders above it.
    pub fn write(&self, content: Content<'_>) -> Result<()> {
        if is_stream(&self.path) {
            let mut stream = BufWriter::new(open_stream(&self.path)?);
            content.write_to(&mut stream, &self.path)?;
            return stream.flush().at("write", &self.path);
        }
        let (mut folder, name) = self.open(OutputFolder::create)?;
        let mut output = Output::adding(self.owner);
        output.files.insert(name, content);
        folder.write(&[output]).map(drop)
    }

    /// Empties the file and passes it to `work`, so that others can read it while it grows. The
    /// folder is not locked meanwhile. What a kill leaves has no record, so
    /// [`OutputFile::is_ours`] must accept any start of such a file.
    pub fn write_gradually<T>(&self, work: impl FnOnce(File) -> Result<T>) -> Result<T> {
        if is_stream(&self.path) {
            return work(open_stream(&self.path)?);
        }
        let (parent, _) = folder_and_name(&self.path)?;
        parent.metadata().at("create", &self.path)?;
        self.write(Content::bytes([]))?;
        let (mut folder, name) = self.open(OutputFolder::create)?;
        folder.records.of(self.owner).files.remove(&name);
        folder.records.save()?;
        drop(folder);

        let result = work(File::options().append(true).open(&self.path).at("write", &self.path)?);
        // Opening the folder recognises the file, as it now is.
        let recorded =
            self.open(OutputFolder::create).and_then(|(mut folder, _)| folder.records.save());
        let value = result?;
        recorded?;
        Ok(value)
    }

    fn open(
        &self,
        open: fn(&Path, FolderKind, &'static str) -> Result<OutputFolder>,
    ) -> Result<(OutputFolder, String)> {
        let (parent, name) = folder_and_name(&self.path)?;
        let kind = FolderKind::Shared { cache: self.cache.clone() };
        let mut folder = open(parent, kind, self.writer)?;
        // An empty file, such as `mktemp` makes, has nothing to lose.
        if self.path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0) {
            let empty = Version::from(&Content::bytes([]).entry);
            folder.records.of(self.owner).files.insert(name.to_owned(), [empty].into());
        }
        folder.recognise(self.owner, name, self.is_ours)?;
        Ok((folder, name.to_owned()))
    }
}

/// Rewrites a file that the command exists to change, such as a lock. It stays the user's.
pub fn edit_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let (parent, name) = folder_and_name(path)?;
    let mut folder = OutputFolder::create(parent, FolderKind::Shared { cache: None }, "this")?;
    folder.allow_edit(name);
    let mut output = Output::adding("edit");
    output.files.insert(name.to_owned(), Content::bytes(bytes));
    folder.write(&[output]).map(drop)
}

/// A file's folder and its name.
pub fn folder_and_name(path: &Path) -> Result<(&Path, &str)> {
    let name = path
        .file_name()
        .ok_or_else(|| Error::bad_input(format!("{} is not a file's name", path.display())))?;
    let parent = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    Ok((parent, files::path_as_text(name.as_ref())?))
}

/// Whether `path` names a device, a pipe, or a descriptor that the shell has opened for this.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|start| path.starts_with(start));
    let kind = path.metadata().map(|found| found.file_type());
    is_descriptor || kind.is_ok_and(|kind| kind.is_char_device() || kind.is_fifo())
}

fn open_stream(path: &Path) -> Result<File> {
    // If these lead to a file, opening it anew would have two writers overwrite each other.
    let opened = match path.to_str() {
        Some("/dev/stdout") => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        Some("/dev/stderr") => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => File::options().append(true).open(path),
    };
    opened.at("write", path)
}
