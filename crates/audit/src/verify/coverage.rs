//! Which problem types a GPU has tuning for, what that rests on, and the table that shows it.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::ProblemType;
use rocsmith_gemm::{Assessment, Basis};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::text::{columns, listed};

/// For each problem type that was asked for, the tuning that serves it, if any does.
#[derive(Debug, Clone, Default)]
pub(crate) struct Coverage(BTreeMap<ProblemType, Option<Assessment>>);

impl Coverage {
    /// Those of `wanted` that are `served` have the default tuning, until [`Self::set_tuned`].
    pub(super) fn new(wanted: &[ProblemType], served: &[ProblemType]) -> Self {
        let tuning = |problem| served.contains(problem).then(|| Assessment::of(Basis::Default));
        Self(wanted.iter().map(|problem| (*problem, tuning(problem))).collect())
    }

    /// `tuned` has the problem types with a size table of their own.
    pub(super) fn set_tuned(&mut self, tuned: BTreeMap<ProblemType, Assessment>) {
        for (problem, assessment) in tuned {
            if let Some(Some(known)) = self.0.get_mut(&problem) {
                *known = assessment;
            }
        }
    }

    /// In words, if any problem type is served.
    pub(super) fn summary(&self) -> Option<String> {
        let served = || self.0.values().flatten();
        served().next().map(|_| Assessment::summarise(served()))
    }
}

/// Two fields of a GPU: whether each problem type has a table of its own, and what that rests on.
impl Serialize for Coverage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut covers = BTreeMap::new();
        let mut tuning = BTreeMap::new();
        for (problem, assessment) in &self.0 {
            let cover = match assessment {
                None => "missing",
                Some(assessment) if assessment.basis == Basis::Default => "fallback",
                Some(_) => "tuned",
            };
            covers.insert(problem.to_string(), cover);
            tuning.extend(assessment.as_ref().map(|assessment| (problem.to_string(), assessment)));
        }
        let mut fields = serializer.serialize_map(Some(2))?;
        fields.serialize_entry("coverage", &covers)?;
        fields.serialize_entry("tuning", &tuning)?;
        fields.end()
    }
}

/// A row for each GPU, and a column for each set of types.
pub(super) fn table(gpus: &[(String, &Coverage)]) -> String {
    let all = gpus.iter().flat_map(|(_, coverage)| coverage.0.keys());
    let type_sets = BTreeSet::from_iter(all.map(|problem| problem.types));
    let mut rows = vec![vec![String::new()]];
    rows[0].extend(type_sets.iter().map(ToString::to_string));
    let mut abbreviated = BTreeSet::new();
    for (name, coverage) in gpus {
        let mut row = vec![name.clone()];
        for &types in &type_sets {
            let mut counts = BTreeMap::<_, usize>::new();
            for (_, tuning) in coverage.0.iter().filter(|(problem, _)| problem.types == types) {
                let word =
                    tuning.as_ref().map_or("missing".into(), |found| found.basis.to_string());
                *counts.entry(word).or_default() += 1;
            }
            if counts.len() <= 1 {
                row.push(counts.into_keys().collect());
                continue;
            }
            let parts = counts.iter().map(|(word, count)| format!("{count}{}", initial(word)));
            row.push(Vec::from_iter(parts).join(" "));
            abbreviated.extend(counts.into_keys());
        }
        rows.push(row);
    }
    let mut text = columns(&rows, "");
    if !abbreviated.is_empty() {
        let legend = abbreviated.iter().map(|word| format!("{} {word}", initial(word)));
        text += &format!("Where transposes and batch modes differ: {}\n", listed(legend));
    }
    text
}

/// A word's first letter, unless `measured` has that already.
fn initial(word: &str) -> &str {
    if word == "missing" { "x" } else { &word[..1] }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two problem types that share a column.
    fn two_of_a_kind() -> Vec<ProblemType> {
        let all = ProblemType::all();
        all.iter().filter(|problem| problem.types == all[0].types).take(2).copied().collect()
    }

    #[test]
    fn tuning_does_not_make_up_for_a_missing_problem_type() {
        let wanted = two_of_a_kind();
        let mut coverage = Coverage::new(&wanted, &[]);
        coverage.set_tuned([(wanted[0], Assessment::of(Basis::Copied))].into());
        assert_eq!(coverage.summary(), None);
    }

    #[test]
    fn a_mixed_cell_is_abbreviated_and_explained() {
        let wanted = two_of_a_kind();
        let text = table(&[("gfx1100".into(), &Coverage::new(&wanted, &wanted[..1]))]);
        assert!(text.contains("1x") && text.contains("x missing"), "{text}");
        let text = table(&[("gfx1100".into(), &Coverage::new(&wanted, &wanted))]);
        assert!(!text.contains("differ"), "{text}");
    }
}
