//! The sizes that a table of ours has rows for.
//!
//! rocBLAS takes the nearest row by plain distance in M, N and K, so only a full grid keeps a long and
//! skinny problem from the row of a square one. It does not look at the batch count, although many
//! small matrices want other kernels than one does. So there is a second grid for many batches, and
//! the solutions of each grid's rows decline the calls that are the other's.

use rocsmith_formats::tensile::Scope;
use serde::Deserialize;

/// Up to this many batches, a call takes a row that was tuned for one.
pub const FEW_BATCHES: u32 = 4;

/// Every size with these sides.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grid {
    /// The batch count.
    pub batches: u32,
    /// The values of M, and of N.
    pub sides: Vec<u32>,
    /// The values of K.
    pub depths: Vec<u32>,
}

impl Grid {
    /// Those that stand for all sizes on a device with so many `compute_units`. They end at a size that
    /// fills the device several times over, since any larger one wants the same kernel.
    pub fn for_device(compute_units: u32) -> Vec<Self> {
        let longest = match compute_units {
            0..=20 => 2048,
            21..=100 => 4096,
            _ => 8192,
        };
        let sides =
            [8, 32, 128, 512, 1024, 2048, 4096, 8192].into_iter().filter(|side| *side <= longest);
        vec![
            Self { batches: 1, sides: sides.collect(), depths: vec![128, 1024, 4096] },
            Self { batches: 32, sides: vec![8, 64, 256, 1024], depths: vec![128, 1024] },
        ]
    }

    /// M, N and K of each size in `grids`, with its batch count. N changes fastest, and then M.
    pub fn sizes(grids: &[Self]) -> Vec<([u32; 3], u32)> {
        let mut sizes = Vec::new();
        for Self { batches, sides, depths } in grids {
            for &k in depths {
                for &m in sides {
                    sizes.extend(sides.iter().map(|&n| ([m, n, k], *batches)));
                }
            }
        }
        sizes
    }

    /// The calls that a row for so many `batches` is for.
    pub fn scope(batches: u32) -> Scope {
        Scope::of_batches(if batches <= FEW_BATCHES {
            0..=FEW_BATCHES
        } else {
            FEW_BATCHES + 1..=u32::MAX
        })
    }

    pub(super) fn len(&self) -> usize {
        self.sides.len().saturating_pow(2).saturating_mul(self.depths.len())
    }

    /// The size in this grid that is nearest to `size` by ratio.
    pub(super) fn nearest(&self, [m, n, k]: [u32; 3]) -> [u32; 3] {
        let nearest = |values: &[u32], wanted: u32| {
            let ratio = |value: &u32| f64::from(wanted.max(*value)) / f64::from(wanted.min(*value));
            values
                .iter()
                .copied()
                .min_by(|left, right| ratio(left).total_cmp(&ratio(right)))
                .unwrap_or(0)
        };
        [nearest(&self.sides, m), nearest(&self.sides, n), nearest(&self.depths, k)]
    }
}
