//! Reads a library file of any release, in any format.

use memchr::memmem;
use rmpv::Value;
use rocsmith_diagnostic::{Cause, Error, Result};

use super::format::Format;
use super::tree::pack;
use super::{compressed, legacy, scan, text};
use crate::tensile::library::{LibraryFile, unreadable};
use crate::tensile::loader::Loader;

/// A library file in rocBLAS 6.4's form, whichever it was written in.
#[derive(Debug, Clone, PartialEq)]
pub struct Parsed {
    /// Its content.
    pub file: LibraryFile,
    /// Whether it is written for rocBLAS 5. Only a file with solutions shows that.
    pub legacy: Option<bool>,
}

impl Parsed {
    /// Reads the file with `stem`, which may be compressed MessagePack. Its decision trees keep
    /// their solutions and lose their nodes, which nothing here follows and which would take most
    /// of the memory.
    pub fn read(stem: &str, format: Format, bytes: &[u8]) -> Result<Self> {
        Self::read_with(stem, format, bytes, false)
    }

    /// The same, but decision trees keep their nodes if `nodes` is set.
    pub(crate) fn read_with(stem: &str, format: Format, bytes: &[u8], nodes: bool) -> Result<Self> {
        let name = format.file_name(stem);
        if format == Format::Yaml {
            return Self::of_tree(&name, text::read(&name, bytes)?);
        }
        let mut bytes = compressed::plain(bytes).map_err(|why| unreadable(&name, why))?;
        let trees = scan::check(&bytes).map_err(|why| unreadable(&name, why))?;
        if !nodes && !trees.is_empty() {
            bytes = scan::emptied(&bytes, &trees).into();
        }
        let whole = |file: LibraryFile, legacy| {
            let legacy = (!file.solutions.is_empty()).then_some(legacy);
            Self { file, legacy }
        };
        // Most files are in 6.4's form. Only one that is not is searched for signs of another.
        let error = match LibraryFile::parse(&name, &bytes) {
            Ok(file) => return Ok(whole(file, false)),
            Err(error) => error,
        };
        let has = |word: &str| memmem::find(&bytes, word.as_bytes()).is_some();
        if has("sizeMapping") && !has(legacy::FIRST_LATER_FIELD) {
            return Ok(whole(legacy::parse(&name, &bytes)?, true));
        }
        Err(error)
    }

    fn of_tree(name: &str, tree: Value) -> Result<Self> {
        let legacy = legacy::is_legacy(&tree);
        let bytes = pack(&tree);
        drop(tree);
        let parse = if legacy == Some(true) { legacy::parse } else { LibraryFile::parse };
        Ok(Self { file: parse(name, &bytes)?, legacy })
    }

    /// Fails if this file, which is called `name`, is for another release than `loader`.
    pub(crate) fn require_release(&self, name: &str, loader: Loader) -> Result<()> {
        let written_for = match (self.legacy, loader == Loader::V5_5) {
            (Some(true), false) => "rocBLAS 5",
            (Some(false), true) => "rocBLAS 6 or later",
            _ => return Ok(()),
        };
        Err(Error::failed(format!(
            "{name} is written for {written_for}, and the stack has rocBLAS {loader}"
        ))
        .hint(Cause::OtherRocblasRelease))
    }
}
