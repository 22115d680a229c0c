//! Reads JSON that anyone may have written.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rocsmith_diagnostic::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::SCHEMA;

/// For a build's report, and for a user's results.
pub(crate) const MAX_BYTES: u64 = 16 << 20;
pub(crate) const MAX_REPORT_BYTES: u64 = 64 << 20;
/// Longer text is cut.
const MAX_CHARS: usize = 2000;

/// A document of schema 1, in which all text is one printable line.
pub(crate) fn read(path: &Path, limit: u64) -> Result<Value> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::bad_input(error.to_string()))?;
    if bytes.len() as u64 > limit {
        return Err(Error::bad_input(format!("it is larger than {} MiB", limit >> 20)));
    }
    let text = String::from_utf8(bytes).map_err(|_| {
        Error::bad_input("it is not UTF-8").hint("save it as UTF-8, not as UTF-16 or a code page")
    })?;
    // serde_json stops at 128 levels of nesting.
    let value: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Error::bad_input(format!("it is not JSON: {error}")))?;
    match value["schema"].as_u64() {
        Some(schema) if schema == u64::from(SCHEMA) => Ok(cleaned(value)),
        Some(schema) => Err(Error::bad_input(format!(
            "it has schema {schema}, and this rocsmith reads schema {SCHEMA}"
        ))),
        None => Err(Error::bad_input("it has no `schema` number")),
    }
}

pub(crate) fn convert<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Error::bad_input(error.to_string()))
}

fn cleaned(value: Value) -> Value {
    match value {
        Value::String(text) => line(&text).into(),
        Value::Array(all) => all.into_iter().map(cleaned).collect(),
        Value::Object(all) => all.into_iter().map(|(key, it)| (line(&key), cleaned(it))).collect(),
        other => other,
    }
}

/// Without what steers a terminal, starts a new line or turns the direction of the text around it.
fn line(text: &str) -> String {
    let printable = |c: char| match c {
        _ if c.is_whitespace() => ' ',
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    let cut = text.chars().nth(MAX_CHARS).map(|_| '…');
    text.chars().take(MAX_CHARS).map(printable).chain(cut).collect()
}

/// A SHA-256, in lower case.
pub(crate) fn digest(text: &str) -> Result<String> {
    match text.len() == 64 && text.chars().all(|c| c.is_ascii_hexdigit()) {
        true => Ok(text.to_ascii_lowercase()),
        false => Err(Error::bad_input("its `sha256` is not 64 hexadecimal digits")),
    }
}
