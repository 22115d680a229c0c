//! Branch and bound over one choice for each component, and one of code object version.

use std::ops::Add;

use super::candidate::Candidate;
use super::question::{Member, Question};
use super::set::{Check, Set};
use crate::component::Support;

/// What is wrong with a set. Each field outweighs all that follow it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    broken: usize,
    unknown: usize,
    patches: usize,
    /// Components that are not at the preferred version.
    departures: usize,
    distance: usize,
    /// Steps down from the highest code object version.
    code_object: usize,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            broken: self.broken + other.broken,
            unknown: self.unknown + other.unknown,
            patches: self.patches + other.patches,
            departures: self.departures + other.departures,
            distance: self.distance + other.distance,
            code_object: self.code_object + other.code_object,
        }
    }
}

impl Cost {
    fn of<'s>(checks: impl IntoIterator<Item = Check<'s>>) -> Self {
        let mut cost = Self::default();
        for check in checks {
            match check.support() {
                Support::Yes(_) => {}
                Support::No => cost.broken += 1,
                Support::Unknown => cost.unknown += 1,
            }
        }
        cost
    }

    /// What a candidate costs whatever else is chosen.
    fn alone(question: &Question<'_>, member: &Member<'_>, candidate: &Candidate<'_>) -> Self {
        let checks =
            Check::between(candidate, candidate).chain(Check::targets(question, candidate));
        Self {
            patches: candidate.patches.len(),
            departures: member.preferred.iter().filter(|v| **v != candidate.version).count(),
            distance: member.distance(&candidate.version),
            ..Self::of(checks)
        }
    }
}

/// The cheapest set. Every member must have a version to offer.
pub(super) fn cheapest<'a>(question: &Question<'a>) -> Set<'a> {
    let candidates: Vec<_> = question.members.iter().map(|m| Candidate::all(question, m)).collect();
    let mut code_objects: Vec<_> = question.code_objects().into_iter().map(Some).collect();
    if code_objects.is_empty() {
        code_objects.push(None);
    }
    let mut search = Search { candidates: &candidates, code_object: None, best: None };
    let alone: Vec<Vec<_>> = (question.members.iter().zip(&candidates))
        .map(|(member, all)| all.iter().map(|c| Cost::alone(question, member, c)).collect())
        .collect();
    for (steps, code_object) in code_objects.into_iter().enumerate() {
        search.code_object = code_object;
        let open = alone.iter().zip(&candidates).enumerate().map(|(member, (costs, all))| {
            let check = |candidate| code_object.and_then(|v| Check::code_object(v, candidate));
            let costs = costs.iter().zip(all).map(|(cost, c)| *cost + Cost::of(check(c)));
            Open { member, choices: costs.zip(0..).collect() }
        });
        let spent = Cost { code_object: steps, ..Cost::default() };
        search.descend(open.collect(), spent, &mut vec![0; candidates.len()]);
    }
    search.best.expect("every member has a candidate").1
}

/// A member that is still to be chosen.
struct Open {
    member: usize,
    /// The index of each candidate, after its cost given the choices made so far.
    choices: Vec<(Cost, usize)>,
}

impl Open {
    fn least(&self) -> Cost {
        self.choices.iter().map(|(cost, _)| *cost).min().unwrap_or_default()
    }
}

struct Search<'s, 'a> {
    candidates: &'s [Vec<Candidate<'a>>],
    code_object: Option<u8>,
    best: Option<(Cost, Set<'a>)>,
}

impl Search<'_, '_> {
    fn can_improve(&self, cost: Cost) -> bool {
        self.best.as_ref().is_none_or(|(best, _)| cost < *best)
    }

    fn descend(&mut self, mut open: Vec<Open>, spent: Cost, chosen: &mut [usize]) {
        // The member with the fewest choices goes first, so that pins narrow the rest at once.
        let Some(next) = (0..open.len()).min_by_key(|index| open[*index].choices.len()) else {
            let candidates =
                self.candidates.iter().zip(chosen).map(|(all, index)| all[*index].clone());
            self.best = Some((
                spent,
                Set { candidates: candidates.collect(), code_object: self.code_object },
            ));
            return;
        };
        let Open { member, mut choices } = open.remove(next);
        let rest = open.iter().map(Open::least).fold(spent, Add::add);
        choices.sort();
        for (cost, index) in choices {
            if !self.can_improve(rest + cost) {
                break;
            }
            chosen[member] = index;
            let this = &self.candidates[member][index];
            let narrowed = open.iter().map(|Open { member, choices }| {
                let choices = choices.iter().map(|&(cost, index)| {
                    let other = &self.candidates[*member][index];
                    (
                        cost + Cost::of(
                            Check::between(this, other).chain(Check::between(other, this)),
                        ),
                        index,
                    )
                });
                Open { member: *member, choices: choices.collect() }
            });
            self.descend(narrowed.collect(), spent + cost, chosen);
        }
    }
}
