//! Decides, for each problem type, between AMD's tables and ours.
//!
//! A table that AMD measured on the GPU stays, and gains a row of ours wherever that is predicted
//! to be clearly faster. Ours takes the place of any other table.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::Processor;
use rocsmith_diagnostic::Result;
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::{
    Alternate, Document, Metric, ProblemType, SpeedTable, TunedSize, Tuning, Variant,
};

use super::file::{ShippedTable, ShippedTuning, grid_sizes};
use crate::basis::{Basis, fingerprint};
use crate::kernel::Design;
use crate::logic::{LogicFile, Source};

impl ShippedTuning {
    /// Lays the tables for the `wanted` problem types over AMD's `files`, whose bases have been
    /// assessed. The tuning is from the file called `name`.
    pub fn lay_over(
        &self,
        name: &str,
        files: &mut Vec<LogicFile>,
        processor: &Processor,
        wanted: &[ProblemType],
    ) -> Result<()> {
        let sizes = grid_sizes(&self.sides, &self.depths);
        for table in &self.tables {
            for &problem in table.problem_types.iter().filter(|problem| wanted.contains(problem)) {
                let overlay = Overlay { table, sizes: &sizes, problem, processor };
                keep_measured(files, problem, processor);
                overlay.amend_measured(files);
                let has_general_table = files.iter().any(|file| {
                    is_plain_tuned(file, problem) && file.logic.variant == Variant::default()
                });
                if !has_general_table {
                    files.push(overlay.whole_file(name)?);
                }
                trim_fallback(files, problem);
            }
        }
        Ok(())
    }
}

/// One of our tables, for one of its problem types.
struct Overlay<'a> {
    table: &'a ShippedTable,
    sizes: &'a [[u32; 3]],
    problem: ProblemType,
    processor: &'a Processor,
}

impl Overlay<'_> {
    fn tuning(&self, design: &Design) -> Tuning {
        design.tuning(self.problem.types, self.processor)
    }

    /// Its rows have no speed, as none was timed.
    fn whole_file(&self, name: &str) -> Result<LogicFile> {
        let gpu = &self.processor.name;
        let mut logic =
            Document::compose(name, gpu, self.problem, Alternate::Off, &[])?.into_logic();
        logic.tunings = self.table.kernels.iter().map(|design| self.tuning(design)).collect();
        let rows = self.sizes.iter().zip(&self.table.rows);
        logic.sizes = rows.map(|(&size, row)| TunedSize::new(size, 1, row.kernel, 0.0)).collect();
        let file = LogicFile::new(name, logic, Digest::of(name.as_bytes()));
        Ok(LogicFile { source: Source::Rocsmith, ..file })
    }

    /// Gives AMD's tiles the loops that suit them, and adds our winning rows if this is the table
    /// that they were compared with.
    fn amend_measured(&self, files: &mut [LogicFile]) {
        for file in files.iter_mut().filter(|file| is_plain_tuned(file, self.problem)) {
            for tuning in &mut file.logic.tunings {
                if let Some(design) = restyled(self.problem, tuning, self.processor) {
                    *tuning =
                        Tuning { line: tuning.line, scope: tuning.scope, ..self.tuning(&design) };
                }
            }
            file.source = Source::Amended { rows: 0 };
        }
        let serving = serving_tables(files, self.problem, self.processor);
        let compared_with = serving.last().and_then(|&last| table_fingerprint(&files[last]));
        if compared_with.is_some() && compared_with == self.table.compared_with {
            for position in serving {
                self.add_winners(&mut files[position]);
            }
        }
    }

    /// A row that AMD has for a winner's size keeps its speed, which only breaks ties, so that the
    /// table can still be recognised by its fingerprint.
    fn add_winners(&self, file: &mut LogicFile) {
        let logic = &mut file.logic;
        let rows = self.sizes.iter().zip(&self.table.rows).filter(|(_, row)| row.beats_amd);
        let winners = BTreeMap::from_iter(rows.map(|(&size, row)| (size, row.kernel)));
        let mut positions = BTreeMap::new();
        let mut position_of = |kernel: usize| {
            *positions.entry(kernel).or_insert_with(|| {
                logic.tunings.push(self.tuning(&self.table.kernels[kernel]));
                logic.tunings.len() - 1
            })
        };
        let mut served = BTreeSet::new();
        // Only a table of exact sizes goes by the batch count.
        let is_exact = logic.variant.exact;
        for row in logic.sizes.iter_mut().filter(|row| !is_exact || row.batches == 1) {
            if let Some(&kernel) = winners.get(&row.size) {
                row.tuning = position_of(kernel);
                served.insert(row.size);
            }
        }
        if !is_exact {
            for (&size, &kernel) in &winners {
                if served.insert(size) {
                    logic.sizes.push(TunedSize::new(size, 1, position_of(kernel), 0.0));
                }
            }
        }
        file.source = Source::Amended { rows: served.len() };
    }
}

/// Whether `file` is a table for `problem` on one GPU, and not for the alternative ways of
/// multiplying f16, which give other results and so are always left to AMD's files.
fn is_plain_tuned(file: &LogicFile, problem: ProblemType) -> bool {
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
/// the processor's usual device. They are in order, and end with the first that takes any size.
pub fn serving_tables(
    files: &[LogicFile],
    problem: ProblemType,
    processor: &Processor,
) -> Vec<usize> {
    let serves = |position: &usize| {
        let file = &files[*position];
        let Variant { compute_units, apu, metric, .. } = file.logic.variant;
        is_plain_tuned(file, problem)
            && metric == Metric::DeviceEfficiency
            && compute_units.is_none_or(|count| count == processor.multiprocessors())
            && apu.is_none_or(|apu| apu == processor.device.integrated)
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

/// The design that stands for one of AMD's solutions, with the same tile. It is `None` if the
/// solution needs what no design has.
pub fn restyled(problem: ProblemType, tuning: &Tuning, processor: &Processor) -> Option<Design> {
    let design = Design::of(problem, tuning, processor).ok()?;
    design.needs(problem, processor).ok()?;
    Some(design)
}

/// Our kernels take nearly every call, and leave the fallback only those of extreme size. For those
/// one kernel is enough: that of the fallback's largest row.
fn trim_fallback(files: &mut [LogicFile], problem: ProblemType) {
    let has_our_rows = |file: &LogicFile| {
        is_plain_tuned(file, problem)
            && file.logic.variant == Variant::default()
            && file.predicted_rows() > 0
    };
    if !files.iter().any(has_our_rows) {
        return;
    }
    let is_fallback = |file: &&mut LogicFile| {
        let logic = &file.logic;
        logic.problem == problem && logic.processor.is_none() && logic.variant == Variant::default()
    };
    for file in files.iter_mut().filter(is_fallback) {
        let work = |row: &&TunedSize| row.size.map(u128::from).into_iter().product::<u128>();
        let Some(&largest) = file.logic.sizes.iter().max_by_key(work) else { continue };
        file.keep_solutions(&BTreeSet::from([largest.tuning]));
        file.logic.sizes.push(TunedSize { tuning: 0, ..largest });
        file.source = Source::Amended { rows: 0 };
    }
}
