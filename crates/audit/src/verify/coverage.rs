//! Which problem types a GPU has tuning for, and the table that shows it.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::{Folder, ProblemType};
use serde::{Serialize, Serializer};

/// In a library of one file nothing names the fallbacks, but none of their tables is longer.
const FALLBACK_ROWS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cover {
    Tuned,
    Fallback,
    Missing,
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
            let least = if folder.layout().lazy { 1 } else { FALLBACK_ROWS + 1 };
            for table in shard.file.library.tables().filter(|table| table.len() >= least) {
                let mut rows = BTreeMap::new();
                for problem in table.iter().filter_map(|row| shard.solution(row.index)?.problem()) {
                    *rows.entry(problem).or_insert(0) += 1;
                }
                tuned.extend(rows.into_iter().filter(|(_, rows)| *rows >= least).map(|it| it.0));
            }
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
                *counts.entry(["tuned", "fallback", "missing"][cover as usize]).or_insert(0) += 1;
            }
            is_mixed |= counts.len() > 1;
            let part = |(word, count): (&&str, _)| match counts.len() {
                1 => (*word).to_owned(),
                _ => format!("{count}{}", &word[..1]),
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
