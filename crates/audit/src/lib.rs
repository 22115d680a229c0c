//! Looks at ROCm installs that others have built: [`Audit`] finds their faults, [`Contents`] lists
//! what a file holds, and [`Diagnosis`] says whether they serve this machine's GPUs.

mod doctor;
mod inspect;
mod install;
mod slim;
mod verify;

pub use doctor::{Diagnosis, Environment};
pub use inspect::{Contents, Difference};
pub use install::Install;
pub use slim::cut;
pub use verify::{Audit, Options, RunOptions, finding_ids};

/// As in `gfx906, gfx908`, or `none`.
fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

/// Rows of equal length, with their columns lined up.
fn columns(rows: &[Vec<String>], indent: &str) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].len().min(100)).max();
    let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).filter_map(width));
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        format!("{indent}{}\n", String::from_iter(cells).trim_end())
    };
    rows.iter().map(line).collect()
}
