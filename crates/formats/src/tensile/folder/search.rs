//! How rocBLAS goes down a library's tree to a solution.

use std::collections::BTreeMap;

use super::shard::Shard;
use crate::tensile::call::Call;
use crate::tensile::library::{Library, Property, Solution, TableRow};
use crate::tensile::predicate::Predicate;
use crate::tensile::problem::Op;

pub(super) struct Search<'a, 'c> {
    pub shards: &'a BTreeMap<String, Shard>,
    pub processor: &'a str,
    pub call: &'c Call,
    pub compute_units: u32,
    pub is_apu: bool,
}

impl<'a> Search<'a, '_> {
    pub(super) fn within(
        &self,
        node: &Library,
        shard: Option<&'a Shard>,
    ) -> Option<(&'a Shard, &'a Solution)> {
        match node {
            Library::Hardware { rows } | Library::Problem { rows } => rows
                .iter()
                .filter(|row| self.holds(&row.predicate))
                .find_map(|row| self.within(&row.library, shard)),
            Library::ProblemMap { map, .. } => {
                self.within(map.get(&Op::identifier(self.call.problem.ops))?, shard)
            }
            // Only the entry file may name others, so a cycle cannot form.
            Library::Placeholder { .. } if shard.is_some() => None,
            Library::Placeholder { value } => {
                let next = self.shards.get(value)?;
                self.within(&next.file.library, Some(next))
            }
            Library::Matching { properties, table, distance: kind } => {
                let shard = shard?;
                let mut rows = table.iter().map(|row| (distance(properties, row, self.call), row));
                if kind == "Equality" {
                    return self.suited(shard, rows.find(|(distance, _)| *distance == 0)?.1.index);
                }
                // Distances are cheap and predicates are not, so only a better row is tried.
                let mut best = None;
                for (distance, row) in rows {
                    let better = |&(least, speed, _): &_| (distance, -row.speed) < (least, speed);
                    if best.as_ref().is_none_or(better)
                        && let Some(found) = self.suited(shard, row.index)
                    {
                        best = Some((distance, -row.speed, found));
                    }
                }
                best.map(|(.., found)| found)
            }
            Library::Single { index } => self.suited(shard?, *index),
            Library::DecisionTree { .. } => None,
        }
    }

    fn holds(&self, predicate: &Predicate) -> bool {
        match predicate {
            Predicate::IsApu { value } => (*value != 0) == self.is_apu,
            Predicate::AmdGpu { value } => self.holds(value),
            Predicate::And { value } => value.iter().all(|term| self.holds(term)),
            _ => predicate.holds_on(self.call, self.processor, self.compute_units),
        }
    }

    fn suited(&self, shard: &'a Shard, index: u32) -> Option<(&'a Shard, &'a Solution)> {
        let solution = shard.solution(index)?;
        (self.holds(&solution.hardware_predicate) && self.holds(&solution.problem_predicate))
            .then_some((shard, solution))
    }
}

/// The square of the Euclidean distance.
fn distance(properties: &[Property], row: &TableRow, call: &Call) -> u128 {
    let side = |(property, &key): (&Property, &u32)| {
        let wanted = match property {
            Property::FreeSizeA { .. } => call.size[0],
            Property::FreeSizeB { .. } => call.size[1],
            Property::BoundSize { .. } => call.size[2],
            Property::BatchSize { .. } => call.batches,
            Property::OperationIdentifier => key,
        };
        u128::from(wanted.abs_diff(key)).pow(2)
    };
    properties.iter().zip(&row.key).map(side).sum()
}
