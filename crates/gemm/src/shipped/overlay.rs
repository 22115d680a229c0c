//! Decides, for each problem type, between AMD's tables and ours.
//!
//! A table that AMD measured on the GPU stays, and gains a row of ours wherever that is predicted
//! to be clearly faster. Ours takes the place of any other table.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::Processor;
use rocsmith_diagnostic::Result;
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::{
    Alternate, Batching, Document, Logic, ProblemType, Scope, TunedSize, Tuning, Variant,
};

use super::amd::{
    DeviceKind, chosen_solution, is_plain_tuned, keep_measured, restyled, serving_tables,
    table_fingerprint,
};
use super::file::{ShippedRow, ShippedTable, ShippedTuning};
use super::grid::{FEW_BATCHES, Grid};
use crate::kernel::Design;
use crate::logic::{LogicFile, Source};

/// M, N and K, and the batch count.
type Size = ([u32; 3], u32);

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
        for table in &self.tables {
            for &problem in table.problem_types.iter().filter(|problem| wanted.contains(problem)) {
                let overlay = Overlay { table, grids: &self.grids, problem, processor };
                keep_measured(files, problem, processor);
                overlay.amend_measured(files);
                let is_general = |file: &LogicFile| {
                    is_plain_tuned(file, problem) && file.logic.variant == Variant::default()
                };
                if !files.iter().any(is_general) {
                    files.push(overlay.whole_file(name)?);
                }
                if files.iter().filter(|file| is_general(file)).any(takes_every_size) {
                    trim_fallback(files, problem);
                }
            }
        }
        // We have no tables for these types.
        let is_cdna3s =
            |problem: ProblemType| problem.types.input.needs_cdna3() && wanted.contains(&problem);
        for file in files.iter_mut().filter(|file| is_cdna3s(file.logic.problem)) {
            restyle(file, processor);
        }
        Ok(())
    }
}

/// Gives the tiles in AMD's `file` the loops that suit them.
fn restyle(file: &mut LogicFile, processor: &Processor) {
    let problem = file.logic.problem;
    for tuning in &mut file.logic.tunings {
        if let Some(design) = restyled(problem, tuning, processor) {
            let ours = design.tuning(problem.types, processor);
            *tuning = Tuning { line: tuning.line, scope: tuning.scope, ..ours };
        }
    }
    file.source = Source::Amended { rows: 0 };
}

/// One of our tables, for one of its problem types.
struct Overlay<'a> {
    table: &'a ShippedTable,
    grids: &'a [Grid],
    problem: ProblemType,
    processor: &'a Processor,
}

impl Overlay<'_> {
    fn tuning(&self, design: &Design) -> Tuning {
        design.tuning(self.problem.types, self.processor)
    }

    /// The position in `logic` of the solution for our `kernel` and so many `batches`. It is added if need be.
    fn solution(&self, logic: &mut Logic, kernel: usize, batches: u32) -> usize {
        let tuning =
            Tuning { scope: Grid::scope(batches), ..self.tuning(&self.table.kernels[kernel]) };
        logic.tunings.iter().rposition(|known| *known == tuning).unwrap_or_else(|| {
            logic.tunings.push(tuning);
            logic.tunings.len() - 1
        })
    }

    /// Each size with its row. Batches that are found through pointers are nearly always many, so
    /// they do without the rows for few, and the library without a quarter of its kernels.
    fn rows(&self) -> impl Iterator<Item = (Size, &ShippedRow)> {
        let rows = Grid::sizes(self.grids).into_iter().zip(&self.table.rows);
        rows.filter(|((_, batches), _)| {
            self.problem.batching == Batching::Strided || *batches > FEW_BATCHES
        })
    }

    /// Its rows have no speed, as none was timed.
    fn whole_file(&self, name: &str) -> Result<LogicFile> {
        let gpu = &self.processor.name;
        let mut logic =
            Document::compose(name, gpu, self.problem, Alternate::Off, &[])?.into_logic();
        for ((sides, batches), row) in self.rows() {
            let solution = self.solution(&mut logic, row.kernel, batches);
            logic.sizes.push(TunedSize::new(sides, batches, solution, 0.0));
        }
        if self.problem.batching == Batching::Pointers {
            for tuning in &mut logic.tunings {
                tuning.scope = Scope::default();
            }
        }
        let file = LogicFile::new(name, logic, Digest::of(name.as_bytes()));
        Ok(LogicFile { source: Source::Rocsmith, ..file })
    }

    /// Gives AMD's tiles the loops that suit them, and adds our winning rows if this is the table
    /// that they were compared with.
    fn amend_measured(&self, files: &mut [LogicFile]) {
        for file in files.iter_mut().filter(|file| is_plain_tuned(file, self.problem)) {
            restyle(file, self.processor);
        }
        let serving = serving_tables(files, self.problem, DeviceKind::usual(self.processor));
        let Some((&general, exact)) = serving.split_last() else { return };
        if self.table.compared_with.is_none()
            || table_fingerprint(&files[general]) != self.table.compared_with
        {
            return;
        }
        let rows = self.rows();
        let winners = BTreeMap::from_iter(
            rows.filter(|(_, row)| row.beats_amd).map(|(size, row)| (size, row.kernel)),
        );
        for &position in exact {
            let rows = self.replace_exact_rows(&mut files[position].logic, &winners);
            files[position].source = Source::Amended { rows };
        }
        let rows = self.add_rows(&mut files[general].logic, &winners);
        files[general].source = Source::Amended { rows };
    }

    /// Returns how many rows of this table of exact sizes get one of the `winners`.
    fn replace_exact_rows(&self, logic: &mut Logic, winners: &BTreeMap<Size, usize>) -> usize {
        let mut replaced = 0;
        for position in 0..logic.sizes.len() {
            let TunedSize { size, batches, .. } = logic.sizes[position];
            if let Some(&kernel) = winners.get(&(size, batches)) {
                logic.sizes[position].tuning = self.solution(logic, kernel, batches);
                replaced += 1;
            }
        }
        replaced
    }

    /// Adds a row for each of the `winners`, and one beside each of AMD's rows around it that has the
    /// very tile which it beat. Returns how many rows that is.
    fn add_rows(&self, logic: &mut Logic, winners: &BTreeMap<Size, usize>) -> usize {
        let tile =
            |tuning: &Tuning| (tuning.macro_tile, tuning.depth, tuning.workgroup, tuning.split_k);
        let beaten = |&(sides, batches): &Size| chosen_solution(logic, sides, batches).map(tile);
        let beaten = BTreeMap::from_iter(winners.keys().map(|size| (*size, beaten(size))));
        let mut added = winners.clone();
        let mut fastest = BTreeMap::new();
        for row in &logic.sizes {
            let speed = fastest.entry(row.size).or_insert(row.speed);
            *speed = row.speed.max(*speed);
            for grid in self
                .grids
                .iter()
                .filter(|grid| Grid::scope(grid.batches) == Grid::scope(row.batches))
            {
                let nearest = (grid.nearest(row.size), grid.batches);
                if beaten.get(&nearest) == Some(&Some(tile(&logic.tunings[row.tuning]))) {
                    added.entry((row.size, grid.batches)).or_insert(winners[&nearest]);
                }
            }
        }
        for (&(sides, batches), &kernel) in &added {
            // Of the rows with one size, rocBLAS takes the fastest that suits the call.
            let speed = fastest.get(&sides).map_or(0.0, |amds| amds + 1.0);
            let solution = self.solution(logic, kernel, batches);
            logic.sizes.push(TunedSize::new(sides, batches, solution, speed));
        }
        added.len()
    }
}

/// Whether `file` has a solution for a call of any shape, with few batches and with many.
fn takes_every_size(file: &LogicFile) -> bool {
    let Logic { sizes, tunings, .. } = &file.logic;
    let named = BTreeSet::from_iter(sizes.iter().map(|row| row.tuning));
    [1, u32::MAX].into_iter().all(|batches| {
        let takes_all = |&position: &usize| {
            [1, u32::MAX].iter().all(|&side| tunings[position].scope.admits([side; 3], batches))
        };
        named.iter().any(takes_all)
    })
}

/// Leaves the fallback for `problem` one kernel, that of its largest row. That is enough where it gets
/// only the calls that are too large for any tuned kernel.
fn trim_fallback(files: &mut [LogicFile], problem: ProblemType) {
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
