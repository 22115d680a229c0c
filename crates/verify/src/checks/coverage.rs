//! rocBLAS finds a solution for every problem type.

use rocsmith_formats::tensile::{Call, ProblemType};

use super::Inventory;
use crate::View;

pub(super) const UNSERVED: &str = "unserved-problem";

/// A solution may ask for a least size, so the smallest sizes are the likeliest to have none.
const SIZES: [[u32; 3]; 3] = [[1, 1, 0], [1, 1, 1], [4097, 4097, 4097]];

pub(super) fn check(library: &View<'_>, wanted: &[ProblemType], inventory: &mut Inventory) {
    // A device with tuning of its own can go on to the general tuning, so that is the test.
    for &problem in wanted {
        let unserved =
            |&size: &_| library.folder.select_on(&Call::new(problem, size, 1), 0).is_none();
        match SIZES.into_iter().find(unserved) {
            None => inventory.served.push(problem),
            Some([m, n, k]) => inventory.report(
                UNSERVED,
                &library.folder.entry_file(),
                format!("rocBLAS finds no solution for {problem} at {m}x{n}x{k}"),
            ),
        }
    }
    inventory.problem_types = inventory.served.len();
}
