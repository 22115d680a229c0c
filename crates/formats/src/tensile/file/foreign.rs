//! Solutions in 8-bit floats and in xf32. No call that rocsmith models can select one, so they
//! are left out of a file as it is read.

use std::collections::BTreeSet;

use rmpv::Value;

use super::{each_map, field, list};

pub(super) const TYPES: [&str; 5] =
    ["Float8", "BFloat8", "Float8BFloat8", "BFloat8Float8", "XFloat32"];

/// Removes them and the branches to them from the file with `stem`, and adds the stems of the
/// files that hold them to `unread`.
pub(super) fn set_aside(file: &mut Value, stem: &str, unread: &mut BTreeSet<String>) {
    let mut gone = BTreeSet::new();
    if let Some(solutions) = list(file, "solutions") {
        let foreign = solutions.extract_if(.., |it| is_foreign(&it["problemType"]));
        gone.extend(foreign.map(|solution| solution["index"].as_u64()));
    }
    if !gone.is_empty() {
        unread.insert(stem.to_owned());
    }
    let Some(library) = field(file, "library") else { return };
    each_map(library, &mut |node| {
        if let Some(table) = list(node, "table") {
            table.retain(|row| !gone.contains(&row["index"].as_u64()));
        }
        let Some(rows) = list(node, "rows") else { return };
        for mut row in rows.extract_if(.., |row| is_foreign(&row["predicate"])) {
            each_map(&mut row, &mut |node| {
                if node["type"].as_str() == Some("Placeholder") {
                    unread.extend(node["value"].as_str().map(str::to_owned));
                }
            });
        }
    });
}

fn is_foreign(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(is_foreign),
        Value::Map(fields) => fields.iter().any(|(_, value)| is_foreign(value)),
        other => other.as_str().is_some_and(|name| TYPES.contains(&name)),
    }
}
