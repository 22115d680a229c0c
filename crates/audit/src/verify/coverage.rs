//! Which problem types a GPU has tuning for, and the table that shows it.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::{Folder, Library, Predicate, ProblemType};
use serde::{Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cover {
    Tuned,
    Fallback,
    Missing,
}

impl Cover {
    fn word(self) -> &'static str {
        match self {
            Self::Tuned => "tuned",
            Self::Fallback => "fallback",
            Self::Missing => "missing",
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Coverage(pub BTreeMap<ProblemType, Cover>);

impl Coverage {
    pub(super) fn none(wanted: &[ProblemType]) -> Self {
        Self(wanted.iter().map(|&problem| (problem, Cover::Missing)).collect())
    }

    pub(super) fn of(folder: &Folder, wanted: &[ProblemType], served: &[ProblemType]) -> Self {
        let mut tuned = BTreeSet::new();
        for shard in folder.shards().filter(|shard| !shard.stem.contains("fallback")) {
            let branches = match &shard.file.library {
                // In a library of one file, the fallbacks are the last branch, which any GPU takes.
                Library::Hardware { rows } if !folder.layout().lazy => {
                    let is_fallback =
                        rows.last().is_some_and(|it| it.predicate == Predicate::TruePred);
                    rows[..rows.len() - usize::from(is_fallback)]
                        .iter()
                        .map(|it| &it.library)
                        .collect()
                }
                whole => vec![whole],
            };
            let rows = branches.into_iter().flat_map(Library::table_rows);
            let indexes = BTreeSet::from_iter(rows.map(|row| row.index));
            tuned.extend(indexes.into_iter().filter_map(|index| shard.solution(index)?.problem()));
        }
        let cover = |problem| match (served.contains(problem), tuned.contains(problem)) {
            (true, true) => Cover::Tuned,
            (true, false) => Cover::Fallback,
            (false, _) => Cover::Missing,
        };
        Self(wanted.iter().map(|problem| (*problem, cover(problem))).collect())
    }
}

impl Serialize for Coverage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(problem, cover)| (problem.to_string(), cover)))
    }
}

/// A row for each GPU, and a column for each set of types.
pub(super) fn table(gpus: &[(String, &Coverage)]) -> String {
    let all = gpus.iter().flat_map(|(_, coverage)| coverage.0.keys());
    let columns = BTreeSet::from_iter(all.map(|problem| problem.types));
    let mut rows = vec![vec![String::new()]];
    rows[0].extend(columns.iter().map(ToString::to_string));
    let mut is_mixed = false;
    for (name, coverage) in gpus {
        let cells = columns.iter().map(|&types| {
            let mut counts = BTreeMap::new();
            for (_, &cover) in coverage.0.iter().filter(|(problem, _)| problem.types == types) {
                *counts.entry(cover).or_insert(0_usize) += 1;
            }
            is_mixed |= counts.len() > 1;
            let part = |(cover, count): (&Cover, &usize)| match counts.len() {
                1 => cover.word().to_owned(),
                _ => format!("{count}{}", &cover.word()[..1]),
            };
            Vec::from_iter(counts.iter().map(part)).join(" ")
        });
        rows.push([name.clone()].into_iter().chain(cells).collect());
    }
    let mut text = crate::columns(&rows, "");
    if is_mixed {
        text += "Where transposes and batch modes differ: t tuned, f fallback only, m missing\n";
    }
    text
}
