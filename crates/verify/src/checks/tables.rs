//! Every row points at a solution, every solution has an index of its own, and files form no cycle.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::Library as Node;

use super::Inventory;
use crate::View;

pub(super) fn check(library: &View<'_>, inventory: &mut Inventory) {
    let mut owners = BTreeMap::new();
    for shard in library.folder.shards() {
        let file = shard.file_name();
        inventory.solutions += shard.file.solutions.len();
        for solution in &shard.file.solutions {
            if let Some(other) = owners.insert(solution.index, shard) {
                let message = format!(
                    "solution index {} is used in {} too",
                    solution.index,
                    other.file_name()
                );
                inventory.report("duplicate-index", &file, message);
            }
        }
        for stem in BTreeSet::from_iter(shard.file.library.placeholders()) {
            let message = format!("it names the file {stem}, and only a lazy entry file may");
            inventory.report("misplaced-placeholder", &file, message);
        }
        for node in shard.file.library.nodes() {
            if let Node::Single { index } = node
                && shard.solution(*index).is_none()
            {
                let message = format!("a branch names solution {index}, which the file lacks");
                inventory.report("dangling-row", &file, message);
            }
            let Node::Matching { properties, table, .. } = node else { continue };
            inventory.rows += table.len();
            if let Some(row) = table.iter().find(|row| shard.solution(row.index).is_none()) {
                let message = format!(
                    "the row for {:?} names solution {}, which the file lacks",
                    row.key, row.index
                );
                inventory.report("dangling-row", &file, message);
            }
            if let Some(row) = table.iter().find(|row| row.key.len() != properties.len()) {
                let message =
                    format!("the key {:?} should have {} sizes", row.key, properties.len());
                inventory.report("malformed-row", &file, message);
            }
        }
    }
}
