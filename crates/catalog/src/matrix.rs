//! A file of the builds that CI runs: stacks, components and targets, crossed.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::field::{NonEmpty, Text, strings};
use crate::read::{FileKind, Located, Problem, TomlFile, check_each};
use crate::target::TargetId;

const MAX_CELLS: usize = 10_000;

/// One build.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MatrixCell {
    /// Its stack.
    pub stack: String,
    /// What is built.
    pub component: String,
    /// For which GPU.
    pub target: TargetId,
    /// As `--types` takes them. Empty for all.
    pub types: Vec<String>,
    /// Set if it is known to fail.
    pub expected_failure: Option<ExpectedFailure>,
}

/// How a cell is known to fail. If it passes, or fails otherwise, that is a failure.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ExpectedFailure {
    /// Text that its error has.
    pub says: String,
    /// Why it is put up with.
    pub reason: String,
}

impl MatrixCell {
    /// The cells of the file that messages call `path`, in its order and each once.
    pub fn read_all(path: &str, bytes: &[u8], catalog: &Catalog) -> Result<Vec<Self>> {
        let cells = TomlFile::<MatrixFile>::parse(path, bytes)
            .and_then(|file| file.read(|matrix| matrix.to_cells(catalog)));
        cells.map_err(|error| error.while_loading("the matrix"))
    }
}

impl fmt::Display for MatrixCell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {} on {}", self.component, self.target, self.stack)?;
        if self.types.is_empty() { Ok(()) } else { write!(f, " ({})", self.types.join(",")) }
    }
}

type Words = NonEmpty<Located<String>>;

/// Every combination of the stacks, components and targets is one build, which is called a cell.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "A matrix of builds")]
pub(crate) struct MatrixFile {
    /// Stacks' names.
    stacks: Words,
    /// `gemm`, and recipes' names.
    components: Words,
    /// GPUs, as `--target` takes them.
    targets: Located<Words>,
    /// Problem types, as `--types` takes them.
    #[serde(default)]
    types: NonEmpty<Text>,
    /// Takes out the cells that match.
    #[serde(default)]
    exclude: Vec<Located<ExcludeTable>>,
    /// Adds further combinations.
    #[serde(default)]
    include: Vec<IncludeTable>,
    /// Cells that must fail.
    #[serde(default)]
    expect_failure: Vec<Located<ExpectFailureTable>>,
}

impl FileKind for MatrixFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct IncludeTable {
    /// Stacks' names.
    stacks: Words,
    /// `gemm`, and recipes' names.
    components: Words,
    /// GPUs, as `--target` takes them.
    targets: Located<Words>,
    /// Problem types, as `--types` takes them.
    #[serde(default)]
    types: NonEmpty<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct ExcludeTable {
    /// The stacks that match. Left out, all do.
    #[serde(default)]
    stacks: Words,
    /// The components that match. Left out, all do.
    #[serde(default)]
    components: Words,
    /// The targets that match. Left out, all do.
    #[serde(default)]
    targets: Words,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct ExpectFailureTable {
    /// The stacks that match. Left out, all do.
    #[serde(default)]
    stacks: Words,
    /// The components that match. Left out, all do.
    #[serde(default)]
    components: Words,
    /// The targets that match. Left out, all do.
    #[serde(default)]
    targets: Words,
    /// Text that the error has.
    says: Located<String>,
    /// Why the failure is accepted.
    reason: Located<String>,
}

impl MatrixFile {
    fn to_cells(&self, catalog: &Catalog) -> Result<Vec<MatrixCell>, Problem> {
        let mut cells = Vec::new();
        let axes = Axes::read(&self.stacks, &self.components, &self.targets, catalog)?;
        axes.add_cells(&self.types, &mut cells).map_err(|message| self.targets.problem(message))?;
        for table in &self.exclude {
            let filter = Axes::read(&table.stacks, &table.components, &table.targets, catalog)?;
            filter.check_matches_some(&cells).map_err(|message| table.problem(message))?;
            cells.retain(|cell| !filter.matches(cell));
        }
        for table in &self.include {
            let axes = Axes::read(&table.stacks, &table.components, &table.targets, catalog)?;
            axes.add_cells(&table.types, &mut cells)
                .map_err(|message| table.targets.problem(message))?;
        }
        for table in &self.expect_failure {
            let filter = Axes::read(&table.stacks, &table.components, &table.targets, catalog)?;
            filter.check_matches_some(&cells).map_err(|message| table.problem(message))?;
            let expected = ExpectedFailure {
                says: trimmed("says", &table.says)?,
                reason: trimmed("reason", &table.reason)?,
            };
            for cell in cells.iter_mut().filter(|cell| filter.matches(cell)) {
                cell.expected_failure = Some(expected.clone());
            }
        }
        Ok(cells)
    }
}

fn trimmed(key: &str, text: &Located<String>) -> Result<String, Problem> {
    match text.trim() {
        "" => Err(text.problem(format!("`{key}` is empty"))),
        trimmed => Ok(trimmed.to_owned()),
    }
}

/// The lists of one table. As a filter, an empty list matches all.
struct Axes {
    stacks: Vec<String>,
    components: Vec<String>,
    targets: Vec<TargetId>,
}

impl Axes {
    fn read(
        stacks: &Words,
        components: &Words,
        targets: &Words,
        catalog: &Catalog,
    ) -> Result<Self, Problem> {
        let headline = |error: Error| error.headline().to_owned();
        let stacks = check_each(stacks, |name| {
            catalog.stack(Some(&name.trim().to_lowercase())).map_err(headline)
        })?;
        let components = check_each(components, |name| catalog.component(name).map_err(headline))?;
        let targets =
            check_each(targets, |list| catalog.targets().parse_list(&[list]).map_err(headline))?;
        Ok(Self {
            stacks: stacks.iter().map(|stack| stack.name.clone()).collect(),
            components: components.iter().map(|component| component.name.clone()).collect(),
            targets: targets.concat(),
        })
    }

    /// Adds each combination that `cells` does not have yet.
    fn add_cells(&self, types: &[Text], cells: &mut Vec<MatrixCell>) -> Result<(), String> {
        let count = self
            .stacks
            .len()
            .saturating_mul(self.components.len())
            .saturating_mul(self.targets.len());
        if count > MAX_CELLS - cells.len() {
            return Err(format!("a matrix may have up to {MAX_CELLS} cells"));
        }
        for stack in &self.stacks {
            for component in &self.components {
                for target in &self.targets {
                    let cell = MatrixCell {
                        stack: stack.clone(),
                        component: component.clone(),
                        target: target.clone(),
                        types: strings(types),
                        expected_failure: None,
                    };
                    if !cells.contains(&cell) {
                        cells.push(cell);
                    }
                }
            }
        }
        Ok(())
    }

    /// A filter that matches no cell is a mistake, or is no longer needed.
    fn check_matches_some(&self, cells: &[MatrixCell]) -> Result<(), &'static str> {
        if cells.iter().any(|cell| self.matches(cell)) {
            Ok(())
        } else {
            Err("this matches no cell")
        }
    }

    fn matches(&self, cell: &MatrixCell) -> bool {
        fn allows<T: PartialEq>(values: &[T], value: &T) -> bool {
            values.is_empty() || values.contains(value)
        }
        allows(&self.stacks, &cell.stack)
            && allows(&self.components, &cell.component)
            && allows(&self.targets, &cell.target)
    }
}
