//! How a workgroup lays its threads over a tile.

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{Alternate, DataType, MainLoop, MatrixTile, Tuning, Types};

use super::matrix_unit::MatrixUnit;

const MAX_DEPTH: u32 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    /// The matrix instruction, if it multiplies with one.
    pub unit: Option<MatrixUnit>,
    /// Along M and N: threads, or with a unit, waves.
    pub grid: [u32; 2],
    /// Along M and N: the sums of each thread, or the blocks of each wave.
    pub each: [u32; 2],
    pub depth: u32,
    /// As in the logic file. The third side is layers that share the depth of a tile.
    pub workgroup: [u32; 3],
    /// As in the logic file. It only describes the kernel.
    pub thread_tile: [u32; 2],
    /// How many values of K are neighbours in LDS.
    pub pack: u32,
    /// Bytes after each row of a tile in LDS.
    pub padding: u32,
    /// How many steps along K make one pass of the loop.
    pub unroll: u32,
    /// The compiler must leave registers for this many waves on a SIMD.
    pub least_waves: u32,
    /// Whether the logic file sets the padding and the two fields below, as the tuner's files do.
    pub is_designed: bool,
    pub main_loop: MainLoop,
    pub cu_mode: bool,
}

fn product([a, b]: [u32; 2]) -> u32 {
    a.saturating_mul(b)
}

/// Says why, if `processor` cannot run a workgroup with these sides.
pub(crate) fn check_workgroup([x, y, z]: [u32; 3], processor: &Processor) -> Result<(), String> {
    let threads = product([product([x, y]), z]);
    let limit = processor.max_workgroup_size;
    if !(1..=limit).contains(&threads) {
        return Err(format!("a workgroup has 1 to {limit} threads, not {threads}"));
    }
    Ok(())
}

impl Shape {
    /// The shape that `tuning` asks for, before it is fitted to LDS and registers.
    pub(super) fn new(
        types: Types,
        tuning: &Tuning,
        processor: &Processor,
    ) -> Result<Self, String> {
        let [x, y, layers] = tuning.workgroup;
        check_workgroup(tuning.workgroup, processor)?;
        let mut shape = Self {
            unit: None,
            grid: [x, y],
            each: tuning.thread_tile,
            depth: tuning.depth,
            workgroup: tuning.workgroup,
            thread_tile: tuning.thread_tile,
            pack: 1,
            padding: tuning.own.map_or(0, |own| own.padding),
            unroll: 1,
            least_waves: 1,
            is_designed: tuning.own.is_some(),
            main_loop: tuning.own.map(|own| own.main_loop).unwrap_or_default(),
            cu_mode: tuning.own.is_some_and(|own| own.cu_mode),
        };
        let (covered, step) = match tuning.matrix {
            None if types.input.is_float8() => {
                return Err("8-bit floats need a `MatrixInstruction`".into());
            }
            None => {
                (shape.macro_tile(), layers * if types.input == DataType::Int8 { 4 } else { 1 })
            }
            Some(tile) => shape.use_matrix(types, tile, tuning, processor)?,
        };
        if covered != tuning.macro_tile {
            let tile = tuning.macro_tile;
            return Err(format!("the macro tile is {tile:?}, but the threads cover {covered:?}"));
        }
        let sums = shape.sums();
        let most = processor.vgprs;
        if !(1..=most).contains(&sums) {
            return Err(format!("a thread can hold 1 to {most} sums, not {sums}"));
        }
        if !(1..=MAX_DEPTH).contains(&tuning.depth) || !tuning.depth.is_multiple_of(step) {
            let multiple = if step > 1 { format!("a multiple of {step}, ") } else { String::new() };
            return Err(format!("DepthU must be {multiple}from {step} to {MAX_DEPTH}"));
        }
        // Some of AMD's matrix kernels keep one of the two in registers.
        let line_bytes = u64::from(tuning.depth * types.input.bytes());
        let [a, b] = covered.map(|lines| u64::from(lines) * line_bytes);
        let lds = a + b;
        let limit = processor.lds_bytes;
        let least = if shape.unit.is_some() { a.min(b) } else { lds };
        if least > u64::from(limit) {
            return Err(format!("the tiles of A and B need {lds} bytes of LDS, of {limit}"));
        }
        Ok(shape)
    }

    /// Lays matrix instructions out as `tile` says. Returns the macro tile that they cover, and what
    /// the depth must be a multiple of.
    fn use_matrix(
        &mut self,
        mut types: Types,
        tile: MatrixTile,
        tuning: &Tuning,
        processor: &Processor,
    ) -> Result<([u32; 2], u32), String> {
        if tuning.alternate != Alternate::Off {
            types.input = DataType::BFloat16;
        }
        let choices = MatrixUnit::choices(processor, types, tile.instruction);
        let layers = self.layers();
        let steps = layers * self.least_steps();
        let fitting = choices.iter().find(|unit| self.depth.is_multiple_of(unit.depth * steps));
        let Some(&unit) = fitting.or(choices.last()) else {
            let name = &processor.name;
            let shape = tile.instruction;
            let input = types.input;
            return Err(format!("{name} has no {shape:?} matrix instruction for {input:?}"));
        };
        if product([product(tile.waves), unit.lanes * layers]) != self.threads() {
            return Err(format!("MIWaveGroup does not come to {} threads", self.threads()));
        }
        // The file does not say how the blocks of one instruction lie, but its macro tile does.
        let [side, _, depth, blocks] = tile.instruction;
        let lines =
            [0, 1].map(|axis| product([tile.waves[axis], product([tile.blocks[axis], side])]));
        let along_m = (tuning.macro_tile[0] / lines[0].max(1)).clamp(1, blocks.max(1));
        let covered = [product([lines[0], along_m]), product([lines[1], blocks / along_m])];
        self.unit = Some(unit);
        self.grid = tile.waves;
        self.each = [0, 1].map(|axis| (covered[axis] / tile.waves[axis]).div_ceil(unit.side));
        Ok((covered, product([depth.max(1), layers])))
    }

    pub(super) fn macro_tile(&self) -> [u32; 2] {
        let side = self.unit.map_or(1, |unit| unit.side);
        [0, 1].map(|axis| product([self.grid[axis], product([self.each[axis], side])]))
    }

    pub(super) fn layers(&self) -> u32 {
        self.workgroup[2]
    }

    pub(super) fn threads(&self) -> u32 {
        self.workgroup.iter().product()
    }

    /// The type in which A and B lie in LDS. No vector instruction multiplies bf16, so a designed
    /// kernel widens each value once, as it is staged, and not each time that it is read.
    pub(super) fn staged(&self, types: Types) -> DataType {
        let widens = self.is_designed && self.unit.is_none() && types.input == DataType::BFloat16;
        if widens { DataType::Float } else { types.input }
    }

    /// The fewest steps in a tile. An overlapped loop reads one while it multiplies another.
    pub(super) fn least_steps(&self) -> u32 {
        if self.main_loop == MainLoop::TakingTurns { 1 } else { 2 }
    }

    /// How many steps of the core multiply one tile.
    pub(super) fn steps(&self) -> u32 {
        let step = self.unit.map_or(self.pack, |unit| self.pack.max(unit.values()) * unit.shares);
        self.depth / self.layers() / step
    }

    /// How many elements of D each thread accumulates.
    pub(super) fn sums(&self) -> u32 {
        let per_block = self.unit.map_or(1, |unit| unit.side * unit.side / unit.lanes);
        product([product(self.each), per_block])
    }
}
