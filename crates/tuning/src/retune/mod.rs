//! Ranks the solutions of logic files again, for other sizes or another GPU.

mod rank;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Alternate, Document, Metric, ProblemType, TunedSize, Variant};
use rocsmith_gemm::{LogicFile, Source};
use serde::Serialize;

use self::rank::Ranker;
pub use self::rank::{Candidate, Ranking};
use crate::choice::is_for_device;
use crate::log::Workload;
use crate::output::{LogicOutput, is_one_file, logic_file_name};
use crate::search::Workbench;
use crate::size::Size;

/// What to retune, and how.
#[derive(Debug, Clone, Default)]
pub struct Retune {
    /// The sizes. A problem type with none gets those of the table that its candidates come from.
    pub workload: Workload,
    /// What to rank by.
    pub metric: Metric,
    /// How many kernels to try for each size: those of the nearest rows. `None` tries all.
    pub candidates: Option<NonZeroUsize>,
    /// Whether the result is for these sizes alone, and not for those near them.
    pub exact: bool,
    /// Whether the rows of other sizes are kept.
    pub keep: bool,
    /// Whether a file that is there may be replaced.
    pub force: bool,
    /// A `.yaml` file if there is one problem type, or else a folder.
    pub out: PathBuf,
}

/// One file that retuning wrote.
#[derive(Debug, Clone, Serialize)]
pub struct Retuned {
    /// Its path.
    pub file: String,
    /// The GEMM that it serves.
    pub problem_type: String,
    /// The devices and calls that it is for.
    pub variant: Variant,
    /// The file that the candidates are from.
    pub candidates_from: String,
    /// Whether any of its rows was modelled and not timed.
    pub modelled: bool,
    /// What a speed is in.
    pub unit: String,
    /// One for each size that was tuned.
    pub sizes: Vec<Ranking>,
}

/// The sizes for which one file has the candidates.
type Job<'a> = (&'a LogicFile, BTreeSet<Size>);

impl Retune {
    /// Builds and ranks the candidates that `files` have, and writes the winners.
    pub fn run(&self, bench: &Workbench<'_>, files: &[LogicFile]) -> Result<Vec<Retuned>> {
        let engine = bench.engine;
        let modelled = bench.gpu.is_none();
        let jobs = self.jobs(files, bench.units())?;
        let gpu = &bench.target.processor().name;
        let mut paths = jobs.iter().map(|(base, _)| self.path(gpu, base));
        if let Some(taken) = paths.find(|path| !self.force && path.exists()) {
            return Err(Error::bad_input(format!("{} is there already", taken.display()))
                .reason("its measurements would be lost")
                .hint("pass another `--out` and join the two with `logic merge`, or `--force`"));
        }
        let mut output = LogicOutput::for_flag(engine, &self.out)?;
        let mut all = Vec::new();
        for (base, sizes) in jobs {
            let ranker = Ranker { bench, base, metric: self.metric };
            let rankings = ranker.run(&sizes, self.candidates)?;
            let variant = self.variant(base);
            let old = if self.keep { &base.logic.sizes[..] } else { &[] };
            let mut rows = other_rows(old, &sizes, variant.exact);
            let has_modelled_rows = base.logic.modelled || base.predicted_rows() > 0;
            let modelled_rows = modelled || has_modelled_rows && !rows.is_empty();
            rows.extend(rankings.iter().map(|Ranking { size, candidates, .. }| {
                let best = &candidates[0];
                TunedSize::new(size.sides(), size.batches(), best.solution, best.speed)
            }));

            let document = match base.source {
                Source::Amd | Source::User => {
                    Document::parse(&base.name, &engine.store().read(&base.digest)?)?
                }
                // No text has the solutions of rocsmith's tuning.
                Source::Amended { .. } | Source::Rocsmith => Document::compose(
                    &base.name,
                    gpu,
                    base.logic.problem,
                    variant.alternate,
                    &base.logic.tunings,
                )?,
            };
            let document = document.with_table(gpu, variant, rows, modelled_rows);
            let path = self.path(gpu, base);
            output.add(&path, &document, &[base])?;
            all.push(Retuned {
                file: path.display().to_string(),
                problem_type: base.logic.problem.to_string(),
                variant,
                candidates_from: base.name.clone(),
                modelled: modelled_rows,
                unit: self.unit(),
                sizes: rankings,
            });
        }
        output.write("`logic retune`", |_| self.force)?;
        Ok(all)
    }

    /// Groups the workload by the file that has its candidates, on a GPU with so many CUs.
    fn jobs<'a>(&self, files: &'a [LogicFile], units: u32) -> Result<Vec<Job<'a>>> {
        let mut jobs: Vec<Job<'_>> = Vec::new();
        for (&(problem, alternate), sizes) in &self.workload {
            let base = self.base(files, problem, alternate, units)?;
            let mut sizes = sizes.clone();
            if sizes.is_empty() {
                sizes.extend(
                    base.logic.sizes.iter().filter_map(|row| Size::new(row.size, row.batches)),
                );
            }
            // Where there are no kernels for `fp16_alt_impl`, rocBLAS takes the plain ones.
            match jobs.iter_mut().find(|(other, _)| std::ptr::eq(*other, base)) {
                Some((_, others)) => others.extend(sizes),
                None => jobs.push((base, sizes)),
            }
        }
        if let Some((base, _)) = jobs.iter().find(|(_, sizes)| sizes.is_empty()) {
            return Err(Error::bad_input(format!("{} has no size to retune", base.name))
                .hint("pass `--size` or `--log`"));
        }
        if is_one_file(&self.out) && jobs.len() > 1 {
            let count = jobs.len();
            let out = self.out.display();
            return Err(Error::bad_input(format!("{count} problem types do not fit into {out}"))
                .reason("a logic file has one")
                .hint("pass a folder as `--out`, or choose one with `--types`"));
        }
        Ok(jobs)
    }

    /// The file whose solutions are tried: a user's, or else the one that rocBLAS would search.
    fn base<'a>(
        &self,
        files: &'a [LogicFile],
        problem: ProblemType,
        alternate: Alternate,
        units: u32,
    ) -> Result<&'a LogicFile> {
        let usable = files.iter().filter(|file| {
            let logic = &file.logic;
            let Variant { exact, metric, .. } = logic.variant;
            let serves = !exact && metric <= self.metric && is_for_device(logic.variant, units);
            let is_kind = logic.problem == problem && logic.variant.alternate <= alternate;
            is_kind && !logic.tunings.is_empty() && (file.is_users() || serves)
        });
        let best = usable.min_by_key(|file| {
            let logic = &file.logic;
            let variant = logic.variant;
            let is_special = variant.exact || !is_for_device(variant, units);
            let order = (logic.processor.is_none(), is_special, variant.precedence());
            (variant.alternate != alternate, !file.is_users(), order)
        });
        best.ok_or_else(|| Error::failed(format!("no logic file has solutions for {problem}")))
    }

    fn variant(&self, base: &LogicFile) -> Variant {
        let variant = base.logic.variant;
        Variant { metric: self.metric, exact: self.exact || variant.exact, ..variant }
    }

    fn path(&self, gpu: &str, base: &LogicFile) -> PathBuf {
        let name = logic_file_name(gpu, base.logic.problem, self.variant(base));
        if is_one_file(&self.out) { self.out.clone() } else { self.out.join(name) }
    }

    fn unit(&self) -> String {
        let each = if self.metric == Metric::CuEfficiency { ", for each CU in use" } else { "" };
        format!("GFLOP/s{each}")
    }
}

/// Those of `rows` that none of the `retuned` sizes replaces. Unless the table is `exact`, rocBLAS
/// finds a row without its batch count, so an old row with another count could tie with a new one.
fn other_rows(rows: &[TunedSize], retuned: &BTreeSet<Size>, exact: bool) -> Vec<TunedSize> {
    let key = |size: &Size| (size.sides(), exact.then_some(size.batches()));
    let replaced = BTreeSet::from_iter(retuned.iter().map(key));
    rows.iter().filter(|row| !replaced.contains(&key(&Size::of(row)))).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::{GENERAL, logic_file};

    #[test]
    fn a_row_with_another_batch_count_is_kept_only_in_an_exact_table() {
        let rows = [([8; 3], 1), ([8; 3], 4), ([9; 3], 1)]
            .map(|(sides, batches)| TunedSize::new(sides, batches, 0, 1.0));
        let retuned = BTreeSet::from([Size::of(&rows[0])]);
        assert_eq!(other_rows(&rows, &retuned, true), rows[1..]);
        assert_eq!(other_rows(&rows, &retuned, false), rows[2..]);
    }

    #[test]
    fn candidates_come_from_the_users_file_or_else_the_one_that_rocblas_searches() {
        let for_gpu = |name, gpu| logic_file(name, &GENERAL.replace("gfx1100", gpu));
        let mut files = vec![
            for_gpu("other device", "{Architecture: gfx1100, CUCount: 2}"),
            for_gpu("fallback", "fallback"),
            for_gpu("general", "gfx1100"),
            for_gpu("this device", "{Architecture: gfx1100, CUCount: 48}"),
            LogicFile { source: Source::User, ..for_gpu("user", "fallback") },
        ];
        let problem = files[0].logic.problem;
        for expected in ["user", "this device", "general", "fallback"] {
            let base = Retune::default().base(&files, problem, Alternate::Off, 48).unwrap();
            assert_eq!(base.name, expected);
            files.pop();
        }
        assert!(Retune::default().base(&files, problem, Alternate::Off, 48).is_err());
    }

    #[test]
    fn a_problem_type_with_no_sizes_gets_those_of_its_table() {
        let files = [logic_file("general", GENERAL)];
        let workload = [((files[0].logic.problem, Alternate::Off), BTreeSet::new())].into();
        let jobs = Retune { workload, ..Retune::default() }.jobs(&files, 48).unwrap();
        assert_eq!(Vec::from_iter(jobs[0].1.iter().map(Size::to_string)), ["8x8x8", "8x8x8x2"]);
    }
}
