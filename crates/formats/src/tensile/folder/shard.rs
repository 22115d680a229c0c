//! One file of a library folder, and the code objects that hold its kernels.

use std::collections::BTreeMap;

use crate::tensile::file::Format;
use crate::tensile::layout::{helper_file_name, single_code_object_name};
use crate::tensile::library::{LibraryFile, Solution};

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
    pub(super) fn new(stem: &str, file: LibraryFile, format: Format, lazy: bool) -> Self {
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
        let stem = &self.stem;
        match solution.size_mapping.source_kernel {
            false if !self.lazy => single_code_object_name(processor),
            true if !self.lazy => helper_file_name(processor),
            false => format!("{stem}.co"),
            true if stem.contains("fallback") => format!("{stem}_{processor}.hsaco"),
            true => format!("{stem}.hsaco"),
        }
    }
}
