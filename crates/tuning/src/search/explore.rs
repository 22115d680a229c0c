//! Searches the templates' parameters for one problem type.
//!
//! It opens with the designs that the estimate likes best, or with a like problem type's winners.
//! At a few *anchor* sizes it then tries small changes to the leader. Last, it runs the most
//! promising of all those kernels at every size.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::{Alternate, Document, InstalledTile, ProblemType, Tuning};
use rocsmith_gemm::{Design, LogicFile};
use rocsmith_kernel_check::Selection;
use serde::{Deserialize, Serialize};

use super::estimate::{Estimator, Rates};
use super::fewest::fewest_kernels;
use super::field::{Field, Workbench};
use super::opening::Opening;
use super::scoreboard::{Scoreboard, distance};
use super::space::Space;
use crate::size::Size;

/// The kinds of size at which leaders are improved, each with how many changes are tried in a
/// round: large, skinny each way, middling, deep, and shallow.
const ANCHORS: [([u32; 3], usize); 7] = [
    ([4096, 4096, 4096], 7),
    ([2048, 2048, 1024], 4),
    ([4096, 8, 4096], 4),
    ([8, 4096, 4096], 3),
    ([512, 512, 1024], 3),
    ([128, 128, 4096], 3),
    ([4096, 4096, 128], 2),
];
/// The rounds of changes in a search from nothing. One that starts from winners has a single round,
/// of a third as many changes.
const ROUNDS: usize = 2;
/// The most of its own designs that a search opens with, and the most of other libraries'.
const OPENING: usize = 14;
const OPENING_OF_OTHERS: usize = 3;
/// The most sizes for which designs are estimated in the opening.
const SAMPLED_SIZES: usize = 64;
/// A leader that is this near to what the device allows is not changed.
const NEAR_THE_FLOOR: f64 = 1.08;
/// A change is not tried if it is estimated to be this much slower.
const HOPELESS: f64 = 1.10;

/// What a search starts from.
#[derive(Debug)]
pub(crate) struct Start<'a> {
    pub problem: ProblemType,
    pub alternate: Alternate,
    pub sizes: &'a [Size],
    /// How often each size is called.
    pub calls: &'a [f64],
    /// The winners of a like problem type, if one has been searched.
    pub seeds: &'a [Design],
    /// The solutions in AMD's logic files.
    pub amds: &'a BTreeSet<Design>,
    /// The tiles of installed libraries.
    pub installed: &'a BTreeSet<InstalledTile>,
    /// How many kernels may be picked.
    pub most_kernels: usize,
    /// For each size, the choice of a table that AMD measured on this GPU.
    pub incumbents: &'a [Option<Design>],
}

/// What a search found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Exploration {
    /// How many kernels were built and checked.
    pub candidates: usize,
    /// One for each size.
    pub picks: Vec<Pick>,
}

/// The result for one size. Times are in microseconds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Pick {
    pub design: Design,
    pub kernel: String,
    pub time: f64,
    /// Of the fastest candidate.
    pub best_time: f64,
    /// Of the incumbent, if there is one and it has a time.
    pub incumbent_time: Option<f64>,
    /// Whether the incumbent runs out of registers in our templates.
    pub incumbent_spills: bool,
}

pub(crate) fn explore(bench: &Workbench<'_>, start: &Start<'_>) -> Result<Exploration> {
    let Start { problem, sizes, .. } = *start;
    let may_split = bench.resolved.rocblas.can_split_k(problem);
    let mut search = Search {
        bench,
        start,
        space: Space { problem, processor: bench.target.processor(), may_split },
        estimator: Estimator::new(bench.model, problem),
        designs: Vec::new(),
        board: Scoreboard::new(sizes),
    };
    Field::with(bench, problem, |field| {
        search.open(field)?;
        if start.seeds.is_empty() {
            for _ in 0..ROUNDS {
                search.improve_leaders(field, 1)?;
            }
        } else {
            search.improve_leaders(field, 3)?;
        }
        search.run_everywhere(field)?;
        search.run_incumbents(field)?;
        search.pick(field)
    })
}

struct Search<'a> {
    bench: &'a Workbench<'a>,
    start: &'a Start<'a>,
    space: Space<'a>,
    estimator: Estimator<'a>,
    /// The candidates so far, in the order of the field and of the board.
    designs: Vec<Design>,
    board: Scoreboard,
}

impl Search<'_> {
    fn open(&mut self, field: &mut Field<'_, '_>) -> Result<()> {
        let Start { seeds, amds, installed, incumbents, .. } = *self.start;
        let chooser =
            Opening { space: &self.space, estimator: &self.estimator, sizes: self.sampled_sizes() };
        let mut opening =
            Vec::from_iter(seeds.iter().copied().filter(|seed| self.space.admit(seed).is_some()));
        let others =
            amds.iter().copied().chain(installed.iter().flat_map(|tile| self.space.like(tile)));
        let others = Vec::from_iter(others);
        if opening.is_empty() {
            opening = chooser.most_useful(&[], self.space.own(), OPENING);
            opening.extend(chooser.most_useful(&[], others, OPENING_OF_OTHERS));
        } else {
            // The other transposes can want other shapes.
            let more = chooser.most_useful(
                &opening,
                [others, self.space.own()].concat(),
                OPENING_OF_OTHERS,
            );
            opening.extend(more);
        }
        opening.extend(self.anchors().into_keys().filter_map(|size| incumbents[size]));
        self.enter(field, opening.iter().copied())?;

        // Each runs where it is expected to do best, which corrects its other guesses too.
        for kernel in
            opening.iter().filter_map(|&design| self.number_of(design)).collect::<Vec<_>>()
        {
            if let Some(size) = self.most_promising_size(kernel) {
                self.board.run(field, kernel, size)?;
            }
        }
        for (size, _) in self.anchors() {
            self.board.settle(field, size, 4, 1.15)?;
        }
        Ok(())
    }

    /// Tries changes to the leader at each anchor: the usual number, divided by `thrift`.
    fn improve_leaders(&mut self, field: &mut Field<'_, '_>, thrift: usize) -> Result<()> {
        let mut trials = Vec::new();
        for (size, count) in self.anchors() {
            let Some(&(leader, time)) = self.board.ranking(size).first() else { continue };
            if time > NEAR_THE_FLOOR * self.estimator.floor(self.start.sizes[size]) {
                let changes = self.changes(self.designs[leader], self.start.sizes[size]);
                trials.extend(
                    changes.into_iter().take(count.div_ceil(thrift)).map(|design| (size, design)),
                );
            }
        }
        self.try_out(field, &trials)?;
        for (size, _) in self.anchors() {
            self.board.settle(field, size, 2, 1.02)?;
        }
        Ok(())
    }

    /// Of each kind of change to `leader`, the untried one with the best estimate at `size`. The
    /// kinds that promise a clear gain come first.
    fn changes(&self, leader: Design, size: Size) -> Vec<Design> {
        let estimate = |design: Design| {
            self.rates(design)
                .map_or(f64::INFINITY, |rates| self.estimator.microseconds(&rates, size))
        };
        let now = estimate(leader);
        let best_of = |group: BTreeSet<Design>| {
            let untried = group.into_iter().filter(|design| !self.designs.contains(design));
            untried
                .map(|design| (design, estimate(design)))
                .min_by(|left, right| left.1.total_cmp(&right.1))
        };
        let mut changes =
            Vec::from_iter(self.space.neighbours(leader).into_iter().filter_map(best_of));
        changes.retain(|(_, time)| *time < HOPELESS * now);
        changes.sort_by_key(|(_, time)| *time > 0.97 * now);
        changes.into_iter().map(|(design, _)| design).collect()
    }

    fn run_everywhere(&mut self, field: &mut Field<'_, '_>) -> Result<()> {
        // With few sizes, each can afford more candidates.
        let most = if self.start.sizes.len() > SAMPLED_SIZES { 2 } else { 6 };
        for (position, size) in self.start.sizes.iter().enumerate() {
            self.board.settle(field, position, most, 1.0)?;
            if self.board.best(position).is_infinite() {
                let headline = format!("no kernel for {} has a time at {size}", self.start.problem);
                return Err(field
                    .first_failure
                    .take()
                    .map_or(Error::failed(&headline), |why| why.context(&headline)));
            }
        }
        Ok(())
    }

    /// AMD's choice runs at each size for which it has measured one.
    fn run_incumbents(&mut self, field: &mut Field<'_, '_>) -> Result<()> {
        let incumbents = self.start.incumbents.iter().enumerate();
        let trials =
            Vec::from_iter(incumbents.filter_map(|(size, design)| Some((size, (*design)?))));
        self.try_out(field, &trials)
    }

    /// Runs each design at the size beside it.
    fn try_out(&mut self, field: &mut Field<'_, '_>, trials: &[(usize, Design)]) -> Result<()> {
        self.enter(field, trials.iter().map(|(_, design)| *design))?;
        for &(size, design) in trials {
            if let Some(kernel) = self.number_of(design) {
                self.board.run(field, kernel, size)?;
            }
        }
        Ok(())
    }

    /// The model picks, or makes the short list from which the GPU does.
    fn pick(&mut self, field: &mut Field<'_, '_>) -> Result<Exploration> {
        let winners = match self.bench.gpu {
            None => {
                fewest_kernels(&mut self.board, field, self.start.calls, self.start.most_kernels)?
            }
            Some(gpu) => {
                let mut timer = |kernel, size| field.time(gpu, kernel, size);
                self.board = self.board.short_list_on(&mut timer)?;
                fewest_kernels(
                    &mut self.board,
                    &mut timer,
                    self.start.calls,
                    self.start.most_kernels,
                )?
            }
        };
        let pick = |(size, &kernel): (usize, &usize)| {
            let incumbent = self.start.incumbents[size].and_then(|design| self.number_of(design));
            let times = incumbent.and_then(|kernel| self.board.times(kernel, size));
            Pick {
                design: self.designs[kernel],
                kernel: field.solution(kernel).name.clone(),
                time: self.board.expected(kernel, size),
                best_time: self.board.best(size),
                incumbent_spills: incumbent.is_some_and(|kernel| field.is_ruled_out(kernel)),
                incumbent_time: times.map(|times| times.usual).filter(|time| time.is_finite()),
            }
        };
        Ok(Exploration {
            candidates: self.designs.len(),
            picks: winners.iter().enumerate().map(pick).collect(),
        })
    }

    /// Builds and checks those of `designs` that are new.
    fn enter(
        &mut self,
        field: &mut Field<'_, '_>,
        designs: impl Iterator<Item = Design>,
    ) -> Result<()> {
        let mut designs = BTreeSet::from_iter(designs);
        designs.retain(|design| !self.designs.contains(design));
        if designs.is_empty() {
            return Ok(());
        }
        let Start { problem, alternate, sizes, .. } = *self.start;
        let processor = self.space.processor;
        let tunings: Vec<Tuning> =
            designs.iter().map(|design| design.tuning(problem.types, processor)).collect();
        let name = "the candidates";
        let logic =
            Document::compose(name, &processor.name, problem, alternate, &tunings)?.into_logic();
        field.enter(&LogicFile::new(name, logic, Digest::of(&[])), Selection::Census)?;
        for design in designs {
            field.rule_out_if_it_spills(self.designs.len())?;
            let rates = self.rates(design);
            let estimate = |&size: &Size| {
                rates.map_or(f64::INFINITY, |rates| self.estimator.microseconds(&rates, size))
            };
            self.board.add(sizes.iter().map(estimate));
            self.designs.push(design);
        }
        Ok(())
    }

    fn rates(&self, design: Design) -> Option<Rates> {
        let needs = design.needs(self.start.problem, self.space.processor).ok()?;
        Some(self.estimator.rates(design, &needs))
    }

    fn number_of(&self, design: Design) -> Option<usize> {
        self.designs.iter().position(|known| *known == design)
    }

    /// The size at which `kernel` is expected to be furthest ahead of the others.
    fn most_promising_size(&self, kernel: usize) -> Option<usize> {
        let regret = |size: usize| {
            let others = (0..self.designs.len()).filter(|&other| other != kernel);
            let best =
                others.map(|other| self.board.expected(other, size)).fold(f64::MAX, f64::min);
            (size, self.board.expected(kernel, size) / best)
        };
        let regrets =
            (0..self.start.sizes.len()).map(regret).filter(|(_, regret)| regret.is_finite());
        regrets.min_by(|left, right| left.1.total_cmp(&right.1)).map(|(size, _)| size)
    }

    /// The sizes that are nearest to the [`ANCHORS`], each with its number of changes.
    fn anchors(&self) -> BTreeMap<usize, usize> {
        let sizes = self.start.sizes;
        let mut anchors = BTreeMap::new();
        for (sides, count) in ANCHORS {
            let [m, n, k] = sides.map(|side| f64::from(side).log2());
            let unlike = |size: &usize| distance(&sizes[*size].logarithms(), &[m, n, k, 0.0]);
            let nearest =
                (0..sizes.len()).min_by(|left, right| unlike(left).total_cmp(&unlike(right)));
            // A size that stands for several kinds gets the changes of all.
            if let Some(size) = nearest {
                *anchors.entry(size).or_default() += count;
            }
        }
        anchors
    }

    /// The anchors, and others at an even step.
    fn sampled_sizes(&self) -> Vec<Size> {
        let sizes = self.start.sizes;
        let spread = (0..sizes.len()).step_by(sizes.len().div_ceil(SAMPLED_SIZES));
        BTreeSet::from_iter(spread.chain(self.anchors().into_keys()))
            .into_iter()
            .map(|size| sizes[size])
            .collect()
    }
}
