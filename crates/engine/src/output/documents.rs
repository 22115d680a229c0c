//! A few files with fixed names that a verb writes together, such as a report's page and its JSON.

use std::path::{Path, PathBuf};

use rocsmith_diagnostic::Result;

use super::content::Content;
use super::folder::{FolderKind, Output, OutputFolder};

/// Tells from the start of a file that has no record whether rocsmith wrote it.
pub type Recogniser = fn(&[u8]) -> bool;

/// Whether `bytes` have the text `mark` in them. It is for writing a [`Recogniser`].
pub fn contains(bytes: &[u8], mark: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(mark)
}

/// `N` files in a folder of results.
pub struct Documents<const N: usize> {
    /// The folder.
    pub folder: PathBuf,
    /// Names their record.
    pub owner: String,
    /// What messages call them, such as "the report".
    pub writer: &'static str,
    /// The name of each, and how to recognise one that has no record.
    pub files: [(String, Recogniser); N],
}

impl<const N: usize> Documents<N> {
    /// Fails if writing them would replace anything of the user's.
    pub fn check(&self) -> Result<()> {
        let folder = self.open(OutputFolder::inspect)?;
        folder.check_paths(self.files.iter().map(|(name, _)| name.as_str()))
    }

    /// Writes `texts`, which are in the order of the files.
    pub fn write(&self, texts: [String; N]) -> Result<()> {
        let mut output = Output::new(&self.owner);
        for ((name, _), text) in self.files.iter().zip(texts) {
            output.files.insert(name.clone(), Content::bytes(text));
        }
        self.open(OutputFolder::create)?.write(&[output]).map(drop)
    }

    fn open(
        &self,
        open: fn(&Path, FolderKind, &'static str) -> Result<OutputFolder>,
    ) -> Result<OutputFolder> {
        let mut folder = open(&self.folder, FolderKind::Results, self.writer)?;
        for (name, is_ours) in &self.files {
            folder.recognise(&self.owner, name, is_ours)?;
        }
        Ok(folder)
    }
}
