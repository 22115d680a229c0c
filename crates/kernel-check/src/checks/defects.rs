//! No table leads to a solution that is known to be wrong.

use std::collections::BTreeMap;

use rocsmith_formats::tensile::{Library as Node, ProblemType, Property, Shard, Solution};

use super::inventory::Inventory;
use crate::defect::{is_defect_in, solutions_of};
use crate::view::View;

pub(super) fn check(library: &View<'_>, inventory: &mut Inventory) {
    for defect in library.defects.iter().filter(|defect| !defect.harmless) {
        for shard in library.folder.shards().filter(|shard| is_defect_in(defect, &shard.file)) {
            let solutions = solutions_of(defect, &shard.file);
            let message = format!(
                "{} solutions have a known defect ({}), and spoil {}",
                solutions.len(),
                defect.reason,
                spoiled_calls(shard, &solutions).join("; ")
            );
            inventory.report("known-defect", &shard.file_name(), message);
        }
    }
}

/// In words, the calls that the tables of `shard` send to `solutions`, for each problem type.
fn spoiled_calls(shard: &Shard, solutions: &[&Solution]) -> Vec<String> {
    let mut problems = BTreeMap::new();
    let mut sizes = BTreeMap::<ProblemType, Vec<String>>::new();
    for solution in solutions {
        if let Some(problem) = solution.problem() {
            problems.insert(solution.index, problem);
            sizes.insert(problem, Vec::new());
        }
    }
    for node in shard.file.library.nodes() {
        let Node::Matching { properties, table, .. } = node else { continue };
        for row in table {
            if let Some(problem) = problems.get(&row.index) {
                sizes.entry(*problem).or_default().push(size_in_words(properties, &row.key));
            }
        }
    }

    let mut calls = Vec::new();
    for (problem, sizes) in sizes {
        let place = match sizes.as_slice() {
            [] => "where the caller or a decision tree picks them".to_owned(),
            [only] => format!("at or near {only}"),
            [first, ..] => format!("at or near {} sizes, such as {first}", sizes.len()),
        };
        calls.push(format!("{} ({problem}) {place}", problem.rocblas_call()));
    }
    calls
}

/// A row's key, as in `M=64 N=32 K=8`.
fn size_in_words(properties: &[Property], key: &[u32]) -> String {
    let mut sides = Vec::new();
    for (property, value) in properties.iter().zip(key) {
        let name = match property {
            Property::FreeSizeA { .. } => "M",
            Property::FreeSizeB { .. } => "N",
            Property::BoundSize { .. } => "K",
            Property::BatchSize { .. } => "batch",
            _ => continue,
        };
        sides.push(format!("{name}={value}"));
    }
    sides.join(" ")
}
