//! JSON schemas of the files that people write, for editors and linters.
//!
//! They give the keys, their types and their meaning. What depends on another file, or on whether
//! this one is in an overlay, is left to the readers.

mod builds;
mod manifests;
#[cfg(test)]
pub(crate) mod tests;

use serde_json::{Map, Value, json};

/// Each kind of file by name, with its schema.
pub fn schemas() -> Vec<(&'static str, Value)> {
    vec![
        ("component", manifests::component()),
        ("lock", manifests::lock()),
        ("matrix", builds::matrix()),
        ("recipe", builds::recipe()),
        ("stack", manifests::stack()),
        ("targets", manifests::targets()),
        ("waivers", builds::waivers()),
    ]
}

/// A name, which ends in `!` if the key is needed; the schema of its value; its meaning.
type Key = (&'static str, Value, &'static str);

fn file(title: &str, newest: u32, keys: impl IntoIterator<Item = Key>) -> Value {
    let format = json!({ "type": "integer", "minimum": 1, "maximum": newest });
    let mut schema =
        table(keys.into_iter().chain([("format!", format, "The version of this file's format")]));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = title.into();
    schema
}

fn table(keys: impl IntoIterator<Item = Key>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, mut schema, meaning) in keys {
        required.extend(name.strip_suffix('!'));
        schema["description"] = meaning.into();
        properties.insert(name.trim_end_matches('!').into(), schema);
    }
    let mut schema =
        json!({ "type": "object", "properties": properties, "additionalProperties": false });
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// A table whose keys the writer chooses.
fn named(each: Value) -> Value {
    json!({ "type": "object", "additionalProperties": each })
}

fn list(each: Value) -> Value {
    json!({ "type": "array", "items": each })
}

fn one_of(words: impl IntoIterator<Item = &'static str>) -> Value {
    json!({ "enum": Vec::from_iter(words) })
}

fn text() -> Value {
    json!({ "type": "string" })
}

fn texts() -> Value {
    list(text())
}

fn number() -> Value {
    json!({ "type": "integer", "minimum": 0 })
}

fn flag() -> Value {
    json!({ "type": "boolean" })
}
