//! What both the tuner and a build need to know of AMD's tables.

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{
    Alternate, Logic, MainLoop, Metric, ProblemType, SpeedTable, Tuning, Variant,
};

use crate::basis::{Basis, fingerprint};
use crate::kernel::Design;
use crate::logic::LogicFile;

/// What rocBLAS asks of a device, to choose among tables.
#[derive(Debug, Clone, Copy)]
pub struct DeviceKind {
    /// Its compute units, as HIP counts them.
    pub units: u32,
    /// Whether it is built into a CPU.
    pub is_apu: bool,
}

impl DeviceKind {
    /// That of the processor's usual product.
    pub fn usual(processor: &Processor) -> Self {
        Self { units: processor.multiprocessors(), is_apu: processor.device.integrated }
    }
}

/// Whether `file` is a table for `problem` on one GPU, and not for the alternative ways of
/// multiplying f16, which give other results and so are always left to AMD's files.
pub(super) fn is_plain_tuned(file: &LogicFile, problem: ProblemType) -> bool {
    let logic = &file.logic;
    logic.problem == problem
        && logic.processor.is_some()
        && logic.variant.alternate == Alternate::Off
}

/// Drops those of AMD's tables for `problem` that were not measured on `processor`.
pub fn keep_measured(files: &mut Vec<LogicFile>, problem: ProblemType, processor: &Processor) {
    files.retain(|file| {
        let basis = file.assessment(&processor.name).basis;
        !is_plain_tuned(file, problem)
            || !matches!(basis, Basis::Copied | Basis::Borrowed | Basis::Placeholder)
    });
}

/// The positions in `files` of the tuned tables that rocBLAS tries for a plain call of `problem` on
/// such a `device`. They are in order, and end with the first that takes any size.
pub fn serving_tables(files: &[LogicFile], problem: ProblemType, device: DeviceKind) -> Vec<usize> {
    let serves = |position: &usize| {
        let file = &files[*position];
        let Variant { compute_units, apu, metric, .. } = file.logic.variant;
        is_plain_tuned(file, problem)
            && metric == Metric::DeviceEfficiency
            && compute_units.is_none_or(|count| count == device.units)
            && apu.is_none_or(|apu| apu == device.is_apu)
    };
    let mut positions = Vec::from_iter((0..files.len()).filter(serves));
    positions.sort_by_key(|&position| files[position].logic.variant.precedence());
    let general = positions.iter().position(|&position| !files[position].logic.variant.exact);
    positions.truncate(general.map_or(0, |last| last + 1));
    positions
}

/// The [`fingerprint`] of the size table in `file`.
pub fn table_fingerprint(file: &LogicFile) -> Option<String> {
    let logic = &file.logic;
    fingerprint(&SpeedTable {
        processor: logic.processor.clone(),
        problem: logic.problem,
        variant: logic.variant,
        rows: logic.sizes.iter().map(|row| (row.size, row.speed)).collect(),
    })
}

/// The design that stands for one of AMD's solutions, with the same tile and a loop that suits it. It is `None` if the
/// solution needs what no design has.
pub fn restyled(problem: ProblemType, tuning: &Tuning, processor: &Processor) -> Option<Design> {
    let design = Design::of(problem, tuning, processor).ok()?;
    let plain = design.needs(problem, processor).ok()?;
    // RDNA holds enough waves for them to hide each other's waits.
    if processor.generation >= 10 {
        return Some(design);
    }
    let suits = |overlapped: &Design| {
        overlapped.needs(problem, processor).is_ok_and(|needs| {
            needs.has_spare_registers
                && needs.unrolled <= 1.0
                && needs.waves >= plain.waves.min(2.0)
        })
    };
    let loops = match design.matrix {
        Some(_) => [MainLoop::OneBuffer, MainLoop::TwoBuffers],
        None => [MainLoop::TwoBuffers, MainLoop::OneBuffer],
    };
    // An overlapped loop takes more registers, which a shallower tile can make up for.
    let depths = [design.depth, design.depth / 2];
    let mut overlapped = depths
        .into_iter()
        .flat_map(|depth| loops.map(|main_loop| Design { depth, main_loop, ..design }));
    Some(overlapped.find(suits).unwrap_or(design))
}

/// The solution that rocBLAS takes from `logic` for a call with these sides and so many `batches`.
pub fn chosen_solution(logic: &Logic, sides: [u32; 3], batches: u32) -> Option<&Tuning> {
    let rows = logic.sizes.iter().filter(|row| {
        let is_for_size = !logic.variant.exact || (row.size, row.batches) == (sides, batches);
        is_for_size && logic.tunings[row.tuning].scope.admits(sides, batches)
    });
    let row = rows.min_by(|left, right| left.compare_for(sides, right))?;
    Some(&logic.tunings[row.tuning])
}
