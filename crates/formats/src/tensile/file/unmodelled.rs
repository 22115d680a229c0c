//! Solutions in 8-bit floats and in xf32. No call that rocsmith models can select one, so they
//! are left out of a file as it is read.

use std::collections::BTreeSet;

use rmpv::Value;

use super::tree::{each_map, field, list};

pub(super) const TYPES: [&str; 5] =
    ["Float8", "BFloat8", "Float8BFloat8", "BFloat8Float8", "XFloat32"];

/// Removes them and the branches to them from the file with `stem`, and adds the stems of the
/// files that hold them to `unread`. Gives the name of each one's kernel, and its `sourceKernel`.
pub(super) fn set_aside(
    file: &mut Value,
    stem: &str,
    unread: &mut BTreeSet<String>,
) -> BTreeSet<(String, bool)> {
    let mut gone = BTreeSet::new();
    let mut kernels = BTreeSet::new();
    if let Some(solutions) = list(file, "solutions") {
        for solution in solutions.extract_if(.., |solution| is_unmodelled(&solution["problemType"]))
        {
            gone.insert(solution["index"].as_u64());
            let name = solution["name"].as_str().unwrap_or_default();
            let is_source = solution["sizeMapping"]["sourceKernel"].as_bool() == Some(true);
            kernels.insert((name.to_owned(), is_source));
        }
    }
    if !gone.is_empty() {
        unread.insert(stem.to_owned());
    }
    let Some(library) = field(file, "library") else { return kernels };
    each_map(library, &mut |node| {
        if let Some(table) = list(node, "table") {
            table.retain(|row| !gone.contains(&row["index"].as_u64()));
        }
        let Some(rows) = list(node, "rows") else { return };
        for mut row in rows.extract_if(.., |row| is_unmodelled(&row["predicate"])) {
            each_map(&mut row, &mut |node| {
                if node["type"].as_str() == Some("Placeholder") {
                    unread.extend(node["value"].as_str().map(str::to_owned));
                }
            });
        }
    });
    kernels
}

fn is_unmodelled(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_unmodelled),
        Value::Map(fields) => fields.iter().any(|(_, value)| is_unmodelled(value)),
        other => other.as_str().is_some_and(|name| TYPES.contains(&name)),
    }
}
