//! `patch check`, `patch list` and `patch refresh`, and backports of upstream commits.

mod check;
mod commits;
mod refresh;

use crate::support::Workspace;

/// Twenty numbered lines.
fn numbers() -> String {
    (1..=20).map(|number| format!("line {number}\n")).collect()
}

/// A DEP-3 patch that replaces line `number` of [`numbers`] in `file`.
fn replacing(file: &str, number: usize, with: &str) -> String {
    let context = |lines: std::ops::Range<usize>| {
        String::from_iter(lines.map(|number| format!(" line {number}\n")))
    };
    let before = context(number - 3..number);
    let after = context(number + 1..number + 4);
    let start = number - 3;
    format!(
        "Description: Say {with}\nForwarded: no\n---\n--- a/{file}\n+++ b/{file}\n\
         @@ -{start},7 +{start},7 @@\n{before}-line {number}\n+{with}\n{after}"
    )
}

/// Writes `patches/NAME` for each, and `patches/series`.
fn write_series(work: &Workspace, patches: &[(&str, String)]) {
    patches.iter().for_each(|(name, text)| work.write(&format!("patches/{name}"), text));
    let names = String::from_iter(patches.iter().map(|(name, _)| format!("{name}\n")));
    work.write("patches/series", format!("# In order.\n{names}"));
}
