//! Writes a plan's `.dat` files.

use std::collections::BTreeMap;

use rocsmith_formats::tensile::{Op, entry_file_name};
use rocsmith_gemm::FEW_BATCHES;
use serde_json::{Value, json};

use super::solution::{is_gpu, size_below};
use super::{LibraryPlan, Row, Shard};
use crate::library::MAPPING_FILE;

impl LibraryPlan {
    /// The entry file, each shard's file and the mapping from indexes to those, by name.
    pub fn tables(&self) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        let mut mapping = BTreeMap::new();
        let mut operations = BTreeMap::<String, Vec<Value>>::new();
        // Programs list the solutions by counting from zero.
        let mut first_index = 0;
        for shard in &self.shards {
            let placeholder = json!({ "type": "Placeholder", "value": shard.stem });
            let branches = operations.entry(Op::identifier(shard.ops)).or_default();
            branches.push(branch(shard.types.condition(), placeholder));
            files.insert(format!("{}.dat", shard.stem), pack(&self.shard_file(shard, first_index)));
            mapping.insert(first_index, &shard.stem);
            first_index += shard.solutions().len() as u32;
        }
        let operations = operations.into_iter().map(|(name, rows)| (name, first_that_holds(rows)));
        let by_operation = json!({
            "type": "ProblemMap",
            "property": { "type": "OperationIdentifier" },
            "map": Value::from_iter(operations),
        });
        let library =
            json!({ "type": "Hardware", "rows": [branch(is_gpu(&self.gpu), by_operation)] });
        let entry = json!({ "solutions": [], "library": library, "version": "4" });
        files.insert(entry_file_name(&self.gpu.name), pack(&entry));
        files.insert(MAPPING_FILE.to_owned(), pack(&mapping));
        files
    }

    /// hipBLASLt tries the tables in turn, until one has a solution that takes the call.
    fn shard_file(&self, shard: &Shard, first_index: u32) -> Value {
        let indexes = BTreeMap::from_iter(shard.solutions().into_iter().zip(first_index..));
        let mut branches = Vec::new();
        for rows in shard.rows.chunk_by(|row, next| row.solution.kind == next.solution.kind) {
            let table = |rows: Vec<&Row>| {
                let rows = rows.iter().map(|row| (row.key, indexes[&row.solution]));
                matching("Euclidean", rows.collect())
            };
            // The distance alone would hardly feel the count of batches.
            let (few, many): (Vec<_>, Vec<_>) =
                rows.iter().partition(|row| row.key[2] <= FEW_BATCHES);
            if !few.is_empty() && !many.is_empty() {
                branches.push(branch(size_below(2, FEW_BATCHES + 1), table(few.clone())));
            }
            for rows in [many, few].into_iter().filter(|rows| !rows.is_empty()) {
                branches.push(branch(json!({ "type": "TruePred" }), table(rows)));
            }
        }
        let solutions =
            indexes.iter().map(|(solution, index)| solution.description(*index, &self.gpu));
        json!({ "solutions": Value::from_iter(solutions), "library": first_that_holds(branches) })
    }
}

pub(crate) fn branch(predicate: Value, library: Value) -> Value {
    json!({ "predicate": predicate, "library": library })
}

pub(crate) fn first_that_holds(branches: Vec<Value>) -> Value {
    json!({ "type": "Problem", "rows": branches })
}

/// A table from M, N, the count of batches and K to a solution's index.
pub(crate) fn matching(distance: &str, mut rows: Vec<([u32; 4], u32)>) -> Value {
    // hipBLASLt finds its starting row by binary search.
    rows.sort_unstable();
    let properties = ["FreeSizeA", "FreeSizeB", "BatchSize", "BoundSize"]
        .map(|property| json!({ "type": property, "index": 0 }));
    let rows = rows.iter().map(|(key, index)| json!({ "key": key, "index": index, "speed": 0.0 }));
    json!({
        "type": "Matching",
        "properties": properties,
        "table": Value::from_iter(rows),
        "distance": distance,
    })
}

pub(crate) fn pack(value: &impl serde::Serialize) -> Vec<u8> {
    rmp_serde::to_vec(value).expect("a Vec takes any write")
}
