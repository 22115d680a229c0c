//! AMD's hardware results: which rows of its logic files count, and which kernel each one timed.
//!
//! A row counts if all of this holds. None of it looks at the model's predictions.
//!
//! - Its table is the GPU's general one for a strided problem type in real numbers, and is no copy
//!   of another GPU's.
//! - Its speed is at least 0.1. Speeds have three decimals, so a lower one is too coarse.
//! - The distro's library has a row with the same size and speed, whose kernel has the same tile and
//!   accepts the call.
//! - It took at least 2 µs at the peak clock. No launch is quicker, so such a row has another unit.
//! - It is not mostly the cost of its timer. Tensile can time from the host, which adds some 30 µs.
//!   Where nine in ten of a table's tiny sizes took over 20 µs, only rows that took ten times as long count.

use std::collections::BTreeMap;

use rocsmith_build::{Resolved, amd_logic_files, compare_logic};
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::{
    Batching, Call, Logic, ProblemType, ScalarValue, Shard, Solution, TunedSize, Variant,
};
use rocsmith_gemm::{LogicFile, read_logic};
use rocsmith_kernel_check::Library;
use rocsmith_timing::{Constants, Gpu};

use crate::row::{Row, Speed};

const LEAST_SPEED: f64 = 0.1;
const LEAST_MICROSECONDS: f64 = 2.0;
/// Tiny sizes that take longer than this were timed from the host.
const HOST_TIMER_MICROSECONDS: f64 = 20.0;
/// A tiny size has fewer operations than this, which any of these GPUs does in a few microseconds.
const TINY_OPERATIONS: f64 = 1e8;

/// A GPU on which AMD measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Benchmark {
    /// Its processor.
    pub processor: &'static str,
    /// The product that AMD most likely used. No file says, and the count of compute units is that
    /// which fits the NN and TN rows best.
    pub device: &'static str,
    /// The folder of its logic files.
    folder: &'static str,
    /// Whether its architecture's constants are fitted to it. Otherwise only its clocks are.
    pub fits_architecture: bool,
}

const fn benchmark(
    processor: &'static str,
    device: &'static str,
    folder: &'static str,
) -> Benchmark {
    Benchmark { processor, device, folder, fits_architecture: true }
}

/// Every GPU with results. One that only has its clocks fitted comes after its architecture's first.
pub const BENCHMARKS: [Benchmark; 8] = [
    benchmark("gfx906", "Instinct MI60", "vega20"),
    benchmark("gfx908", "Instinct MI100", "arcturus"),
    benchmark("gfx90a", "Instinct MI250X", "aldebaran"),
    benchmark("gfx942", "Instinct MI300X", "aquavanjaram942X"),
    benchmark("gfx1030", "Radeon RX 6800 XT", "navi21"),
    benchmark("gfx1100", "Radeon RX 7900 XTX", "navi31"),
    Benchmark { fits_architecture: false, ..benchmark("gfx1101", "Radeon RX 7800 XT", "navi32") },
    Benchmark { fits_architecture: false, ..benchmark("gfx1102", "Radeon RX 7600", "navi33") },
];

impl Benchmark {
    /// The stack whose rocBLAS has the kernels as AMD measured them. Those in forky's 6.4.4 differ:
    /// each `s_waitcnt vmcnt(N)` in them is `vmcnt(0)`, which undoes their prefetching.
    pub const STACK: &'static str = "experimental";

    /// The tables that count.
    pub(crate) fn tables(
        &self,
        engine: &Engine,
        resolved: &Resolved<'_>,
        target: &TargetId,
    ) -> Result<Vec<LogicFile>> {
        let mut files = Tree::new();
        for (name, entry) in amd_logic_files(engine, resolved, target)?.iter() {
            // Going by the name spares reading the files for arrays of pointers, which repeat the others.
            if name.split('/').next() == Some(self.folder) && !name.contains("_GB") {
                files.insert(name, entry.clone())?;
            }
        }
        let mut tables = read_logic(engine, &files)?;
        tables.retain(|file| {
            let Logic { problem, variant, .. } = file.logic;
            Variant { apu: None, ..variant } == Variant::default()
                && problem.batching == Batching::Strided
                && !problem.types.input.is_complex()
                && !problem.types.input.needs_cdna3()
        });
        compare_logic(engine, resolved, &mut tables, &ProblemType::all())?;
        tables.retain(|file| file.compared.measured_on.as_deref() == Some(self.processor));
        Ok(tables)
    }
}

/// The solutions of a library's rows, by their problem type, M, N, K and the bits of their speed.
type Winners<'a> = BTreeMap<(ProblemType, [u32; 3], u64), Vec<(&'a Shard, &'a Solution)>>;

/// The rows of `tables` that count, with their kernels in `library`.
pub(crate) fn rows<'a>(tables: &[LogicFile], library: &'a Library<'a>, gpu: &Gpu) -> Vec<Row<'a>> {
    let winners = winners(library);
    let processor = library.folder().processor();
    let mut all = Vec::new();
    for LogicFile { logic, .. } in tables {
        let mut rows = Vec::new();
        // No file gives its unit. A table in GFLOP/s has some speed over 100.
        let is_in_percent = logic.sizes.iter().all(|row| row.speed <= 100.0);
        let unit = if is_in_percent { Speed::PercentOfPeak } else { Speed::Gigaflops };
        for row in logic.sizes.iter().filter(|row| row.speed >= LEAST_SPEED) {
            let tuning = &logic.tunings[row.tuning];
            let key = (logic.problem, row.size, row.speed.to_bits());
            for &(shard, solution) in winners.get(&key).into_iter().flatten() {
                let mapping = &solution.size_mapping;
                let call = benchmarked_call(logic.problem, row, solution);
                if mapping.macro_tile[..2] == tuning.macro_tile
                    && mapping.depth_u == tuning.depth
                    && solution.problem_predicate.holds(&call, processor)
                {
                    rows.push(Row { library: 0, shard, solution, call, speed: unit(row.speed) });
                    break;
                }
            }
        }
        let at_peak = Constants::unfitted(gpu);
        let time = |row: &Row<'_>| row.measured_microseconds(gpu, &at_peak);
        let is_tiny = |row: &&Row<'_>| row.call.operations() < TINY_OPERATIONS;
        let least = least_microseconds(rows.iter().filter(is_tiny).map(time).collect());
        all.extend(rows.into_iter().filter(|row| time(row) >= least));
    }
    all
}

/// The shortest time that counts in a table whose tiny sizes took these `times`.
fn least_microseconds(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    match times.get(times.len() / 10) {
        Some(&floor) if floor > HOST_TIMER_MICROSECONDS => 10.0 * floor,
        _ => LEAST_MICROSECONDS,
    }
}

fn winners<'a>(library: &'a Library<'a>) -> Winners<'a> {
    let mut winners = Winners::new();
    let is_general = |shard: &&Shard| {
        ["_CU", "Experimental", "fallback"].iter().all(|part| !shard.stem.contains(part))
    };
    for shard in library.folder().shards().filter(is_general) {
        for row in shard.file.library.table_rows() {
            if let Some(solution) = shard.solution(row.index)
                && let Some(problem) = solution.problem()
                && let Ok(size) = row.key[..].try_into()
            {
                winners
                    .entry((problem, size, row.speed.to_bits()))
                    .or_default()
                    .push((shard, solution));
            }
        }
    }
    winners
}

/// No file gives alpha or beta. They are taken for 1 and 0, unless the kernel is for others. AMD's
/// tuning scripts default to that beta.
fn benchmarked_call(problem: ProblemType, row: &TunedSize, solution: &Solution) -> Call {
    let mut call = Call::new(problem, row.size, row.batches);
    let shapes = call.shapes();
    if let Some([d, c, a, b]) = row.leading {
        for ((matrix, leading), [rows, columns]) in
            call.matrices.iter_mut().zip([a, b, c, d]).zip(shapes)
        {
            matrix.leading = leading.max(rows);
            matrix.batch_stride = matrix.leading.saturating_mul(columns);
        }
    }
    let [alpha, beta] = solution.problem_predicate.demands().scalars;
    call.scalars[0] = call.unit(alpha == ScalarValue::MinusOne);
    if beta != ScalarValue::Any {
        call.scalars[1] = call.unit(beta == ScalarValue::MinusOne);
    }
    call
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_table_with_slow_tiny_sizes_loses_its_short_rows() {
        assert_eq!(least_microseconds([vec![1.0], vec![30.0; 10]].concat()), 300.0);
        assert_eq!(least_microseconds(vec![8.0, 9.0, 30.0, 45.0, 32.0]), LEAST_MICROSECONDS);
        assert_eq!(least_microseconds(Vec::new()), LEAST_MICROSECONDS);
    }
}
