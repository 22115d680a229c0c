//! The compact form of one GPU's tuning.
//!
//! Every table has a row for each size of the file's grids. A row is a letter that names one of the
//! table's kernels, `a` for the first. A capital says that the kernel clearly beats AMD's choice.

use std::fmt::Write;

use rocsmith_catalog::read_versioned_toml;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use serde::Deserialize;

use super::grid::Grid;
use crate::kernel::Design;

const FORMAT: u32 = 1;

/// One GPU's tuning.
#[derive(Debug, Clone, PartialEq)]
pub struct ShippedTuning {
    /// The product that the times were predicted for.
    pub device: String,
    /// The sizes.
    pub grids: Vec<Grid>,
    /// No two are for the same problem type.
    pub tables: Vec<ShippedTable>,
}

/// The result of one search.
#[derive(Debug, Clone, PartialEq)]
pub struct ShippedTable {
    /// The problem types that it serves. The first is the one that was searched.
    pub problem_types: Vec<ProblemType>,
    /// The [fingerprint](crate::fingerprint) of AMD's measured table, if it was compared with one.
    pub compared_with: Option<String>,
    /// At most [`Self::MAX_KERNELS`].
    pub kernels: Vec<Design>,
    /// One for each of the [`Grid::sizes`].
    pub rows: Vec<ShippedRow>,
}

/// The choice for one size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ShippedRow {
    /// A position among the table's kernels.
    pub kernel: usize,
    /// Whether that is predicted to beat AMD's tile by more than twice the model's median error.
    pub beats_amd: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TuningText {
    #[serde(rename = "format")]
    _format: u32,
    device: String,
    grids: Vec<Grid>,
    tables: Vec<TableText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct TableText {
    problem_types: Vec<String>,
    compared_with: Option<String>,
    kernels: Vec<Design>,
    rows: Vec<String>,
}

impl ShippedTuning {
    /// Reads the file called `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let unreadable = |reason: String| {
            Error::bad_input(format!("cannot read the tuning in {name}"))
                .reason(reason)
                .hint("`tune --compact` writes such a file, and `--tuning amd` does without")
        };
        let TuningText { device, grids, tables, .. } =
            read_versioned_toml(bytes, FORMAT).map_err(unreadable)?;
        let sizes = grids.iter().map(Grid::len).fold(0, usize::saturating_add);
        let read = |(table, number): (TableText, usize)| {
            ShippedTable::read(table, sizes)
                .map_err(|why| unreadable(format!("table {number}: {why}")))
        };
        let tables = tables.into_iter().zip(1..).map(read).collect::<Result<_>>()?;
        Ok(Self { device, grids, tables })
    }

    /// The text of its file.
    pub fn to_toml(&self) -> String {
        let Self { device, grids, tables } = self;
        let device = toml::Value::from(device.as_str());
        let mut text = format!(
            "# Predicted by the timing model, and not timed on a GPU. `rocsmith tune --compact` writes this file.\n\
             format = {FORMAT}\ndevice = {device}\ngrids = [\n"
        );
        for Grid { batches, sides, depths } in grids {
            let _ = writeln!(
                text,
                "{{ batches = {batches}, sides = {sides:?}, depths = {depths:?} }},"
            );
        }
        text.push_str("]\n");
        for table in tables {
            table.write(grids, &mut text);
        }
        text
    }
}

impl ShippedTable {
    /// There is a letter for each.
    pub const MAX_KERNELS: usize = 26;

    fn read(text: TableText, sizes: usize) -> Result<Self, String> {
        let TableText { problem_types, compared_with, kernels, rows } = text;
        let all = ProblemType::all();
        let problem_type = |name: &String| {
            let found = all.iter().find(|problem| problem.to_string() == *name);
            found.copied().ok_or_else(|| format!("`{name}` is no problem type"))
        };
        let row = |letter: char| {
            let kernel = ('a'..='z').position(|each| each == letter.to_ascii_lowercase());
            let kernel = kernel.filter(|&kernel| kernel < kernels.len());
            let kernel = kernel.ok_or_else(|| format!("`{letter}` names none of its kernels"))?;
            Ok(ShippedRow { kernel, beats_amd: letter.is_ascii_uppercase() })
        };
        let letters = rows.iter().flat_map(|line| line.chars()).filter(|letter| *letter != ' ');
        let rows = letters.map(row).collect::<Result<Vec<_>, String>>()?;
        if rows.len() != sizes || sizes == 0 {
            return Err(format!("it has {} rows, and the grids have {sizes} sizes", rows.len()));
        }
        let problem_types = problem_types.iter().map(problem_type).collect::<Result<_, _>>()?;
        Ok(Self { problem_types, compared_with, kernels, rows })
    }

    /// The rows get a line for each K, with a word for each M.
    fn write(&self, grids: &[Grid], text: &mut String) {
        let names = Vec::from_iter(self.problem_types.iter().map(ToString::to_string));
        let _ = writeln!(text, "\n[[tables]]\nproblem-types = {names:?}");
        if let Some(fingerprint) = &self.compared_with {
            let _ = writeln!(text, "compared-with = {fingerprint:?}");
        }
        text.push_str("kernels = [\n");
        for kernel in &self.kernels {
            let _ = writeln!(text, "{kernel},");
        }
        text.push_str("]\nrows = [\n");
        let letter = |row: &ShippedRow| {
            char::from(if row.beats_amd { b'A' } else { b'a' } + row.kernel as u8)
        };
        let mut letters = self.rows.iter().map(letter);
        for Grid { sides, depths, .. } in grids {
            for _ in depths {
                let words =
                    sides.iter().map(|_| String::from_iter(letters.by_ref().take(sides.len())));
                let _ = writeln!(text, "{:?},", Vec::from_iter(words).join(" "));
            }
        }
        text.push_str("]\n");
    }
}
