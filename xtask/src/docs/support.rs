//! The README's table of what has been built, from the results of the matrix.

use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_matrix::Results;

const RESULTS: &str = "ci/results.json";
const START: &str = "<!-- Written by `cargo xtask docs`, from ci/results.json. -->\n\n";

/// The file, and its text with the table that follows the mark made anew.
pub(super) fn readme(root: &Path) -> Result<(PathBuf, String)> {
    let path = root.join("README.md");
    let text = fs::read_to_string(&path).at("read", &path)?;
    let (before, rest) = text
        .split_once(START)
        .ok_or_else(|| Error::failed("the README has lost its table's mark"))?;
    let after =
        String::from_iter(rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')));
    let table = Results::merge(&[root.join(RESULTS)])?.support_table();
    Ok((path, [before, START, &table, &after].concat()))
}
