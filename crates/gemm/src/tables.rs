//! Writes a plan's `.dat` files.

use std::collections::BTreeMap;

use rocsmith_formats::tensile::{
    GpuConditions, Library, LibraryFile, Loader, Op, Predicate, Property, Row, entry_file_name,
};

use crate::plan::LibraryPlan;
use crate::solution::solution;
use crate::tier::Tier;

/// A processor's solution indexes start at its ELF machine number shifted by this, so the
/// libraries of different processors never collide.
const INDEX_SHIFT: u32 = 20;

impl LibraryPlan {
    /// The entry file and each shard's file, by name.
    pub fn tables(&self) -> BTreeMap<String, LibraryFile> {
        let processor = self.target.processor();
        let mut files = BTreeMap::new();
        let mut first_index = u32::from(processor.elf_machine) << INDEX_SHIFT;
        for (key, shard) in &self.shards {
            files.insert(
                format!("{}.dat", key.stem(&processor.name)),
                shard.file(first_index, processor),
            );
            first_index += shard.solutions();
        }
        files.insert(entry_file_name(&processor.name), self.entry(first_index));
        files
    }

    /// On the library's own GPUs rocBLAS tries the tuned shard first, and then the fallback. On any
    /// other it takes a portable solution; those are numbered from `first_index`.
    fn entry(&self, first_index: u32) -> LibraryFile {
        let processor = self.target.processor();
        let gpus = GpuConditions::new(Loader::V6_4, &Vec::from_iter(processor.gpus()));

        let mut tiers: BTreeMap<Tier, RowsByOperation> = BTreeMap::new();
        for key in self.shards.keys() {
            let operations = tiers.entry(key.tier).or_default();
            operations.entry(Op::identifier(key.ops)).or_default().push(Row {
                predicate: key.predicate(),
                library: Library::Placeholder { value: key.stem(&processor.name) },
            });
        }
        let mut rows = Vec::new();
        for operations in tiers.into_values() {
            rows.push(Row { predicate: gpus.own.clone(), library: by_operation(operations) });
        }

        let mut solutions = Vec::new();
        let mut operations = RowsByOperation::new();
        for (kernel, index) in self.portable_kernels().iter().zip(first_index..) {
            let mut portable = solution(kernel, index);
            portable.hardware_predicate = gpus.others.clone();
            solutions.push(portable);
            let row = Row { predicate: Predicate::TruePred, library: Library::Single { index } };
            operations.entry(Op::identifier(kernel.problem.ops)).or_default().push(row);
        }
        if !solutions.is_empty() {
            rows.push(Row { predicate: gpus.others, library: by_operation(operations) });
        }
        LibraryFile { solutions, library: Library::Hardware { rows } }
    }
}

/// The branches for each pair of transposes, by its identifier.
type RowsByOperation = BTreeMap<String, Vec<Row>>;

fn by_operation(operations: RowsByOperation) -> Library {
    let branches = operations.into_iter().map(|(name, rows)| (name, Library::Problem { rows }));
    Library::ProblemMap { property: Property::OperationIdentifier, map: branches.collect() }
}
