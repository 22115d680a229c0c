//! How large a grid can be, and the sizes that keep a solution within that.
//!
//! rocBLAS works out a grid from the sizes of a call, and neither it nor HIP checks that the GPU
//! can run it. Workgroups beyond the limits do not run, or take others' places, and D is wrong.
//! A `generation` is the number that a processor's name starts with, as 12 is for gfx1201.

use crate::tensile::library::{SizeMapping, Solution};
use crate::tensile::loader::Loader;
use crate::tensile::predicate::Predicate;

/// The largest size, batch count or leading dimension that rocBLAS hands to a library.
pub const MAX_SIZE: u32 = i32::MAX as u32;
/// Tensile's number for the size N.
const N: u32 = 1;

/// The most workgroups in y, and in z. From gfx12 on, a kernel finds its y and z in the two halves
/// of one register.
fn most_workgroups_y_z(generation: u32) -> u32 {
    if generation >= 12 { 1 << 16 } else { u32::MAX }
}

impl Loader {
    /// The most batches in one launch. From 6.4 on, rocBLAS cuts a call to fit the grid's z.
    pub fn most_batches(self, generation: u32) -> u32 {
        match self {
            Self::V5_5 => MAX_SIZE,
            _ => most_workgroups_y_z(generation).min(MAX_SIZE),
        }
    }
}

impl SizeMapping {
    /// The largest M, N and batch count whose grid a GPU of this `generation` can run. On any GPU,
    /// a grid has fewer than 2^32 threads in x.
    pub fn largest_sizes(&self, generation: u32) -> [u32; 3] {
        let most_y_z = most_workgroups_y_z(generation);
        let sizes = if self.persistent_kernel == 0 {
            let rows_of_tiles = u32::MAX / self.threads().max(1);
            let columns_of_tiles = most_y_z / self.global_split_u.max(1);
            let m = rows_of_tiles.saturating_mul(self.macro_tile[0]);
            let n = columns_of_tiles.saturating_mul(self.macro_tile[1]);
            [m, n, most_y_z]
        } else if self.persistent_kernel_along_batch {
            [u32::MAX; 3]
        } else {
            [u32::MAX, u32::MAX, most_y_z]
        };
        sizes.map(|size| size.min(MAX_SIZE))
    }

    /// The conditions that turn down larger sizes. rocBLAS then goes on to the next solution, and
    /// fails the call if there is none.
    fn grid_conditions(&self, generation: u32) -> Vec<Predicate> {
        let mut conditions = Vec::new();
        for (index, most) in (0..).zip(self.largest_sizes(generation)) {
            if most < MAX_SIZE {
                conditions.push(Predicate::SizeLessThan { index, value: u64::from(most) + 1 });
            }
        }
        conditions
    }
}

impl Solution {
    /// Adds the conditions that keep its grid within the limits of `generation`.
    pub fn keep_within_grid(&mut self, generation: u32) {
        let mut terms = Vec::from_iter(self.problem_predicate.terms().into_iter().cloned());
        terms.extend(self.size_mapping.grid_conditions(generation));
        self.problem_predicate = Predicate::And { value: terms };
    }

    /// The largest N that it gets right, if a GPU of `generation` cannot number the workgroups of
    /// a larger one and no condition says so. On gfx12 a call of a few megabytes is large enough.
    pub fn unstated_limit_on_n(&self, generation: u32) -> Option<u32> {
        if most_workgroups_y_z(generation) == u32::MAX {
            return None;
        }
        let [_, most_n, _] = self.size_mapping.largest_sizes(generation);
        let [_, largest_taken, _] = self.problem_predicate.demands().fit([1, MAX_SIZE, 1]);
        (most_n < largest_taken.min(MAX_SIZE)).then_some(most_n)
    }
}

impl Predicate {
    /// Holds for calls whose N is `most` or less.
    pub fn n_at_most(most: u32) -> Self {
        Self::SizeLessThan { index: N, value: u64::from(most) + 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensile::{Call, ProblemType, launches};

    #[test]
    fn a_solution_takes_exactly_the_sizes_whose_grid_fits() {
        let problem = ProblemType::all()[0];
        let mut mapping = SizeMapping::new([16, 16, 1], [32, 16], [2, 1], 8);
        mapping.global_split_u = 3;
        for (generation, most_y_z) in [(11, u32::MAX), (12, 65_536)] {
            let predicate = Predicate::And { value: mapping.grid_conditions(generation) };
            let solution = Solution::new("k".into(), 0, problem, predicate, mapping.clone());
            assert_eq!(solution.unstated_limit_on_n(generation), None);
            let unbounded = Solution { problem_predicate: Predicate::TruePred, ..solution.clone() };
            let most_n = (generation == 12).then_some(21_845 * 16);
            assert_eq!(unbounded.unstated_limit_on_n(generation), most_n);

            let edges = [65_536, 21_845 * 16, (1 << 29) - 32, MAX_SIZE - 1];
            for size in edges.into_iter().flat_map(|edge| [edge, edge + 1]) {
                for [m, n, batches] in [[size, 1, 1], [1, size, 1], [1, 1, size]] {
                    let call = Call::new(problem, [m, n, 1], batches);
                    let [x, y, z] = launches(&solution, &call, 1).unwrap()[1].groups;
                    let fits = x.checked_mul(256).is_some() && y.max(z) <= most_y_z;
                    assert_eq!(solution.problem_predicate.holds(&call, ""), fits, "{call:?}");
                }
            }
        }
    }
}
