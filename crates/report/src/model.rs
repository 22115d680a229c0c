//! `compatibility.json`, which is also what the page carries.
//!
//! Most cells say the same as some other, so a grid holds indexes of answers, and an answer holds
//! indexes of sentences.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use rocsmith_catalog::ShippedSet;
use rocsmith_diagnostic::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::distro::Distro;
use crate::hardware::Run;
use crate::input;
use crate::library::Library;
use crate::recipes::{RecipeBuild, SuiteRun};
use crate::speed::Speed;
use crate::test_level::TestLevel;

/// In a sentence or a command, stands for the GPU.
pub(crate) const TARGET: &str = "$target";
/// In a command, stands for the compiler's version.
pub(crate) const COLUMN: &str = "$column";

/// Every answer, and the evidence for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub(crate) schema: u32,
    pub(crate) rocsmith: String,
    pub(crate) revision: Option<String>,
    pub(crate) overlays: Vec<String>,
    pub(crate) gpus: Vec<Gpu>,
    pub(crate) tables: Vec<Table>,
    /// By row, then by column.
    pub(crate) grids: Vec<Vec<Vec<usize>>>,
    pub(crate) answers: Vec<Answer<usize>>,
    pub(crate) sentences: Vec<String>,
    pub(crate) libraries: Vec<Library>,
    pub(crate) hardware: Vec<Run>,
    #[serde(default)]
    pub(crate) speeds: Vec<Speed>,
    #[serde(default)]
    pub(crate) predictions: Vec<Speed>,
    #[serde(default)]
    pub(crate) distros: Vec<Distro>,
    #[serde(default)]
    pub(crate) shipped_sets: Vec<ShippedSet>,
    #[serde(default)]
    pub(crate) recipes: Vec<RecipeBuild>,
    #[serde(default)]
    pub(crate) suites: Vec<SuiteRun>,
    /// Plain words for the IDs of patches and for Tensile's names of types.
    #[serde(default)]
    pub(crate) meanings: BTreeMap<String, String>,
    /// The words that a search for a GPU passes over.
    #[serde(default)]
    pub(crate) retail_words: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Gpu {
    pub name: String,
    pub architecture: String,
    pub products: Vec<String>,
    #[serde(default)]
    pub code_names: Vec<String>,
    #[serde(default)]
    pub families: Vec<String>,
    pub members: Vec<String>,
    pub buildable: bool,
}

/// One component against one line of compilers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Table {
    pub component: String,
    pub description: String,
    pub compiler: String,
    pub compiler_description: String,
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    /// The grid of each GPU.
    pub grids: BTreeMap<String, usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Row {
    pub name: String,
    /// What a mixed set holds. `None` for a ROCm release.
    pub mix: Option<String>,
    pub command: String,
}

/// What a cell says. `S` is a sentence, or the index of one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(bound(deserialize = "S: Deserialize<'de> + Default"))]
pub(crate) struct Answer<S> {
    pub verdict: Verdict,
    pub evidence: TestLevel,
    /// A library of this set failed on a GPU.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub disputed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<S>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<S>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<S>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<S>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grounds: Vec<S>,
    /// What builds the set, if the stacks supply it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<S>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Yes,
    Patches,
    No,
    Unknown,
}

impl Table {
    /// Such as `gemm with llvm`. No two tables of a report have the same.
    pub(crate) fn title(&self) -> String {
        format!("{} with {}", self.component, self.compiler)
    }
}

impl<S> Answer<S> {
    fn lists(&self) -> [&Vec<S>; 6] {
        [&self.set, &self.patches, &self.reasons, &self.hints, &self.grounds, &self.commands]
    }

    pub(crate) fn map<T>(&self, mut each: impl FnMut(&S) -> T) -> Answer<T> {
        let [set, patches, reasons, hints, grounds, commands] =
            self.lists().map(|list| list.iter().map(&mut each).collect());
        let Self { verdict, evidence, disputed, .. } = *self;
        Answer { verdict, evidence, disputed, set, patches, reasons, hints, grounds, commands }
    }
}

impl Report {
    /// Reads the JSON of an earlier report.
    pub fn read(path: &Path) -> Result<Self> {
        let report = input::read(path, input::MAX_REPORT_BYTES).and_then(input::convert::<Self>);
        let report = report.and_then(|report| match report.is_whole() {
            true => Ok(report),
            false => Err(Error::bad_input("it refers to a grid, answer or sentence that it lacks")),
        });
        report.map_err(|error| {
            error
                .context(format!("cannot read {} as a compatibility report", path.display()))
                .hint("name the compatibility.json that `report` wrote")
        })
    }

    /// `compatibility.json`.
    pub fn json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string") + "\n"
    }

    fn is_whole(&self) -> bool {
        let fits = |table: &Table, grid: &Vec<Vec<usize>>| {
            grid.len() == table.rows.len()
                && grid.iter().all(|row| row.len() == table.columns.len())
        };
        let has_grids = |table: &Table| {
            self.gpus.iter().all(|gpu| table.grids.contains_key(&gpu.name))
                && table
                    .grids
                    .values()
                    .all(|at| self.grids.get(*at).is_some_and(|grid| fits(table, grid)))
        };
        let mut sentences = self.answers.iter().flat_map(Answer::lists).flatten();
        self.tables.iter().all(has_grids)
            && self.grids.iter().flatten().flatten().all(|at| *at < self.answers.len())
            && sentences.all(|at| *at < self.sentences.len())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Yes => "yes",
            Self::Patches => "yes with patches",
            Self::No => "no",
            Self::Unknown => "unknown",
        })
    }
}
