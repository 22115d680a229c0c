//! The launch of the kernel that multiplies.

use super::block::{A, B, Block, C, D, KernelLaunch};
use crate::tensile::call::Call;
use crate::tensile::library::{SizeMapping, Solution};
use crate::tensile::loader::Loader;

/// For stochastic rounding. rocBLAS draws a new one for each launch.
const SEED: u32 = 0x9e37_79b9;

pub(super) fn launch(
    loader: Loader,
    solution: &Solution,
    call: &Call,
    compute_units: u32,
) -> KernelLaunch {
    let mapping = &solution.size_mapping;
    // Later releases leave out the arguments that a kernel has no use for.
    let passes_all = loader == Loader::V5_5;
    let [m, n, k] = call.size;
    let tiles = [m.div_ceil(mapping.macro_tile[0]), n.div_ceil(mapping.macro_tile[1])];

    let mut block = problem(loader, mapping, call);
    if mapping.stagger_u != 0 || passes_all {
        block.words([stagger_mask(mapping, k)]);
    }
    block.words(tiles);
    let mut groups = [tiles[0], tiles[1].saturating_mul(mapping.global_split_u), call.batches];
    let is_persistent = mapping.persistent_kernel != 0;
    if is_persistent {
        groups = persistent_grid(mapping, groups, compute_units);
    }
    if !mapping.source_kernel {
        if is_persistent {
            block.words(reciprocal(tiles[0]));
            block.words([groups[0]]);
        }
        if mapping.persistent_kernel_along_batch {
            block.words([call.batches]);
            block.words(reciprocal(tiles[0].saturating_mul(tiles[1])));
        }
        if mapping.work_group_mapping.unsigned_abs() > 1 || passes_all {
            block.words(bands(mapping.work_group_mapping, tiles));
        }
        if call.problem.types.stochastic_rounding {
            block.words([SEED]);
        }
        block.words([0]);
    }
    KernelLaunch {
        kernel: solution.name.clone(),
        helper: false,
        groups,
        threads: mapping.threads(),
        arguments: block.bytes,
    }
}

/// A persistent kernel has so many workgroups for each CU, which take the jobs of the `plain` grid
/// until none is left.
fn persistent_grid(mapping: &SizeMapping, plain: [u32; 3], compute_units: u32) -> [u32; 3] {
    let [x, y, z] = plain;
    let (batches_in_x, z) = if mapping.persistent_kernel_along_batch { (z, 1) } else { (1, z) };
    let jobs = (u64::from(x) * u64::from(y)).saturating_mul(batches_in_x.into());
    let compute_units = u64::from(compute_units.max(1));
    let each = match mapping.persistent_kernel {
        -1 => ((jobs / compute_units).saturating_mul(5) / 8).max(1),
        each => each.unsigned_abs().into(),
    };
    [jobs.min(compute_units * each).try_into().unwrap_or(u32::MAX), 1, z]
}

/// The arguments that describe the call: addresses, scalars, strides and sizes.
fn problem<'a>(loader: Loader, mapping: &SizeMapping, call: &'a Call) -> Block<'a> {
    let assembly = !mapping.source_kernel;
    let to_workspace = mapping.global_accumulation != 0;
    let [m, n, k] = call.size;
    let mut block = Block::new(loader, call);
    let scalar = |which: usize| {
        let bytes: &Vec<u8> = &call.scalars[which];
        bytes.repeat(if assembly && bytes.len() == 2 { 2 } else { 1 })
    };
    if assembly {
        if loader == Loader::V5_5 {
            let c = call.matrices[C];
            let later_batches = u64::from(call.batches - 1) * u64::from(c.batch_stride);
            block.longs([c.offset + later_batches + span(call, C)]);
        }
        block.longs([A, B].map(|matrix| span(call, matrix)));
    }
    // gfx942 can start a wave with its first arguments in registers, so what the first loads need
    // comes first.
    let preloads = mapping.preload_kernargs != 0;
    if preloads {
        block.addresses([A, B]);
        block.bytes(&scalar(0));
        block.strides([A, B]);
        block.words([k]);
    }
    if to_workspace {
        block.longs([call.workspace; 2]);
    } else {
        block.addresses([D, C]);
    }
    if !preloads {
        block.addresses([A, B]);
        block.offsets([D, C, A, B]);
        block.bytes(&scalar(0));
    }
    block.bytes(&scalar(1));
    if to_workspace {
        block.words([m, m.wrapping_mul(n), m, m.wrapping_mul(n)]);
    } else {
        block.strides([D, C]);
    }
    if preloads {
        block.words([m, n, call.batches]);
    } else {
        block.strides([A, B]);
        block.words([m, n, call.batches, k]);
    }
    block
}

/// Workgroups take the tiles of D in bands of `width` columns, or rows if that is negative. This
/// gives how many bands are full, the width of the last, and a multiplier that divides by it.
fn bands(width: i32, tiles: [u32; 2]) -> [u32; 3] {
    let across = tiles[usize::from(width >= 0)];
    let band = width.unsigned_abs();
    let last = match across.checked_rem(band) {
        None => return [across, 0, 0],
        Some(0) => width as u32,
        Some(rest) => rest,
    };
    [across / band, last, (1 << 31) / last + 1]
}

/// The least multiplier and shift that divide any 32-bit number by `divisor`. The multiplier's
/// 33rd bit travels as the shift's highest.
fn reciprocal(divisor: u32) -> [u32; 2] {
    let divisor = u128::from(divisor);
    let largest = (1 << 32) / divisor * divisor - 1;
    let multiplier = |shift: u32| (1_u128 << (32 + shift)).div_ceil(divisor);
    let error = |shift: u32| multiplier(shift) * divisor - (1 << (32 + shift));
    let shift = (0..32).find(|&shift| error(shift) * largest < 1 << (32 + shift)).unwrap_or(32);
    [multiplier(shift) as u32, shift | ((multiplier(shift) >> 32) as u32) << 31]
}

/// Elements from the first of one batch to its last.
fn span(call: &Call, matrix: usize) -> u64 {
    let [rows, columns] = call.shapes()[matrix].map(u64::from);
    (columns.saturating_sub(1) * u64::from(call.matrices[matrix].leading)) + rows.max(1)
}

/// Workgroups start at different places in K, as many as K is long enough for.
fn stagger_mask(mapping: &SizeMapping, k: u32) -> u32 {
    let iterations = u64::from(k / mapping.depth_u / mapping.global_split_u);
    let mut places = mapping.stagger_u;
    while places > 1 && iterations < u64::from(places) << mapping.stagger_stride_shift {
        places /= 2;
    }
    places.saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_last_band_has_the_tiles_that_are_left() {
        assert_eq!(bands(4, [7, 10]), [2, 2, (1 << 30) + 1]);
        assert_eq!(bands(5, [7, 10])[..2], [2, 5]);
        assert_eq!(bands(-4, [7, 10])[..2], [1, 3]);
        assert_eq!(bands(0, [7, 10]), [10, 0, 0]);
    }

    #[test]
    fn a_short_k_is_staggered_over_fewer_places() {
        let plain = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
        let mapping = SizeMapping { stagger_u: 32, stagger_stride_shift: 1, ..plain };
        assert_eq!([512, 511, 32, 1].map(|k| stagger_mask(&mapping, k)), [31, 15, 1, 0]);
    }

    #[test]
    fn a_persistent_grid_has_no_more_workgroups_than_jobs() {
        let mut mapping = SizeMapping { persistent_kernel: 2, ..SizeMapping::default() };
        assert_eq!(persistent_grid(&mapping, [3, 4, 5], 10), [12, 1, 5]);
        mapping.persistent_kernel_along_batch = true;
        assert_eq!(persistent_grid(&mapping, [3, 4, 5], 10), [20, 1, 1]);
    }

    proptest! {
        #[test]
        fn the_reciprocal_divides_exactly(divisor in prop_oneof![1..100_u32, 1..u32::MAX], number: u32) {
            let [low, packed] = reciprocal(divisor);
            let multiplier = u128::from(low) | u128::from(packed >> 31) << 32;
            for number in [number, u32::MAX, divisor - 1, divisor] {
                let quotient = (u128::from(number) * multiplier) >> (32 + (packed & 63));
                prop_assert_eq!(quotient, u128::from(number / divisor));
            }
        }
    }
}
