//! A choice of all the templates' parameters: what the tuner searches, and what `tuning/` stores.

use std::fmt;

use rocsmith_catalog::{Matrix, Processor};
use rocsmith_formats::tensile::{
    Alternate, MainLoop, MatrixTile, OwnParameters, ProblemType, Scope, Tuning, Types,
};
use serde::{Deserialize, Serialize};

use super::fit::{Fitter, Needs};
use super::instance::Kernel;
use super::matrix_unit::MatrixUnit;
use crate::tier::Tier;

/// One kernel, for whichever problem type it is used with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Design {
    /// The rows and columns of D that a workgroup computes.
    pub tile: [u32; 2],
    /// How much of K is staged at a time.
    pub depth: u32,
    /// Along M and N: threads, or with a matrix instruction, waves.
    pub grid: [u32; 2],
    /// The side of the matrix instruction, if it multiplies with one.
    #[serde(default)]
    pub matrix: Option<u32>,
    /// How many such grids share the depth of a tile.
    #[serde(default = "one")]
    pub layers: u32,
    /// Into how many parts K is split among workgroups.
    #[serde(default = "one")]
    pub parts: u32,
    /// How many columns of tiles are walked together; or rows, if it is negative.
    pub band: i32,
    /// The bytes after each row of a tile in LDS.
    pub padding: u32,
    /// How the loop over K is pipelined.
    #[serde(rename = "loop", default)]
    pub main_loop: MainLoop,
    /// Whether a workgroup keeps to one of the two compute units of an RDNA workgroup processor.
    #[serde(default)]
    pub cu_mode: bool,
}

fn one() -> u32 {
    1
}

/// As an inline table of TOML, without the fields that have their default.
impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tile, depth, grid, matrix, layers, parts, band, padding, main_loop, cu_mode } =
            *self;
        let fields = [
            Some(format!("tile = {tile:?}, depth = {depth}, grid = {grid:?}")),
            matrix.map(|side| format!("matrix = {side}")),
            (layers > 1).then(|| format!("layers = {layers}")),
            (parts > 1).then(|| format!("parts = {parts}")),
            Some(format!("band = {band}, padding = {padding}")),
            (main_loop != MainLoop::default()).then(|| format!("loop = \"{main_loop}\"")),
            cu_mode.then(|| "cu-mode = true".to_owned()),
        ];
        write!(f, "{{ {} }}", Vec::from_iter(fields.into_iter().flatten()).join(", "))
    }
}

impl Design {
    /// The design of the kernel that a build makes of `tuning`, or why it makes none.
    pub fn of(
        problem: ProblemType,
        tuning: &Tuning,
        processor: &Processor,
    ) -> Result<Self, String> {
        let Kernel { shape, parts, band, .. } =
            Kernel::new(problem, Tier::Tuned, tuning, processor)?;
        Ok(Self {
            tile: shape.macro_tile(),
            depth: shape.depth,
            grid: shape.grid,
            matrix: shape.unit.map(|unit| unit.side),
            layers: shape.layers(),
            parts,
            band,
            padding: shape.padding,
            main_loop: shape.main_loop,
            cu_mode: shape.cu_mode,
        })
    }

    /// The sides of the matrix instructions that `processor` has for `types`.
    pub fn matrix_sides(processor: &Processor, types: Types) -> Vec<u32> {
        let exists = |side: &u32| shallowest_unit(processor, types, *side).is_some();
        [16, 32].into_iter().filter(exists).collect()
    }

    /// The threads of a workgroup.
    pub fn threads(&self, processor: &Processor) -> u32 {
        self.workgroup(processor).into_iter().fold(1, u32::saturating_mul)
    }

    fn workgroup(&self, processor: &Processor) -> [u32; 3] {
        let [x, y] = self.grid;
        let Some(side) = self.matrix else { return [x, y, self.layers] };
        let lanes = if processor.matrix == Matrix::Wmma { 32 } else { 64 };
        // As Tensile lays a wave out.
        [x.saturating_mul(lanes / side.max(1)), y.saturating_mul(side), self.layers]
    }

    /// The same, as a solution of a logic file for `types`.
    pub fn tuning(&self, types: Types, processor: &Processor) -> Tuning {
        let Self { tile, grid, main_loop, cu_mode, padding, .. } = *self;
        let workgroup = self.workgroup(processor);
        let matrix = self.matrix.map(|side| {
            let depth = shallowest_unit(processor, types, side).map_or(1, |unit| unit.depth);
            let blocks = [0, 1].map(|axis| tile[axis] / grid[axis].saturating_mul(side).max(1));
            MatrixTile { instruction: [side, side, depth, 1], waves: grid, blocks }
        });
        Tuning {
            line: 0,
            macro_tile: tile,
            depth: self.depth,
            workgroup,
            thread_tile: [0, 1].map(|axis| tile[axis] / workgroup[axis].max(1)),
            matrix,
            workgroup_mapping: self.band,
            split_k: self.parts,
            scope: Scope::default(),
            lds_elements: None,
            alternate: Alternate::Off,
            own: Some(OwnParameters { main_loop, cu_mode, padding }),
        }
    }

    /// What its kernel would take of `processor`, or why the templates cannot make one.
    pub fn needs(&self, problem: ProblemType, processor: &Processor) -> Result<Needs, String> {
        let tuning = self.tuning(problem.types, processor);
        let kernel = Kernel::new(problem, Tier::Tuned, &tuning, processor)?;
        Ok(Fitter { types: problem.types, tier: Tier::Tuned, processor }.needs(&kernel.shape))
    }
}

fn shallowest_unit(processor: &Processor, types: Types, side: u32) -> Option<MatrixUnit> {
    MatrixUnit::choices(processor, types, [side, side, 16, 1]).pop()
}
