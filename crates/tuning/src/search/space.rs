//! The designs that the tuner considers, and the small changes that lead from one to another.

use std::collections::BTreeSet;

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{InstalledTile, MainLoop, ProblemType};
use rocsmith_gemm::{Design, Needs};

/// The sums of a thread, or the blocks of a wave, along M or N.
const SUMS_EACH: [u32; 6] = [1, 2, 4, 8, 12, 16];
const BLOCKS_EACH: [u32; 6] = [1, 2, 3, 4, 6, 8];
const PARTS: [u32; 6] = [1, 2, 4, 8, 16, 32];
const BAND: i32 = 8;
/// The most registers of sums for a thread in a workgroup with layers, which add them up in unrolled code.
const MOST_LAYERED_SUMS: u32 = 32;

/// The designs for one problem type on one processor.
pub(super) struct Space<'a> {
    pub problem: ProblemType,
    pub processor: &'a Processor,
    /// Whether this release of rocBLAS can add up the parts of a split K.
    pub may_split: bool,
}

/// How a workgroup's threads are arranged: the fields of a [`Design`] with these names.
#[derive(Clone, Copy)]
struct Arrangement {
    matrix: Option<u32>,
    grid: [u32; 2],
    layers: u32,
}

impl Space<'_> {
    /// What `design` would take, if it is worth compiling.
    pub(super) fn admit(&self, design: &Design) -> Option<Needs> {
        let needs = design.needs(self.problem, self.processor).ok()?;
        let is_short = needs.unrolled <= 1.0
            && (design.layers == 1 || needs.sum_registers <= MOST_LAYERED_SUMS);
        let has_whole_waves =
            design.threads(self.processor).is_multiple_of(self.processor.default_wave_size);
        (needs.has_spare_registers
            && is_short
            && has_whole_waves
            && (self.may_split || design.parts == 1))
            .then_some(needs)
    }

    /// The tuner's own designs, with K not split.
    pub(super) fn own(&self) -> Vec<Design> {
        let bytes = self.problem.types.input.bytes();
        let mut designs = Vec::new();
        for arrangement in self.arrangements() {
            let Arrangement { matrix, grid, layers } = arrangement;
            let (each, layer_bytes) = match matrix {
                Some(_) => (BLOCKS_EACH, [32, 64, 128]),
                None => (SUMS_EACH, [16, 32, 64]),
            };
            for [along_m, along_n] in
                each.into_iter().flat_map(|first| each.map(|second| [first, second]))
            {
                let side = matrix.unwrap_or(1);
                let tile = [grid[0] * along_m * side, grid[1] * along_n * side];
                for depth in layer_bytes.map(|line| layers * (line / bytes).max(4)) {
                    designs.extend(self.styles(arrangement, tile, depth));
                }
            }
        }
        designs
    }

    /// The designs with the tile of an installed library's solution.
    pub(super) fn like(&self, installed: &InstalledTile) -> Vec<Design> {
        let InstalledTile { tile, depth, .. } = *installed;
        self.arrangements().into_iter().flat_map(|each| self.styles(each, tile, depth)).collect()
    }

    /// Each way to split the K of `design`.
    pub(super) fn splits(&self, design: Design) -> impl Iterator<Item = Design> {
        let count = if self.may_split { PARTS.len() } else { 1 };
        PARTS.into_iter().take(count).map(move |parts| Design { parts, ..design })
    }

    /// Where the processor has matrix instructions for the type, only those are used.
    fn arrangements(&self) -> Vec<Arrangement> {
        let sides = Design::matrix_sides(self.processor, self.problem.types);
        let mut all = Vec::new();
        for [across, down, layers] in powers_of_two() {
            let grid = [across, down];
            let count = across * down * layers;
            if sides.is_empty()
                && (64..=256).contains(&count)
                && across.min(down) >= 2
                && layers <= 16
            {
                all.push(Arrangement { matrix: None, grid, layers });
            }
            if count <= 8 && across.max(down) <= 4 && layers <= 4 {
                all.extend(sides.iter().map(|&side| Arrangement {
                    matrix: Some(side),
                    grid,
                    layers,
                }));
            }
        }
        all
    }

    /// A design with each loop and each mode.
    fn styles(&self, arrangement: Arrangement, tile: [u32; 2], depth: u32) -> Vec<Design> {
        let Arrangement { matrix, grid, layers } = arrangement;
        let padding = if matrix.is_some() { 32 } else { 16 };
        let modes: &[bool] =
            if self.processor.generation >= 10 { &[false, true] } else { &[false] };
        let mut designs = Vec::new();
        for main_loop in MainLoop::ALL {
            designs.extend(modes.iter().map(|&cu_mode| Design {
                tile,
                depth,
                grid,
                matrix,
                layers,
                parts: 1,
                band: BAND,
                padding,
                main_loop,
                cu_mode,
            }));
        }
        designs
    }

    /// The designs that differ from `design` in one way, in groups of one kind of change each. Those
    /// that an estimate can tell least about come first.
    pub(super) fn neighbours(&self, design: Design) -> Vec<BTreeSet<Design>> {
        let Design { tile: [m, n], grid: [across, down], depth, layers, parts, .. } = design;
        // A vector core reads runs of four lines.
        let [step_m, step_n] = design.grid.map(|count| count * design.matrix.unwrap_or(4));
        let arranged = |grid, layers| Design { grid, layers, ..design };
        let layered =
            |layers: u32| Design { layers, depth: depth / design.layers * layers, ..design };
        let tiles = [
            [m + step_m, n],
            [m, n + step_n],
            [m.saturating_sub(step_m), n],
            [m, n.saturating_sub(step_n)],
            [2 * m, n],
            [m, 2 * n],
            [m / 2, n],
            [m, n / 2],
        ];
        let groups = [
            Vec::from(MainLoop::ALL.map(|main_loop| Design { main_loop, ..design })),
            [depth * 2, depth / 2].map(|depth| Design { depth, ..design }).into(),
            [0, 16, 32, 64].map(|padding| Design { padding, ..design }).into(),
            tiles.map(|tile| Design { tile, ..design }).into(),
            vec![Design { cu_mode: !design.cu_mode, ..design }],
            [
                [across * 2, down],
                [across, down * 2],
                [across / 2, down],
                [across, down / 2],
                [down, across],
            ]
            .map(|grid| arranged(grid, layers))
            .into(),
            vec![Design {
                matrix: design.matrix.map(|side| if side == 16 { 32 } else { 16 }),
                ..design
            }],
            [4, 16].map(|band| Design { band, ..design }).into(),
            [parts * 2, parts / 2].map(|parts| Design { parts, ..design }).into(),
            vec![layered(layers * 2), layered(layers / 2)],
        ];
        let is_new =
            |other: &Design| *other != design && other.parts > 0 && self.admit(other).is_some();
        groups.into_iter().map(|group| group.into_iter().filter(is_new).collect()).collect()
    }
}

/// Every three powers of two up to 64.
fn powers_of_two() -> impl Iterator<Item = [u32; 3]> {
    (0..7 * 7 * 7).map(|number| [number / 49, number / 7 % 7, number % 7].map(|power| 1 << power))
}
