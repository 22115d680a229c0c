//! Writes what the searches found: as logic files, or in the compact form of `tuning/`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{
    Alternate, Call, Document, Logic, ProblemType, TunedSize, Tuning, Variant,
};
use rocsmith_gemm::{Design, Grid, LogicFile, ShippedRow, ShippedTable, ShippedTuning};
use serde::Serialize;

use super::amd::AmdTuning;
use super::family::Job;
use super::{Searched, Tune};
use crate::output::{LogicOutput, logic_file_name};
use crate::search::{Pick, Workbench};
use crate::size::{Size, six_figures};

/// The result of one search.
#[derive(Debug, Clone, Serialize)]
pub struct Tuned {
    /// The GEMM that was searched.
    pub problem_type: String,
    /// The files that have the result: one for each problem type that it serves.
    pub files: Vec<String>,
    /// How many kernels were built and checked.
    pub candidates: usize,
    /// How many of those were picked.
    pub kernels: usize,
    /// One for each size.
    pub sizes: Vec<TunedRow>,
}

/// The pick for one size. Its figures are predicted or timed, as the whole run's are.
#[derive(Debug, Clone, Serialize)]
pub struct TunedRow {
    /// That size.
    pub size: Size,
    /// The name of the kernel.
    pub kernel: String,
    /// Its time.
    pub microseconds: f64,
    /// Its speed.
    pub gigaflops: f64,
    /// The least time that the device's arithmetic and memory allow, over its time.
    pub roofline: f64,
    /// The time of the fastest candidate.
    pub best_microseconds: f64,
    /// The time of the tile that AMD measured on this GPU, in rocsmith's templates.
    pub amd_tile_microseconds: Option<f64>,
}

impl Tune {
    /// A prediction must not take the place of what a GPU timed, nor a part that of the whole. That is
    /// found out before the work.
    pub(super) fn refuse_to_lose_results<'a>(
        &self,
        bench: &Workbench<'_>,
        amds: &[LogicFile],
        jobs: impl Iterator<Item = &'a Job>,
    ) -> Result<()> {
        if self.force {
            return Ok(());
        }
        if self.compact {
            return self.refuse_to_lose_tables(bench, jobs);
        }
        for job in jobs {
            for &problem in &job.serves {
                let path = self.path(bench, problem, variant(bench, amds, job, problem));
                let Ok(bytes) = fs::read(&path) else { continue };
                if !Logic::parse("", &bytes).is_ok_and(|logic| logic.modelled) {
                    return Err(Error::bad_input(format!("{} is there already", path.display()))
                        .reason("it is no prediction, so it could not be made again")
                        .hint("pass another `--out` and join the two with `logic merge`, or `--force`"));
                }
            }
        }
        Ok(())
    }

    /// One compact file has every problem type, so one with fewer must not replace it.
    fn refuse_to_lose_tables<'a>(
        &self,
        bench: &Workbench<'_>,
        jobs: impl Iterator<Item = &'a Job>,
    ) -> Result<()> {
        let path = self.compact_path(bench);
        let old = fs::read(&path).ok().and_then(|bytes| ShippedTuning::parse("", &bytes).ok());
        let tuned = BTreeSet::from_iter(jobs.flat_map(|job| &job.serves));
        let mut had = old.iter().flat_map(|old| &old.tables).flat_map(|table| &table.problem_types);
        match had.find(|problem| !tuned.contains(problem)) {
            None => Ok(()),
            Some(lost) => Err(Error::bad_input(format!("{} is there already", path.display()))
                .reason(format!("it has a table for {lost}, which this run would not write"))
                .hint("pass another `--out`, or drop `--types`, or pass `--force`")),
        }
    }

    fn compact_path(&self, bench: &Workbench<'_>) -> PathBuf {
        self.out.join(format!("{}.toml", bench.target.processor().name))
    }

    pub(super) fn write(
        &self,
        bench: &Workbench<'_>,
        amds: &[LogicFile],
        results: &[Searched],
    ) -> Result<Vec<Tuned>> {
        let mut output = LogicOutput::new(bench.engine, &self.out);
        // Such a file may have rows that a GPU timed, among predicted ones.
        output.adopts_unrecorded = false;
        let compact_path = self.compact_path(bench);
        let mut summaries = Vec::new();
        for searched in results {
            let mut files = Vec::new();
            if self.compact {
                files.push(compact_path.clone());
            } else {
                for &problem in &searched.job.serves {
                    let variant = variant(bench, amds, &searched.job, problem);
                    let path = self.path(bench, problem, variant);
                    output.add(&path, &searched.document(bench, problem, variant)?, &[])?;
                    files.push(path);
                }
            }
            summaries.push(searched.summary(bench, &files));
        }
        if self.compact {
            let tuning = ShippedTuning {
                device: bench.model.gpu.device.name.clone(),
                grids: bench.grids(),
                tables: results.iter().map(|searched| searched.table(bench)).collect(),
            };
            output.add_text(&compact_path, tuning.to_toml());
        }
        output.write("`tune`", |_| self.force)?;
        Ok(summaries)
    }

    fn path(&self, bench: &Workbench<'_>, problem: ProblemType, variant: Variant) -> PathBuf {
        self.out.join(logic_file_name(&bench.target.processor().name, problem, variant))
    }
}

/// Sizes that a user named get a table for those sizes alone, so that all others keep their kernels.
fn variant(bench: &Workbench<'_>, amds: &[LogicFile], job: &Job, problem: ProblemType) -> Variant {
    let devices = AmdTuning::of(amds, problem, Alternate::Off, bench).devices;
    Variant { exact: !job.sizes.is_empty(), alternate: job.alternate, ..devices }
}

impl Searched {
    /// The picked designs, and each size's position among them.
    fn kernels(&self) -> (Vec<Design>, Vec<usize>) {
        let picked = || self.found.picks.iter().map(|pick| pick.design);
        let kernels = Vec::from_iter(BTreeSet::from_iter(picked()));
        let positions = picked().filter_map(|design| kernels.binary_search(&design).ok()).collect();
        (kernels, positions)
    }

    fn call(&self, size: Size) -> Call {
        Call::new(self.job.problem, size.sides(), size.batches())
    }

    fn gigaflops(&self, size: Size, pick: &Pick) -> f64 {
        six_figures(self.call(size).operations() / pick.time / 1000.0)
    }

    fn document(
        &self,
        bench: &Workbench<'_>,
        problem: ProblemType,
        variant: Variant,
    ) -> Result<Document> {
        let processor = bench.target.processor();
        let mut tunings = Vec::new();
        let mut rows = Vec::new();
        for (&size, pick) in self.sizes.iter().zip(&self.found.picks) {
            let mut tuning = pick.design.tuning(problem.types, processor);
            if !variant.exact {
                tuning.scope = Grid::scope(size.batches());
            }
            let position =
                tunings.iter().position(|known: &Tuning| *known == tuning).unwrap_or_else(|| {
                    tunings.push(tuning);
                    tunings.len() - 1
                });
            rows.push(TunedSize::new(
                size.sides(),
                size.batches(),
                position,
                self.gigaflops(size, pick),
            ));
        }
        let document =
            Document::compose("the result", &processor.name, problem, variant.alternate, &tunings)?;
        Ok(document.with_table(&processor.name, variant, rows, bench.gpu.is_none()))
    }

    fn table(&self, bench: &Workbench<'_>) -> ShippedTable {
        // Where the model's error is unknown, AMD's tile always stays.
        let margin = 1.0 + 2.0 * bench.model.median_error().unwrap_or(f64::INFINITY);
        let (kernels, positions) = self.kernels();
        let row = |(pick, kernel): (&Pick, usize)| ShippedRow {
            kernel,
            beats_amd: pick.incumbent_spills
                || pick.incumbent_time.is_some_and(|amds| amds > margin * pick.time),
        };
        ShippedTable {
            problem_types: self.job.serves.clone(),
            compared_with: self.amd.fingerprint.clone(),
            kernels,
            rows: self.found.picks.iter().zip(positions).map(row).collect(),
        }
    }

    fn summary(&self, bench: &Workbench<'_>, files: &[PathBuf]) -> Tuned {
        let row = |(&size, pick): (&Size, &Pick)| TunedRow {
            size,
            kernel: pick.kernel.clone(),
            microseconds: pick.time,
            gigaflops: self.gigaflops(size, pick),
            roofline: bench.model.roofline_microseconds(&self.call(size)) / pick.time,
            best_microseconds: pick.best_time,
            amd_tile_microseconds: pick.incumbent_time,
        };
        Tuned {
            problem_type: self.job.problem.to_string(),
            files: files.iter().map(|path| path.display().to_string()).collect(),
            candidates: self.found.candidates,
            kernels: self.kernels().0.len(),
            sizes: self.sizes.iter().zip(&self.found.picks).map(row).collect(),
        }
    }
}
