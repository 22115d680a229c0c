//! Ranks one file's candidates at each size.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Call, Metric, Solution};
use rocsmith_gemm::LogicFile;
use rocsmith_kernel_check::Selection;
use serde::Serialize;

use crate::search::{Field, Scoreboard, Workbench};
use crate::size::{Conditions, Size, six_figures};

/// Ranks the solutions of the file `base`.
pub(super) struct Ranker<'a> {
    pub bench: &'a Workbench<'a>,
    pub base: &'a LogicFile,
    pub metric: Metric,
}

/// How the candidates did at one size.
#[derive(Debug, Clone, Serialize)]
pub struct Ranking {
    /// That size.
    pub size: Size,
    /// The best first. There is at least one.
    pub candidates: Vec<Candidate>,
    /// The best speed over that of the kernel which the size had before.
    pub gain: f64,
}

/// A solution that was tried.
#[derive(Debug, Clone, Serialize)]
pub struct Candidate {
    /// The name of its kernel.
    pub kernel: String,
    /// Its position in the file that it is from.
    pub(crate) solution: usize,
    /// In the [`unit`](crate::Retuned::unit) of its file.
    pub speed: f64,
}

impl Ranker<'_> {
    pub(super) fn run(
        &self,
        sizes: &BTreeSet<Size>,
        most: Option<NonZeroUsize>,
    ) -> Result<Vec<Ranking>> {
        // The winners will be this processor's own, even if they are from a fallback file.
        let mut file = self.base.clone();
        file.logic.processor = Some(self.bench.target.processor().name.clone());
        let solutions = file.solutions(self.bench.target)?;
        let sizes = Vec::from_iter(sizes.iter().copied());
        let most = most.map_or(usize::MAX, NonZeroUsize::get);
        let lists = sizes.iter().map(|&size| self.candidates(&solutions, size, most));
        let lists = lists.collect::<Result<Vec<_>>>()?;

        // The field and the board number the kernels in the order of their positions in the file.
        let entered = BTreeSet::from_iter(lists.iter().flatten().copied());
        file.keep_solutions(&entered);
        let positions = Vec::from_iter(entered);
        let number = |position: &usize| positions.partition_point(|other| other < position);
        let lists =
            Vec::from_iter(lists.iter().map(|list| Vec::from_iter(list.iter().map(number))));
        let board = Field::with(self.bench, file.logic.problem, |field| {
            field.enter(&file, Selection::All)?;
            self.score(field, &sizes, &lists, positions.len())
        })?;

        let rank = |(at, (&size, list)): (usize, (&Size, &Vec<usize>))| {
            let speed =
                |kernel: usize, time: f64| self.speed(&solutions[positions[kernel]], size, time);
            let candidate = |(kernel, time): (usize, f64)| Candidate {
                kernel: solutions[positions[kernel]].name.clone(),
                solution: positions[kernel],
                speed: speed(kernel, time),
            };
            let mut candidates = Vec::from_iter(board.ranking(at).into_iter().map(candidate));
            candidates.sort_by(|left, right| right.speed.total_cmp(&left.speed));
            let gain = candidates[0].speed / speed(list[0], board.expected(list[0], at));
            Ranking { size, candidates, gain }
        };
        Ok(sizes.iter().zip(&lists).enumerate().map(rank).collect())
    }

    /// The model predicts each size's list, and a GPU times the best of those.
    fn score(
        &self,
        field: &mut Field<'_, '_>,
        sizes: &[Size],
        lists: &[Vec<usize>],
        kernels: usize,
    ) -> Result<Scoreboard> {
        let mut board = Scoreboard::new(sizes);
        for _ in 0..kernels {
            board.add(sizes.iter().map(|_| f64::INFINITY));
        }
        let label = format!("ranking kernels for {}", self.base.logic.problem);
        let stage = self.bench.engine.progress().stage(label, sizes.len() as u64);
        for (size, list) in lists.iter().enumerate() {
            for &kernel in list {
                board.run(field, kernel, size)?;
            }
            stage.tick(1);
        }
        let Some(gpu) = self.bench.gpu else {
            // A ranking that leaves out a kernel which the model cannot time would mislead.
            return field.first_failure.take().map_or(Ok(board), Err);
        };
        let mut timer = |kernel, size| field.time(gpu, kernel, size);
        let mut timed = board.short_list_on(&mut timer)?;
        for (size, list) in lists.iter().enumerate() {
            let unpredicted =
                list.iter().filter(|&&kernel| board.expected(kernel, size).is_infinite());
            for &kernel in list[..1].iter().chain(unpredicted) {
                timed.run(&mut timer, kernel, size)?;
            }
        }
        Ok(timed)
    }

    /// The solutions to try at `size`, starting with the one that it has now.
    fn candidates(&self, solutions: &[Solution], size: Size, most: usize) -> Result<Vec<usize>> {
        let logic = &self.base.logic;
        let nearest = size.nearest_first(&logic.sizes).into_iter().map(|row| row.tuning);
        let mut seen = BTreeSet::new();
        let is_new_and_suits = |&position: &usize| {
            let Solution { name, size_mapping, problem_predicate, .. } = &solutions[position];
            let key = (name, size_mapping.work_group_mapping);
            if seen.contains(&key) {
                return false;
            }
            let demands = problem_predicate.demands();
            let conditions = Conditions { scalars: demands.scalars, in_place: demands.in_place };
            let call = conditions.call(logic.problem, logic.variant.alternate, size);
            problem_predicate.holds(&call, &self.bench.target.processor().name) && seen.insert(key)
        };
        let all = nearest.chain(0..solutions.len());
        let positions: Vec<_> = all.filter(is_new_and_suits).take(most).collect();
        if positions.is_empty() {
            return Err(Error::failed(format!(
                "no solution of {} takes the size {size}",
                self.base.name
            ))
            .hint("`logic show --size` says why"));
        }
        Ok(positions)
    }

    /// GFLOP/s, of the whole GPU or of each CU in use.
    fn speed(&self, solution: &Solution, size: Size, microseconds: f64) -> f64 {
        let call = Call::new(self.base.logic.problem, size.sides(), size.batches());
        let mapping = &solution.size_mapping;
        let tiles = |axis: usize| size.sides()[axis].div_ceil(mapping.macro_tile[axis].max(1));
        let factors = [tiles(0), tiles(1), mapping.global_split_u.max(1), size.batches()];
        let in_use =
            factors.map(f64::from).into_iter().product::<f64>().min(self.bench.units().into());
        let shared_by = if self.metric == Metric::CuEfficiency { in_use } else { 1.0 };
        six_figures(call.operations() / microseconds / 1000.0 / shared_by)
    }
}
