//! A lazy-loading library folder, as rocBLAS sees it from one processor.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use super::{Call, Library, LibraryFile, Op, Property, Solution, TableRow};

/// The file that rocBLAS opens first on `processor`.
pub fn entry_file_name(processor: &str) -> String {
    format!("TensileLibrary_lazy_{processor}.dat")
}

/// The code object that rocBLAS loads at start-up, for the kernels that split-K needs.
pub fn helper_file_name(processor: &str) -> String {
    format!("Kernels.so-000-{processor}.hsaco")
}

/// A file that the entry file names: the solutions for one set of types and transposes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Shard {
    /// The file's name, less `.dat`.
    pub stem: String,
    /// Its content.
    pub file: LibraryFile,
    by_index: BTreeMap<u32, usize>,
}

impl Shard {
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
        let stem = &self.stem;
        match solution.size_mapping.source_kernel {
            false => format!("{stem}.co"),
            true if stem.contains("fallback") => format!("{stem}_{processor}.hsaco"),
            true => format!("{stem}.hsaco"),
        }
    }
}

/// An entry file and the shards that it names.
#[derive(Debug, Clone)]
pub struct Folder {
    processor: String,
    entry: Library,
    shards: BTreeMap<String, Shard>,
}

impl Folder {
    /// Loads what `processor` can reach. `read` gives the content of a file in the folder.
    pub fn load(processor: &str, read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        let open = |name: &str| LibraryFile::parse(name, &read(name)?);
        let entry = open(&entry_file_name(processor))?.library;
        let mut shards = BTreeMap::new();
        for node in entry.nodes() {
            let Library::Placeholder { value: stem } = node else { continue };
            if stem.contains('/') {
                let entry = entry_file_name(processor);
                return Err(Error::failed(format!("{entry} names {stem}, outside its folder")));
            }
            if !shards.contains_key(stem) {
                let file = open(&format!("{stem}.dat"))?;
                let by_index = file.solutions.iter().map(|each| each.index).zip(0..).collect();
                shards.insert(stem.clone(), Shard { stem: stem.clone(), file, by_index });
            }
        }
        Ok(Self { processor: processor.to_owned(), entry, shards })
    }

    /// The shards, by name.
    pub fn shards(&self) -> impl Iterator<Item = &Shard> {
        self.shards.values()
    }

    /// The solution that rocBLAS selects for `call`.
    pub fn select(&self, call: &Call) -> Option<(&Shard, &Solution)> {
        self.search(&self.entry, None, call)
    }

    fn search<'a>(
        &'a self,
        node: &Library,
        shard: Option<&'a Shard>,
        call: &Call,
    ) -> Option<(&'a Shard, &'a Solution)> {
        match node {
            Library::Hardware { rows } | Library::Problem { rows } => rows
                .iter()
                .filter(|row| row.predicate.holds(call, &self.processor))
                .find_map(|row| self.search(&row.library, shard, call)),
            Library::ProblemMap { map, .. } => {
                self.search(map.get(&Op::identifier(call.problem.ops))?, shard, call)
            }
            // Only the entry file may name others, so a cycle cannot form.
            Library::Placeholder { value } => {
                let next = self.shards.get(value).filter(|_| shard.is_none())?;
                self.search(&next.file.library, Some(next), call)
            }
            Library::Matching { properties, table, .. } => {
                let shard = shard?;
                let usable = table.iter().filter_map(|row| {
                    let solution = shard.solution(row.index)?;
                    let suits = [&solution.hardware_predicate, &solution.problem_predicate]
                        .iter()
                        .all(|predicate| predicate.holds(call, &self.processor));
                    suits.then(|| (distance(properties, row, call), row.speed, solution))
                });
                let best = usable.min_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)))?;
                Some((shard, best.2))
            }
        }
    }
}

/// The square of the Euclidean distance.
fn distance(properties: &[Property], row: &TableRow, call: &Call) -> u128 {
    let side = |(property, &key): (&Property, &u32)| {
        let wanted = match property {
            Property::FreeSizeA { .. } => call.size[0],
            Property::FreeSizeB { .. } => call.size[1],
            Property::BoundSize { .. } => call.size[2],
            Property::BatchSize { .. } => call.batches,
            Property::OperationIdentifier => key,
        };
        u128::from(wanted.abs_diff(key)).pow(2)
    };
    properties.iter().zip(&row.key).map(side).sum()
}
