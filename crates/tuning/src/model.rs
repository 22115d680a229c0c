//! Ranks a kernel at any size from the simulator's counts at two small ones.
//!
//! What a workgroup executes depends on K and on whether its tile is ragged, and not on how many
//! others there are. So a size comes down to at most two tiles each way and a few steps of K.

use rocsmith_formats::tensile::Solution;

use crate::size::Size;

/// The SIMDs in what HIP counts as one CU: from generation 10 on, a workgroup processor.
const SIMDS: f64 = 4.0;

/// The workgroups of `solution` for a D of `m` by `n`.
pub(crate) fn workgroups(solution: &Solution, [m, n, _]: [u32; 3], batches: u32) -> f64 {
    let mapping = &solution.size_mapping;
    let [rows, columns, _] = mapping.macro_tile;
    let factors = [m.div_ceil(rows), n.div_ceil(columns), batches, mapping.global_split_u];
    factors.into_iter().map(f64::from).product()
}

/// The two sizes to simulate. They differ in K alone, and not at all if it is short.
pub(crate) fn probes(solution: &Solution, size: Size) -> [[u32; 3]; 2] {
    let mapping = &solution.size_mapping;
    let [m, n, k] = size.sides();
    let shrink = |side: u32, step: u32| side.min(step + side % step);
    let [m, n] = [shrink(m, mapping.macro_tile[0]), shrink(n, mapping.macro_tile[1])];
    // A loop may take two tiles of K in each turn.
    let step = 2 * mapping.depth_u * mapping.global_split_u;
    let demands = solution.problem_predicate.demands();
    let short = demands.fit([m, n, shrink(k, step)]);
    match short[2].saturating_add(step) {
        longer if longer >= k => [demands.fit([m, n, k]); 2],
        longer => [short, demands.fit([m, n, longer])],
    }
}

/// The wave instructions of a workgroup at `size`, from the `counts` of all at its [`probes`].
fn instructions_each(solution: &Solution, size: Size, counts: [u64; 2]) -> f64 {
    let [short, long] = probes(solution, size);
    let [first, second] = counts.map(|count| count as f64);
    let [k, k_short, k_long] = [size.sides(), short, long].map(|sides| f64::from(sides[2]));
    let slope = if short == long { first / k_short } else { (second - first) / (k_long - k_short) };
    (first + slope.max(0.0) * (k - k_short)) / workgroups(solution, short, 1)
}

/// The instructions that the busiest SIMD executes, when workgroups are dealt out evenly
/// to so many `compute_units`. Every instruction counts as one, and memory costs nothing.
pub(crate) fn busiest(
    solution: &Solution,
    size: Size,
    counts: [u64; 2],
    wave_size: u32,
    compute_units: u32,
) -> f64 {
    let waves = f64::from(solution.size_mapping.threads().div_ceil(wave_size));
    let groups = workgroups(solution, size.sides(), size.batches());
    let on_one_unit = (groups / f64::from(compute_units)).ceil();
    (on_one_unit * waves / SIMDS).ceil() * instructions_each(solution, size, counts) / waves
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::{Predicate, ProblemType, SizeMapping};

    use super::*;

    #[test]
    fn counts_are_carried_to_the_full_size_and_dealt_out_to_the_units() {
        let mapping = SizeMapping::new([16, 8, 1], [64, 32], [4, 4], 8);
        let solution =
            Solution::new("k".into(), 0, ProblemType::all()[0], Predicate::TruePred, mapping);
        let size: Size = "6410x20x100003x2".parse().unwrap();
        assert_eq!(probes(&solution, size), [[74, 20, 19], [74, 20, 35]]);
        // Two workgroups of four waves, each wave with 100 instructions and 10 for each K.
        let counts = [19, 35].map(|k| 8 * (100 + 10 * k));
        let each_wave = 100.0 + 10.0 * 100_003.0;
        // There are 202 workgroups, so one of 100 units gets three.
        assert_eq!(busiest(&solution, size, counts, 32, 100), 3.0 * each_wave);
        assert_eq!(busiest(&solution, size, counts, 32, 202), each_wave);
        assert_eq!(probes(&solution, "5x40x33".parse().unwrap()), [[5, 40, 33]; 2]);
    }
}
