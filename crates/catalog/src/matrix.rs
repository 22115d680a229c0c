//! A file of the builds that CI runs: stacks, components and targets, crossed.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use serde::Serialize;

use crate::catalog::Catalog;
use crate::read::{Document, Node, Problems, Table};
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

/// Lists of values. As a filter, an empty one matches all.
struct Axes {
    stacks: Vec<String>,
    components: Vec<String>,
    targets: Vec<TargetId>,
}

impl MatrixCell {
    /// The cells of the file that messages call `path`, in its order and each once.
    pub fn read_all(path: &str, bytes: &[u8], catalog: &Catalog) -> Result<Vec<Self>> {
        let problems = Problems::default();
        let cells = Document::parse(path, bytes, &problems).map(|it| read(&it, catalog));
        problems.finish("the matrix").map(|()| cells.unwrap_or_default())
    }
}

impl fmt::Display for MatrixCell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {} on {}", self.component, self.target, self.stack)?;
        if self.types.is_empty() { Ok(()) } else { write!(f, " ({})", self.types.join(",")) }
    }
}

fn read(document: &Document<'_>, catalog: &Catalog) -> Vec<MatrixCell> {
    let (root, mut cells) = (document.root(), Vec::new());
    cross(&root, catalog, &mut cells);
    for node in root.get("exclude").items() {
        let table = node.table();
        let filter = Axes::filter(node, &table, catalog, &cells);
        cells.retain(|cell| !filter.matches(cell));
    }
    root.get("include").items().for_each(|node| cross(&node.table(), catalog, &mut cells));
    for node in root.get("expect-failure").items() {
        let table = node.table();
        let filter = Axes::filter(node, &table, catalog, &cells);
        let [says, reason] = ["says", "reason"].map(|key| {
            let filled = |text: &str| match text.trim() {
                "" => Err(format!("`{key}` is empty")),
                text => Ok(text.to_owned()),
            };
            table.need(key).parse(filled).unwrap_or_default()
        });
        let expected = ExpectedFailure { says, reason };
        for cell in cells.iter_mut().filter(|cell| filter.matches(cell)) {
            cell.expected_failure = Some(expected.clone());
        }
    }
    cells
}

/// Adds each combination of the values in `table`.
fn cross(table: &Table<'_>, catalog: &Catalog, cells: &mut Vec<MatrixCell>) {
    let Axes { stacks, components, targets } = Axes::read(|key| table.need(key), catalog);
    let types = Vec::from_iter(table.get("types").some_items().map(Node::text));
    let count = stacks.len().saturating_mul(components.len()).saturating_mul(targets.len());
    if count > MAX_CELLS - cells.len() {
        return table.get("targets").error(format!("a matrix may have up to {MAX_CELLS} cells"));
    }
    for (stack, component) in stacks.iter().flat_map(|it| components.iter().map(move |c| (it, c))) {
        for target in &targets {
            let cell = MatrixCell {
                stack: stack.clone(),
                component: component.clone(),
                target: target.clone(),
                types: types.clone(),
                expected_failure: None,
            };
            if !cells.contains(&cell) {
                cells.push(cell);
            }
        }
    }
}

impl Axes {
    fn read<'a>(list: impl Fn(&'static str) -> Node<'a>, catalog: &Catalog) -> Self {
        let line = |error: Error| error.headline().to_owned();
        let stack = |name: &str| {
            let found = catalog.stack(Some(&name.trim().to_lowercase()));
            found.map(|it| it.name.clone()).map_err(line)
        };
        let component = |name: &str| {
            let found = catalog.component(&name.trim().to_lowercase());
            found.map(|it| it.name.clone()).map_err(line)
        };
        let targets = |text: &str| catalog.targets().parse_list(&[text]).map_err(line);
        let items = |key| list(key).some_items();
        Self {
            stacks: items("stacks").filter_map(|it| it.parse(stack)).collect(),
            components: items("components").filter_map(|it| it.parse(component)).collect(),
            targets: items("targets").filter_map(|it| it.parse(targets)).flatten().collect(),
        }
    }

    /// One that matches none of `cells` is a slip, or has outlived its cause.
    fn filter(node: Node<'_>, table: &Table<'_>, catalog: &Catalog, cells: &[MatrixCell]) -> Self {
        let filter = Self::read(|key| table.get(key), catalog);
        if !cells.iter().any(|cell| filter.matches(cell)) {
            node.error("this matches no cell");
        }
        filter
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
