//! Finds a processor's entry file, and loads each file that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};

use super::{Folder, Shard};
use crate::tensile::{
    Format, Library, LibraryFile, Loader, Parsed, Predicate, Row, alternates, entry_stems,
};

/// A file with solutions that rocBLAS could not load.
#[derive(Debug, Clone)]
pub struct Flaw {
    /// The file's name.
    pub file: String,
    /// What kind of fault it has.
    pub kind: FlawKind,
    /// The fault, in words.
    pub error: Error,
}

/// Why a file does not load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlawKind {
    /// It is not there, or cannot be understood.
    Unreadable,
    /// It is written for another release.
    OtherRelease,
    /// It names a file outside its folder.
    Outside,
}

impl Folder {
    /// Loads what `processor` can reach in a lazy library for rocBLAS 6.4. `read` gives the content
    /// of a file in the folder.
    pub fn load(processor: &str, read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        Self::open(Loader::V6_4, processor, |_| true, read)
    }

    /// The same for any library and `loader`. `has` says whether the folder has a file.
    pub fn open(
        loader: Loader,
        processor: &str,
        has: impl Fn(&str) -> bool,
        read: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let (stem, format) = Self::entry_of(processor, has);
        let parse = |stem: &str| {
            Parsed::read_with(stem, format, &read(&format.file_name(stem))?, true).map(Arc::new)
        };
        let (mut this, named) =
            Self::begin(loader, processor, &stem, format, parse).map_err(|flaw| flaw.error)?;
        let shards = named.into_iter().map(|stem| (this.load_one(&stem, parse), stem)).collect();
        this.finish(shards).into_iter().next().map_or(Ok(this), |flaw| Err(flaw.error))
    }

    /// The same on every core, going on past files that do not load. `parse` is given a stem, and
    /// may share one file among several processors.
    pub fn open_partly(
        loader: Loader,
        processor: &str,
        has: impl Fn(&str) -> bool,
        parse: impl Fn(&str, Format) -> Result<Arc<Parsed>> + Sync,
    ) -> Result<(Self, Vec<Flaw>), Flaw> {
        let (stem, format) = Self::entry_of(processor, has);
        let parse = |stem: &str| parse(stem, format);
        let (mut this, named) = Self::begin(loader, processor, &stem, format, parse)?;
        let load = |stem: String| (this.load_one(&stem, parse), stem);
        let shards = named.into_par_iter().map(load).collect();
        let flaws = this.finish(shards);
        Ok((this, flaws))
    }

    /// The stem and format of the file that rocBLAS opens first, or looks for first in vain.
    pub fn entry_of(processor: &str, has: impl Fn(&str) -> bool) -> (String, Format) {
        let stems = entry_stems(processor);
        let mut tried =
            Format::ALL.iter().flat_map(|&format| stems.iter().map(move |it| (it, format)));
        let found = tried.find(|(stem, format)| has(&format.file_name(stem)));
        let (stem, format) = found.unwrap_or((&stems[0], Format::MessagePack));
        (stem.clone(), format)
    }

    /// The folder with no shard yet, and the stems of those to load.
    fn begin(
        loader: Loader,
        processor: &str,
        stem: &str,
        format: Format,
        parse: impl Fn(&str) -> Result<Arc<Parsed>>,
    ) -> Result<(Self, Vec<String>), Flaw> {
        let mut this = Self {
            processor: processor.to_owned(),
            compute_units: 0,
            loader,
            format,
            entry_stem: stem.to_owned(),
            entry: Library::Placeholder { value: stem.to_owned() },
            shards: BTreeMap::new(),
            portable: None,
            unread: BTreeSet::new(),
        };
        if this.is_lazy() {
            let name = format.file_name(stem);
            let flaw = |kind, error| Flaw { file: name.clone(), kind, error };
            let entry = parse(stem).map_err(|error| flaw(FlawKind::Unreadable, error))?;
            let mut entry = Arc::unwrap_or_clone(entry);
            (entry.file.require_known_processors(&name, loader))
                .map_err(|error| flaw(FlawKind::OtherRelease, error))?;
            this.keep_portable(&mut entry.file);
            (this.entry, this.unread) = (entry.file.library, entry.unread);
        }
        let named = BTreeSet::from_iter(this.entry.placeholders().map(str::to_owned));
        Ok((this, named.into_iter().collect()))
    }

    /// Sets the portable solutions of the entry `file` apart, as this GPU never selects them.
    fn keep_portable(&mut self, file: &mut LibraryFile) {
        self.portable = file
            .take_portable()
            .map(|portable| Shard::new(&self.entry_stem, portable, self.format, self.is_lazy()));
    }

    fn load_one(
        &self,
        stem: &str,
        parse: impl Fn(&str) -> Result<Arc<Parsed>>,
    ) -> Result<Loaded, Flaw> {
        let name = self.format.file_name(stem);
        if stem.contains('/') {
            let file = self.entry_file();
            let error = Error::failed(format!("{file} names {stem}, outside its folder"));
            return Err(Flaw { file, kind: FlawKind::Outside, error });
        }
        let flaw = |kind, error| Flaw { file: name.clone(), kind, error };
        let parsed = parse(stem).map_err(|error| flaw(FlawKind::Unreadable, error))?;
        (parsed.require_release(&name, self.loader))
            .and_then(|()| parsed.file.require_known_processors(&name, self.loader))
            .map_err(|error| flaw(FlawKind::OtherRelease, error))?;
        let part = (!self.is_lazy()).then(|| parsed.file.for_processor(&self.processor)).flatten();
        let unread = parsed.unread.clone();
        Ok((part.unwrap_or_else(|| Arc::unwrap_or_clone(parsed).file), unread))
    }

    fn finish(&mut self, loaded: Vec<(Result<Loaded, Flaw>, String)>) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for (result, stem) in loaded {
            match result {
                Ok((mut file, unread)) => {
                    if !self.is_lazy() {
                        self.keep_portable(&mut file);
                    }
                    self.unread.extend(unread);
                    let shard = Shard::new(&stem, file, self.format, self.is_lazy());
                    self.shards.insert(stem, shard);
                }
                Err(flaw) => flaws.push(flaw),
            }
        }
        alternates::pass_down(&self.entry, &mut self.shards);
        flaws
    }
}

/// A shard's content, and the stems of the files with solutions that were left out.
type Loaded = (LibraryFile, BTreeSet<String>);

impl LibraryFile {
    /// The processors that have branches of their own at its top.
    pub fn processors(&self) -> BTreeSet<&str> {
        let Library::Hardware { rows } = &self.library else { return BTreeSet::new() };
        rows.iter().filter_map(processor_of).collect()
    }

    /// The branches and solutions for one processor, if it has those of others too.
    pub fn for_processor(&self, processor: &str) -> Option<Self> {
        let Library::Hardware { rows: all } = &self.library else { return None };
        let rows = all.iter().filter(|row| processor_of(row).is_none_or(|it| it == processor));
        if rows.clone().count() == all.len() {
            return None;
        }
        let library = Library::Hardware { rows: rows.cloned().collect() };
        let mut named = BTreeSet::from_iter(library.table_rows().map(|row| row.index));
        for node in library.nodes() {
            if let Library::Single { index } = node {
                named.insert(*index);
            }
        }
        let solutions = self.solutions.iter().filter(|it| named.contains(&it.index));
        Some(Self { solutions: solutions.cloned().collect(), library })
    }
}

fn processor_of(row: &Row) -> Option<&str> {
    row.predicate.terms().into_iter().find_map(|term| match term {
        Predicate::Processor { value } => Some(value.as_str()),
        _ => None,
    })
}
