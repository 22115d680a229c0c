//! Ranks one file's candidates at each size.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Call, Metric, Solution};
use rocsmith_gemm::LogicFile;
use rocsmith_kernel_check::Selection;
use serde::Serialize;

use crate::search::{Field, Judge, Scoreboard, Workbench};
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

        // The field numbers the kernels in the order of their positions in the file.
        let entered = BTreeSet::from_iter(lists.iter().flatten().copied());
        file.keep_solutions(&entered);
        let positions = Vec::from_iter(entered);
        let label = format!("ranking kernels for {}", file.logic.problem);
        Field::with(self.bench, file.logic.problem, |field| {
            field.enter(&file, Selection::All)?;
            let stage = self.bench.engine.progress().stage(label, sizes.len() as u64);
            let mut rankings = Vec::new();
            for (&size, list) in sizes.iter().zip(&lists) {
                let number = |position: &usize| positions.partition_point(|other| other < position);
                let board = self.score(field, size, &Vec::from_iter(list.iter().map(number)))?;
                rankings.push(self.rank(&board, list, &solutions));
                stage.tick(1);
            }
            Ok(rankings)
        })
    }

    /// A board with the times of these `kernels` of the field. The model predicts each, and a GPU
    /// times the best of them, the first, and those that the model cannot time.
    fn score(
        &self,
        field: &mut Field<'_, '_>,
        size: Size,
        kernels: &[usize],
    ) -> Result<Scoreboard> {
        let mut board = Scoreboard::new(&[size]);
        let mut model = |entry: usize, size| field.judge(kernels[entry], size, 0.0);
        for entry in 0..kernels.len() {
            board.add([f64::INFINITY]);
            board.run(&mut model, entry, 0)?;
        }
        let Some(gpu) = self.bench.gpu else {
            // A ranking that leaves out a kernel which the model cannot time would mislead.
            return field.first_failure.take().map_or(Ok(board), Err);
        };
        let mut timer = |entry: usize, size| field.time(gpu, kernels[entry], size);
        let mut timed = board.short_list_on(&mut timer)?;
        for entry in 0..kernels.len() {
            if entry == 0 || board.expected(entry, 0).is_infinite() {
                timed.run(&mut timer, entry, 0)?;
            }
        }
        Ok(timed)
    }

    /// `board` has one size, and the solutions at these `positions`.
    fn rank(&self, board: &Scoreboard, positions: &[usize], solutions: &[Solution]) -> Ranking {
        let size = board.sizes()[0];
        let candidate = |(entry, time): (usize, f64)| {
            let solution = &solutions[positions[entry]];
            Candidate {
                kernel: solution.name.clone(),
                solution: positions[entry],
                speed: self.speed(solution, size, time),
            }
        };
        let before = candidate((0, board.expected(0, 0))).speed;
        let mut candidates = Vec::from_iter(board.ranking(0).into_iter().map(candidate));
        candidates.sort_by(|left, right| right.speed.total_cmp(&left.speed));
        Ranking { size, gain: candidates[0].speed / before, candidates }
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
