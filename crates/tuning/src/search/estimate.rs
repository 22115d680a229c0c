//! Guesses a design's time from its shape alone, in well under a microsecond.
//!
//! This only decides what is worth compiling and predicting. It is never reported, and no winner
//! rests on it, so its few constants are round guesses.

use rocsmith_catalog::{Matrix, Processor};
use rocsmith_formats::tensile::{Call, MainLoop, Op, ProblemType};
use rocsmith_gemm::{Design, Needs};
use rocsmith_timing::{Constant, Model};

use crate::size::Size;

const SIMDS: f64 = 4.0;
const LDS_BYTES_PER_CYCLE: f64 = 128.0;
/// From a load to its data, if it misses the caches.
const MEMORY_LATENCY: f64 = 700.0;
/// What a workgroup waits for barriers and LDS in each pass, unless its loop overlaps that.
const WAITS_PER_PASS: f64 = 300.0;
/// The instructions of one wave in each pass that are for the loop itself.
const LOOP_INSTRUCTIONS: f64 = 14.0;
/// The cycles before a workgroup's first pass and after its last, and those for each sum.
const FIXED_CYCLES: f64 = 2000.0;
const INSTRUCTIONS_PER_SUM: f64 = 5.0;
/// A run of bytes that is shorter than this costs as much as one that long.
const SHORTEST_RUN: f64 = 64.0;
const MIB: f64 = 1024.0 * 1024.0;
/// rocBLAS's default workspace, in which the parts of a split K must fit.
const WORKSPACE_BYTES: f64 = 32.0 * MIB;

/// The figures of one device, for one problem type.
pub(super) struct Estimator<'a> {
    model: &'a Model,
    problem: ProblemType,
    units: f64,
    megahertz: f64,
}

/// What one design costs in each pass of its loop, in cycles of a unit.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rates {
    design: Design,
    /// How many workgroups a unit holds.
    resident: f64,
    /// On the part of the unit that a workgroup keeps busiest.
    busy: f64,
    /// For a workgroup that has the unit to itself.
    alone: f64,
    /// Of the vector ALUs, for writing a tile of D.
    epilogue: f64,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(model: &'a Model, problem: ProblemType) -> Self {
        let megahertz = model.constants.megahertz(&model.gpu);
        Self { model, problem, units: model.gpu.units().into(), megahertz }
    }

    fn processor(&self) -> &Processor {
        &self.model.gpu.processor
    }

    pub(super) fn rates(&self, design: Design, needs: &Needs) -> Rates {
        let processor = self.processor();
        let is_rdna = processor.generation >= 10;
        let issue = if is_rdna { 1.0 } else { 4.0 };
        let threads = f64::from(design.threads(processor));
        let waves = (threads / f64::from(processor.default_wave_size)).ceil();
        let [m, n] = design.tile.map(f64::from);
        let depth = f64::from(design.depth);
        let line_bytes = depth * f64::from(needs.staged_bytes);

        // RDNA 3's matrix instructions need each factor in both halves of a wave.
        let is_doubled = design.matrix.is_some()
            && processor.matrix == Matrix::Wmma
            && processor.generation == 11;
        let [across, down] = design.grid.map(f64::from);
        let read = (m * down + n * across) * line_bytes * if is_doubled { 2.0 } else { 1.0 };
        let moved = (read + 2.0 * (m + n) * line_bytes) / LDS_BYTES_PER_CYCLE;
        let lds = if design.cu_mode { moved / 2.0 } else { moved };

        let input = self.problem.types.input;
        let operations = m * n * depth * if input.is_complex() { 8.0 } else { 2.0 };
        let arithmetic = operations * self.units / self.model.gpu.peak_operations_per_cycle(input);
        let ports = moved * self.model.constants[Constant::RegisterPort];
        let alu = arithmetic + (ports + waves * LOOP_INSTRUCTIONS * issue) / SIMDS;

        let simds = waves.min(if design.cu_mode { 2.0 } else { SIMDS });
        let alone = match design.main_loop {
            MainLoop::TakingTurns => alu * SIMDS / simds + moved / 2.0 + WAITS_PER_PASS,
            MainLoop::OneBuffer => (alu * SIMDS / simds).max(moved) + WAITS_PER_PASS / 2.0,
            MainLoop::TwoBuffers => (alu * SIMDS / simds).max(moved) + WAITS_PER_PASS / 4.0,
        };
        let sums = m * n * f64::from(design.layers) / f64::from(processor.default_wave_size);
        Rates {
            design,
            resident: (needs.waves * SIMDS / waves).floor().max(1.0),
            // Of two that are as fast, the shorter code is better.
            busy: alu.max(lds) * (1.0 + 0.02 * needs.unrolled),
            alone,
            epilogue: sums * INSTRUCTIONS_PER_SUM * issue / SIMDS,
        }
    }

    /// The microseconds at `size`. They are infinite if the design is not to be used there.
    pub(super) fn microseconds(&self, rates: &Rates, size: Size) -> f64 {
        let Rates { design, resident, busy, alone, epilogue } = *rates;
        let [m, n, k] = size.sides().map(f64::from);
        let batches = f64::from(size.batches());
        let [tile_m, tile_n] = design.tile.map(f64::from);
        let [depth, parts] = [design.depth, design.parts].map(f64::from);
        let types = self.problem.types;
        let workspace = if design.parts > 1 {
            m * n * batches * parts * f64::from(types.compute().bytes())
        } else {
            0.0
        };
        if workspace > WORKSPACE_BYTES || design.parts > 1 && k < parts * depth {
            return f64::INFINITY;
        }

        let [rows, columns] = [(m / tile_m).ceil(), (n / tile_n).ceil()];
        let workgroups = rows * columns * parts * batches;
        let passes = (k / depth / parts).ceil();
        let [a, b] = self.fetched([tile_m.min(m), tile_n.min(n)], depth);
        let fill_rate = if self.processor().generation >= 10 { 48.0 } else { 24.0 };
        let filling = (a + b) / fill_rate;
        // Traffic is never free. This also keeps to large tiles, whose speed depends least on caches.
        let busy = busy.max(filling) + 0.15 * busy.min(filling);
        let round = |together: f64| {
            // Waits are hidden only in part, unless many workgroups take turns.
            let pass = (together * busy).powi(4) + alone.max(MEMORY_LATENCY).powi(4);
            // A loop that overlaps does part of one pass more.
            let extra = if design.main_loop == MainLoop::TakingTurns { 0.0 } else { 0.5 };
            (passes + extra) * pass.sqrt().sqrt() + together * epilogue + FIXED_CYCLES
        };
        let each_unit = (workgroups / self.units).ceil();
        let full_rounds = ((each_unit - 1.0) / resident).floor();
        let cycles = full_rounds * round(resident) + round(each_unit - full_rounds * resident);

        // The workgroups of one round share their tiles in L2.
        let together = workgroups.min(self.units * resident);
        let sharing = [columns, rows].map(|tiles| tiles.min(together.sqrt()));
        let read = workgroups * passes * (a / sharing[0] + b / sharing[1]);
        let written = m * n * batches * f64::from(types.output.bytes());
        let memory = (read + written) / self.bytes_per_microsecond(size);

        let launch = self.model.constants[Constant::Launch];
        let adding_up = launch
            + parts / 4.0 * MEMORY_LATENCY / self.megahertz
            + 2.0 * workspace / self.bytes_per_microsecond(size);
        let running = ((cycles / self.megahertz).powi(4) + memory.powi(4)).sqrt().sqrt();
        launch + running + if design.parts > 1 { adding_up } else { 0.0 }
    }

    /// The least time that any kernel could take at `size`.
    pub(super) fn floor(&self, size: Size) -> f64 {
        let call = Call::new(self.problem, size.sides(), size.batches());
        self.model.constants[Constant::Launch] + self.model.roofline_microseconds(&call)
    }

    /// The bytes that one pass fetches of A and of B, which have so many `lines` in the tile.
    fn fetched(&self, lines: [f64; 2], depth: f64) -> [f64; 2] {
        let bytes = f64::from(self.problem.types.input.bytes());
        let [a, b] = self.problem.ops;
        let is_along_k = [a != Op::N, b == Op::N];
        [0, 1].map(|side| {
            let [inner, outer] =
                if is_along_k[side] { [depth, lines[side]] } else { [lines[side], depth] };
            outer * (inner * bytes).max(SHORTEST_RUN.min(2.0 * inner * bytes))
        })
    }

    /// The bandwidth beyond L2.
    fn bytes_per_microsecond(&self, size: Size) -> f64 {
        let device = &self.model.gpu.device;
        let [m, n, k] = size.sides().map(f64::from);
        let operands =
            (m + n) * k * f64::from(size.batches()) * f64::from(self.problem.types.input.bytes());
        let cache = f64::from(device.l3_mib.unwrap_or(0)) * MIB + f64::from(device.l2_kib) * 1024.0;
        f64::from(device.memory_gb_per_s) * 850.0 * if operands < cache { 2.5 } else { 1.0 }
    }
}
