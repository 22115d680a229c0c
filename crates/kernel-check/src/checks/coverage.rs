//! rocBLAS finds a solution for every problem type.

use rocsmith_formats::tensile::{Call, ProblemType};

use super::inventory::{Inventory, UNSERVED};
use crate::view::View;

/// A solution may ask for a least size, so the smallest sizes are the likeliest to have none.
const SIZES: [[u32; 3]; 3] = [[1, 1, 0], [1, 1, 1], [4097, 4097, 4097]];

pub(super) fn check(library: &View<'_>, wanted: &[ProblemType], inventory: &mut Inventory) {
    // A device with tuning of its own can go on to the general tuning, so that is the test.
    for &problem in wanted {
        match SIZES.into_iter().find_map(|size| why_unserved(library, problem, size)) {
            None => inventory.served.push(problem),
            Some(message) => inventory.report(UNSERVED, &library.folder.entry_file(), message),
        }
    }
    inventory.problem_types = inventory.served.len();
}

impl View<'_> {
    /// Whether rocBLAS finds a solution for `problem`, at small sizes and at large ones.
    pub fn serves(&self, problem: ProblemType) -> bool {
        SIZES.into_iter().all(|size| why_unserved(self, problem, size).is_none())
    }
}

fn why_unserved(library: &View<'_>, problem: ProblemType, size: [u32; 3]) -> Option<String> {
    let [m, n, k] = size;
    let Some((_, solution)) = library.folder.select_on(&Call::new(problem, size, 1), 0, false)
    else {
        return Some(format!("rocBLAS finds no solution for {problem} at {m}x{n}x{k}"));
    };
    let computed = solution.problem().filter(|computed| *computed != problem)?;
    Some(format!("for {problem} at {m}x{n}x{k}, rocBLAS selects a solution for {computed}"))
}
