//! Which workgroups compute the last tile of a call, and what else they touch.
//!
//! The test knows nothing of a kernel's workgroup mapping. It relies on two things that hold for
//! every mapping: the last workgroup takes the last tile, and a single row or column of tiles is
//! taken in order.

use std::collections::BTreeSet;
use std::ops::Range;

use rocsmith_formats::tensile::{Call, KernelLaunch, SizeMapping};

/// The most tiles that one workgroup of a persistent kernel is run for.
const MAX_TILES: u64 = 4;
/// The most chunks that one workgroup of a helper kernel is run for.
const MAX_CHUNKS: u64 = 8;

/// The part of a call that is run and checked.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Window {
    /// The workgroups that run, for each launch.
    pub workgroups: Vec<Vec<[u32; 3]>>,
    /// The elements of D that get their result are these rows, of these columns, of these batches.
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub batches: Vec<u32>,
    /// The elements of D that helper kernels write, numbered as if D had no gaps. Those outside the
    /// window get no meaningful value.
    pub helper_writes: Vec<Range<u64>>,
}

impl Window {
    /// `None` if the workgroups have too much else to do, or if the test cannot tell what that is.
    pub(super) fn new(
        mapping: &SizeMapping,
        call: &Call,
        launches: &[KernelLaunch],
        compute_units: u32,
    ) -> Option<Self> {
        let gemm = launches.iter().find(|launch| !launch.helper)?;
        let (gemm_workgroups, tiles) = last_workgroups(mapping, call, gemm)?;
        let lines = |axis: usize, tile_side: u32, side: u32| -> Vec<u32> {
            let starts = BTreeSet::from_iter(tiles.iter().map(|tile| tile[axis] * tile_side));
            starts.into_iter().flat_map(|start| start..side.min(start + tile_side)).collect()
        };
        let mut window = Self {
            workgroups: Vec::new(),
            rows: lines(0, mapping.macro_tile[0], call.size[0]),
            columns: lines(1, mapping.macro_tile[1], call.size[1]),
            batches: lines(2, 1, call.batches),
            helper_writes: Vec::new(),
        };
        for launch in launches {
            let workgroups = match launch.helper {
                true => window.add_helper(call, launch, compute_units)?,
                false => gemm_workgroups.clone(),
            };
            window.workgroups.push(workgroups);
        }
        Some(window)
    }

    /// The workgroups of a helper kernel that reach the window. Each takes a chunk of D's elements.
    fn add_helper(
        &mut self,
        call: &Call,
        launch: &KernelLaunch,
        compute_units: u32,
    ) -> Option<Vec<[u32; 3]>> {
        let [m, n, _] = call.size.map(u64::from);
        let elements = m * n * u64::from(call.batches);
        let chunks = u64::from(launch.groups[0]);
        let threads = u64::from(launch.threads);
        // In a grid this small, several threads may share an element, in a way that is the helper's own.
        if launch.groups[0] <= compute_units && elements * 2 <= chunks * threads {
            self.helper_writes.push(0..elements);
            return Some((0..launch.groups[0]).map(|x| [x, 0, 0]).collect());
        }
        // rocBLAS cuts the count of threads to 32 bits, so a helper has to go round again.
        let launched = u64::from(launch.groups[0].wrapping_mul(launch.threads)) / threads;
        if chunks > launched * MAX_CHUNKS {
            return None;
        }
        let chunk_elements = threads * elements.div_ceil(chunks * threads);
        let mut workgroups = BTreeSet::new();
        for &batch in &self.batches {
            for &column in &self.columns {
                let first = (u64::from(batch) * n + u64::from(column)) * m;
                let chunk_of = |row: &u32| (first + u64::from(*row)) / chunk_elements;
                workgroups.extend(self.rows.iter().map(|row| chunk_of(row) % launched));
            }
        }
        for &workgroup in &workgroups {
            for chunk in (workgroup..chunks).step_by(launched as usize) {
                self.helper_writes
                    .push(chunk * chunk_elements..elements.min((chunk + 1) * chunk_elements));
            }
        }
        Some(workgroups.into_iter().map(|x| [x as u32, 0, 0]).collect())
    }
}

/// A workgroup's id, or a tile's row, column and batch.
type Triple = [u32; 3];

/// The workgroups of `gemm` that compute the last tile, and all the tiles that they compute.
fn last_workgroups(
    mapping: &SizeMapping,
    call: &Call,
    gemm: &KernelLaunch,
) -> Option<(Vec<Triple>, Vec<Triple>)> {
    let tile_rows = call.size[0].div_ceil(mapping.macro_tile[0]);
    let tile_columns = call.size[1].div_ceil(mapping.macro_tile[1]);
    let last = [tile_rows - 1, tile_columns - 1, call.batches - 1];
    let parts = mapping.global_split_u;
    let first_y = last[1].checked_mul(parts)?;
    let plain_ys = first_y..first_y.checked_add(parts)?;
    if mapping.persistent_kernel == 0 {
        return Some((plain_ys.map(|y| [last[0], y, last[2]]).collect(), vec![last]));
    }

    // A persistent kernel numbers the workgroups of the plain grid, and takes them in turns.
    let along_batch = mapping.persistent_kernel_along_batch;
    let (batch_in_x, z) = if along_batch { (last[2], 0) } else { (0, last[2]) };
    let width = u64::from(tile_rows);
    let height = u64::from(plain_ys.end);
    let number = |y: u32| (u64::from(batch_in_x) * height + u64::from(y)) * width + width - 1;
    let last_number = number(plain_ys.end - 1);
    let grid = u64::from(gemm.groups[0]);
    if last_number < grid {
        return Some((plain_ys.map(|y| [number(y) as u32, 0, z]).collect(), vec![last]));
    }
    let is_one_line = [last[0], last[1], batch_in_x].iter().filter(|&&side| side > 0).count() == 1;
    if !is_one_line || parts > 1 || last_number / grid >= MAX_TILES {
        return None;
    }
    let x = last_number % grid;
    let tile = |number: u64| {
        let batch = u64::from(z) + number / width / height;
        [number % width, number / width % height, batch].map(|index| index as u32)
    };
    Some((vec![[x as u32, 0, z]], (x..=last_number).step_by(grid as usize).map(tile).collect()))
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::{Predicate, ProblemType, Solution, launches};

    use super::*;

    fn window(size: [u32; 3], batches: u32, change: impl Fn(&mut SizeMapping)) -> Option<Window> {
        let problem = ProblemType::all()[0];
        let mut mapping = SizeMapping::new([8, 8, 1], [4, 2], [1, 1], 8);
        change(&mut mapping);
        let solution = Solution::new("k".into(), 0, problem, Predicate::TruePred, mapping);
        let call = Call::new(problem, size, batches);
        Window::new(&solution.size_mapping, &call, &launches(&solution, &call, 5).unwrap(), 5)
    }

    #[test]
    fn a_split_k_runs_every_part_of_the_last_tile_and_the_helpers_that_reach_it() {
        let split = |mapping: &mut SizeMapping| {
            mapping.global_split_u = 2;
            mapping.global_accumulation = 2;
        };
        let window = window([1001, 4, 1], 1, split).unwrap();
        assert_eq!(window.workgroups, [[[250, 2, 0], [250, 3, 0]], [[11, 0, 0], [15, 0, 0]]]);
        assert_eq!((window.rows, window.columns), (vec![1000], vec![2, 3]));
        assert_eq!(window.helper_writes, [2816..3072, 3840..4004]);
    }

    #[test]
    fn a_persistent_workgroup_is_checked_on_all_its_tiles_or_not_run() {
        let persistent = |mapping: &mut SizeMapping| {
            mapping.persistent_kernel = 2;
            mapping.persistent_kernel_along_batch = true;
        };
        let wide = window([1, 45, 1], 1, persistent).unwrap();
        assert_eq!(
            (wide.workgroups, wide.columns),
            (vec![vec![[2, 0, 0]]], vec![4, 5, 24, 25, 44])
        );
        assert_eq!(window([1, 1, 1], 31, persistent).unwrap().batches, [0, 10, 20, 30]);
        assert_eq!(window([1, 1, 1], 41, persistent), None);
        assert_eq!(window([16, 6, 1], 1, persistent), None);
    }
}
