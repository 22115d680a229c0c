//! A library folder, as rocBLAS sees it from one processor.

mod open;

use std::collections::{BTreeMap, BTreeSet};

pub use self::open::{Flaw, FlawKind};
use super::search::Search;
use super::{
    Call, Format, Layout, Library, LibraryFile, Loader, Solution, helper_file_name,
    single_code_object_name,
};

/// A file with solutions. In a lazy library they are for one set of types and transposes; any
/// other library has one such file.
#[derive(Debug, Clone)]
pub struct Shard {
    /// The file's name, less its extension.
    pub stem: String,
    /// Its content.
    pub file: LibraryFile,
    by_index: BTreeMap<u32, usize>,
    format: Format,
    lazy: bool,
}

impl Shard {
    fn new(stem: &str, file: LibraryFile, format: Format, lazy: bool) -> Self {
        let by_index = file.solutions.iter().map(|each| each.index).zip(0..).collect();
        Self { stem: stem.to_owned(), file, by_index, format, lazy }
    }

    /// The file's name.
    pub fn file_name(&self) -> String {
        self.format.file_name(&self.stem)
    }

    /// The solution that a table row means by `index`.
    pub fn solution(&self, index: u32) -> Option<&Solution> {
        self.by_index.get(&index).map(|&position| &self.file.solutions[position])
    }

    /// The solutions that rocBLAS can ever select.
    pub fn reachable(&self) -> impl Iterator<Item = &Solution> {
        self.file.solutions.iter().filter(|each| !each.problem_predicate.needs_broadcast())
    }

    /// The file that rocBLAS loads for `solution`'s kernel.
    pub fn code_object(&self, solution: &Solution, processor: &str) -> String {
        if solution.is_portable() {
            return helper_file_name(processor);
        }
        code_object_name(&self.stem, self.lazy, solution.size_mapping.source_kernel, processor)
    }
}

fn code_object_name(stem: &str, lazy: bool, is_source: bool, processor: &str) -> String {
    match is_source {
        false if !lazy => single_code_object_name(processor),
        true if !lazy => helper_file_name(processor),
        false => format!("{stem}.co"),
        true if stem.contains("fallback") => format!("{stem}_{processor}.hsaco"),
        true => format!("{stem}.hsaco"),
    }
}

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
    unread: BTreeSet<String>,
}

impl Folder {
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

    /// The files with solutions in 8-bit floats or xf32. Those solutions are in no shard.
    pub fn unread_files(&self) -> impl Iterator<Item = String> {
        self.unread.iter().map(|stem| self.format.file_name(stem))
    }

    /// The file that rocBLAS loads for a kernel of the table with `stem`. `is_source` is the
    /// solution's `sourceKernel`.
    pub fn code_object(&self, stem: &str, is_source: bool) -> String {
        code_object_name(stem, self.is_lazy(), is_source, &self.processor)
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
        if let (Library::Hardware { rows }, Some(portable)) = (&mut library, self.portable())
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

    pub(super) fn shard(&self, stem: &str) -> Option<&Shard> {
        self.shards.get(stem)
    }

    /// Selects for a device of which HIP reports so many multiprocessors. Without this, tuning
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
        Search { folder: self, call, compute_units, is_apu }.within(&self.entry, None)
    }
}
