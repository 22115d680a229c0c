//! Writes a plan's `.dat` files.

use std::collections::BTreeMap;

use rocsmith_formats::tensile::{
    Library, LibraryFile, Op, Predicate, Property, Row, entry_file_name,
};

use crate::Plan;
use crate::plan::Tier;

/// A processor's solution indexes start at its ELF machine number shifted by this, so the
/// libraries of different processors never collide.
const INDEX_SHIFT: u32 = 20;

impl Plan {
    /// The entry file and each shard's file, by name.
    pub fn tables(&self) -> BTreeMap<String, LibraryFile> {
        let processor = self.target.processor();
        let mut files = BTreeMap::from([(entry_file_name(&processor.name), self.entry())]);
        let mut first_index = u32::from(processor.elf_machine) << INDEX_SHIFT;
        for (key, shard) in &self.shards {
            files.insert(
                format!("{}.dat", key.stem(&processor.name)),
                shard.file(first_index, processor),
            );
            first_index += shard.solutions();
        }
        files
    }

    /// rocBLAS tries the tuned shard first, and the fallback if that has nothing suitable.
    fn entry(&self) -> LibraryFile {
        let processor = &self.target.processor().name;
        let mut branches: BTreeMap<Tier, BTreeMap<String, Vec<Row>>> = BTreeMap::new();
        for key in self.shards.keys() {
            let operations = branches.entry(key.tier).or_default();
            operations.entry(Op::identifier(key.ops)).or_default().push(Row {
                predicate: key.predicate(),
                library: Library::Placeholder { value: key.stem(processor) },
            });
        }
        // The file's name says which processor it is for. A predicate that named it would keep a
        // rocBLAS that has never heard of that processor from loading the file at all.
        let rows = branches.into_values().map(|operations| Row {
            predicate: Predicate::TruePred,
            library: Library::ProblemMap {
                property: Property::OperationIdentifier,
                map: (operations.into_iter())
                    .map(|(operation, rows)| (operation, Library::Problem { rows }))
                    .collect(),
            },
        });
        LibraryFile { solutions: Vec::new(), library: Library::Hardware { rows: rows.collect() } }
    }
}
