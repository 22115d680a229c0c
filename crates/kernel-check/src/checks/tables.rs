//! Every row points at a solution, every solution has an index of its own, files form no cycle,
//! and each node is one that rocBLAS can read.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::{Format, Library as Node, Predicate, Row, Shard};

use super::inventory::Inventory;
use crate::view::View;

/// The ways to compare sizes that Tensile's reader knows. It refuses a file with any other.
const DISTANCES: [&str; 7] =
    ["Euclidean", "Equality", "JSD", "Manhattan", "Ratio", "Random", "GridBased"];

pub(super) fn check(library: &View<'_>, inventory: &mut Inventory) {
    let folder = &library.folder;
    check_tree(folder.entry(), |_| false, &folder.entry_file(), inventory);
    let mut files = folder.shards().map(Shard::file_name).chain([folder.entry_file()]);
    inventory.layout.compressed_tables =
        files.any(|file| library.shipped(&file).is_ok_and(|bytes| Format::is_compressed(&bytes)));
    let mut owners = BTreeMap::new();
    inventory.solutions = folder.shards().map(|shard| shard.file.solutions.len()).sum();
    for shard in library.shards_with_portable() {
        let file = shard.file_name();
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
        check_tree(&shard.file.library, |index| shard.solution(index).is_some(), &file, inventory);
    }
}

/// `has_solution` says whether `file`, which holds `tree`, has the solution with an index.
fn check_tree(
    tree: &Node,
    has_solution: impl Fn(u32) -> bool,
    file: &str,
    inventory: &mut Inventory,
) {
    for node in tree.nodes() {
        if let Some(why) = why_unreadable(node) {
            inventory.report("unreadable-table", file, format!("rocBLAS refuses it: {why}"));
        }
        if let Node::Single { index } = node
            && !has_solution(*index)
        {
            let message = format!("a branch names solution {index}, which the file lacks");
            inventory.report("dangling-row", file, message);
        }
        let Node::Matching { properties, table, .. } = node else { continue };
        inventory.rows += table.len();
        if let Some(row) = table.iter().find(|row| !has_solution(row.index)) {
            let message = format!(
                "the row for {:?} names solution {}, which the file lacks",
                row.key, row.index
            );
            inventory.report("dangling-row", file, message);
        }
        if let Some(row) = table.iter().find(|row| row.key.len() != properties.len()) {
            let message = format!("the key {:?} should have {} sizes", row.key, properties.len());
            inventory.report("malformed-row", file, message);
        }
    }
}

/// What Tensile's reader refuses in `node`, though it is well formed.
fn why_unreadable(node: &Node) -> Option<String> {
    let all_are =
        |rows: &[Row], kind: fn(&Predicate) -> bool| rows.iter().all(|row| kind(&row.predicate));
    match node {
        Node::Matching { properties, .. } if properties.is_empty() => {
            Some("a size table has no properties".into())
        }
        Node::Matching { distance, .. } if !DISTANCES.contains(&distance.as_str()) => {
            Some(format!("a size table has the unknown distance `{distance:.40}`"))
        }
        Node::Hardware { rows } if !all_are(rows, is_about_hardware) => {
            Some("a branch by GPU has a condition that is not on the GPU".into())
        }
        Node::Problem { rows } if !all_are(rows, is_about_problem) => {
            Some("a branch by problem has a condition on the GPU".into())
        }
        _ => None,
    }
}

/// Whether Tensile can read `predicate` as a condition on the GPU.
pub(super) fn is_about_hardware(predicate: &Predicate) -> bool {
    match predicate {
        Predicate::TruePred => true,
        Predicate::And { value } | Predicate::Or { value } => value.iter().all(is_about_hardware),
        Predicate::Not { value } => is_about_hardware(value),
        Predicate::AmdGpu { value } => {
            value.terms().into_iter().all(|term| *term == Predicate::TruePred || is_on_gpu(term))
        }
        _ => false,
    }
}

/// Whether Tensile can read `predicate` as a condition on the call.
pub(super) fn is_about_problem(predicate: &Predicate) -> bool {
    !predicate.terms().into_iter().any(is_on_gpu)
}

fn is_on_gpu(term: &Predicate) -> bool {
    matches!(
        term,
        Predicate::Processor { .. } | Predicate::CuCount { .. } | Predicate::IsApu { .. }
    )
}
