//! A library folder, as rocBLAS sees it from one processor.

mod alternates;
mod search;
mod shard;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};

use self::search::Search;
pub use self::shard::Shard;
use super::call::Call;
use super::file::{Format, Parsed};
use super::layout::{Layout, entry_stems};
use super::library::{Library, LibraryFile, Solution};
use super::loader::Loader;

/// An entry file and the shards that it names.
#[derive(Debug, Clone)]
pub struct Folder {
    processor: String,
    compute_units: u32,
    loader: Loader,
    format: Format,
    entry_stem: String,
    /// For a library that is not lazy, a node that names its one shard.
    entry: Library,
    shards: BTreeMap<String, Shard>,
    /// The solutions that the entry file has for other kinds of GPU.
    portable: Option<Shard>,
}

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
        let (mut folder, named) =
            Self::begin(loader, processor, &stem, format, parse).map_err(|flaw| flaw.error)?;
        let shards = named.into_iter().map(|stem| (folder.load_one(&stem, parse), stem)).collect();
        match folder.finish(shards).into_iter().next() {
            Some(flaw) => Err(flaw.error),
            None => Ok(folder),
        }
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
        let (mut folder, named) = Self::begin(loader, processor, &stem, format, parse)?;
        let load = |stem: String| (folder.load_one(&stem, parse), stem);
        let shards = named.into_par_iter().map(load).collect();
        let flaws = folder.finish(shards);
        Ok((folder, flaws))
    }

    /// The stem and format of the file that rocBLAS opens first, or looks for first in vain.
    pub fn entry_of(processor: &str, has: impl Fn(&str) -> bool) -> (String, Format) {
        let stems = entry_stems(processor);
        for &format in Format::ALL {
            if let Some(stem) = stems.iter().find(|stem| has(&format.file_name(stem))) {
                return (stem.clone(), format);
            }
        }
        (stems[0].clone(), Format::MessagePack)
    }

    /// The folder with no shard yet, and the stems of those to load.
    fn begin(
        loader: Loader,
        processor: &str,
        stem: &str,
        format: Format,
        parse: impl Fn(&str) -> Result<Arc<Parsed>>,
    ) -> Result<(Self, Vec<String>), Flaw> {
        let mut folder = Self {
            processor: processor.to_owned(),
            compute_units: 0,
            loader,
            format,
            entry_stem: stem.to_owned(),
            entry: Library::Placeholder { value: stem.to_owned() },
            shards: BTreeMap::new(),
            portable: None,
        };
        if folder.is_lazy() {
            let name = format.file_name(stem);
            let flaw = |kind, error| Flaw { file: name.clone(), kind, error };
            let entry = parse(stem).map_err(|error| flaw(FlawKind::Unreadable, error))?;
            let mut entry = Arc::unwrap_or_clone(entry);
            (entry.file.require_known_processors(&name, loader))
                .map_err(|error| flaw(FlawKind::OtherRelease, error))?;
            folder.keep_portable(&mut entry.file);
            folder.entry = entry.file.library;
        }
        let named = BTreeSet::from_iter(folder.entry.placeholders().map(str::to_owned));
        Ok((folder, named.into_iter().collect()))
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
    ) -> Result<LibraryFile, Flaw> {
        let name = self.format.file_name(stem);
        if stem.contains('/') {
            let file = self.entry_file();
            let error = Error::failed(format!("{file} names {stem}, outside its folder"));
            return Err(Flaw { file, kind: FlawKind::Outside, error });
        }
        let flaw = |kind, error| Flaw { file: name.clone(), kind, error };
        let parsed = parse(stem).map_err(|error| flaw(FlawKind::Unreadable, error))?;
        let other_release = |error| flaw(FlawKind::OtherRelease, error);
        parsed.require_release(&name, self.loader).map_err(other_release)?;
        parsed.file.require_known_processors(&name, self.loader).map_err(other_release)?;
        let part = if self.is_lazy() { None } else { parsed.file.for_processor(&self.processor) };
        Ok(part.unwrap_or_else(|| Arc::unwrap_or_clone(parsed).file))
    }

    /// Adds the shards that loaded, and returns why the others did not.
    fn finish(&mut self, loaded: Vec<(Result<LibraryFile, Flaw>, String)>) -> Vec<Flaw> {
        let mut flaws = Vec::new();
        for (result, stem) in loaded {
            match result {
                Ok(mut file) => {
                    if !self.is_lazy() {
                        self.keep_portable(&mut file);
                    }
                    let shard = Shard::new(&stem, file, self.format, self.is_lazy());
                    self.shards.insert(stem, shard);
                }
                Err(flaw) => flaws.push(flaw),
            }
        }
        alternates::pass_down(&self.entry, &mut self.shards);
        flaws
    }

    /// The processor that rocBLAS takes the GPU for.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// The release that it was read as.
    pub fn loader(&self) -> Loader {
        self.loader
    }

    /// How its files are laid out. Only the code objects can say whether they are compressed.
    pub fn layout(&self) -> Layout {
        Layout::new(self.format, self.is_lazy(), None)
    }

    fn is_lazy(&self) -> bool {
        self.entry_stem.contains("_lazy_")
    }

    /// The name of the file that rocBLAS opens first.
    pub fn entry_file(&self) -> String {
        self.format.file_name(&self.entry_stem)
    }

    /// The tree of a lazy library's entry file. For any other, a node that names its one shard.
    pub fn entry(&self) -> &Library {
        &self.entry
    }

    /// The whole library as one file, which names no other.
    ///
    /// # Panics
    ///
    /// If [`Self::open_partly`] went on past a file that did not load.
    pub fn merged(&self) -> LibraryFile {
        let mut library = self.entry.clone();
        let mut waiting = vec![&mut library];
        while let Some(node) = waiting.pop() {
            match node {
                Library::Placeholder { value } => *node = self.shards[value].file.library.clone(),
                _ => waiting.extend(node.branches_mut()),
            }
        }
        let mut solutions = Vec::new();
        for shard in self.shards().chain(self.portable()) {
            solutions.extend_from_slice(&shard.file.solutions);
        }
        if let Library::Hardware { rows } = &mut library
            && let Some(portable) = self.portable()
            && let Library::Hardware { rows: portable_rows } = &portable.file.library
        {
            rows.extend_from_slice(portable_rows);
        }
        LibraryFile { solutions, library }
    }

    /// The solutions that rocBLAS selects on a second kind of GPU in the same process. Their
    /// kernels are in each GPU's helper file.
    pub fn portable(&self) -> Option<&Shard> {
        self.portable.as_ref()
    }

    /// Selects for a device of which HIP reports so many multiprocessors. Without folder, tuning
    /// for one CU count is never chosen.
    #[must_use]
    pub fn with_compute_units(self, compute_units: u32) -> Self {
        Self { compute_units, ..self }
    }

    /// The shards, by name.
    pub fn shards(&self) -> impl Iterator<Item = &Shard> {
        self.shards.values()
    }

    /// The solution that rocBLAS selects for `call`.
    pub fn select(&self, call: &Call) -> Option<(&Shard, &Solution)> {
        self.select_on(call, self.compute_units, false)
    }

    /// The same on a device with another CU count, which may be an APU.
    pub fn select_on(
        &self,
        call: &Call,
        compute_units: u32,
        is_apu: bool,
    ) -> Option<(&Shard, &Solution)> {
        let atomics = call.atomics.or(Some(self.loader.allows_atomics()));
        let call = &Call { atomics, ..call.clone() };
        Search { shards: &self.shards, processor: &self.processor, call, compute_units, is_apu }
            .within(&self.entry, None)
    }
}
