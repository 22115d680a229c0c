//! Reads JSON that anyone may have written.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rocsmith_diagnostic::{Error, Result, decode_text};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The version of the JSON that is read and written.
pub(crate) const SCHEMA: u32 = 1;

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
    let text = decode_text(&bytes)
        .map_err(|error| Error::bad_input(error.to_string()).hint("save it as UTF-8"))?;
    // serde_json stops at 128 levels of nesting.
    let value: Value = serde_json::from_str(&text)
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
        Value::Object(all) => {
            all.into_iter().map(|(key, value)| (line(&key), cleaned(value))).collect()
        }
        other => other,
    }
}

/// `text` as one line, without the characters that steer a terminal or reverse the text around them.
fn line(text: &str) -> String {
    let printable = |character: char| match character {
        _ if character.is_whitespace() => ' ',
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            char::REPLACEMENT_CHARACTER
        }
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    let cut = text.chars().nth(MAX_CHARS).map(|_| '…');
    text.chars().take(MAX_CHARS).map(printable).chain(cut).collect()
}

/// A SHA-256, in lower case.
pub(crate) fn digest(text: &str) -> Result<String> {
    if text.len() != 64 || !text.chars().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Error::bad_input("its `sha256` is not 64 hexadecimal digits"));
    }
    Ok(text.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_bytes(bytes: &[u8], limit: u64) -> Result<Value> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path(), limit)
    }

    #[test]
    fn a_result_that_a_windows_shell_saved_reads_the_same() {
        let text = "{\"schema\": 1, \"device\": \"Radeon™\"}";
        let marked = format!("\u{feff}{text}\r\n");
        let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [text.as_bytes(), marked.as_bytes(), &utf16] {
            assert_eq!(read_bytes(bytes, MAX_BYTES).unwrap()["device"], "Radeon™");
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (bytes, cause) in [
            (&b"\"caf\xe9\""[..], "not UTF-8"),
            (b"{", "not JSON"),
            (b"{}", "no `schema`"),
            (b"{\"schema\": 2}", "schema 2"),
            (&[b' '; 21], "larger than"),
        ] {
            let error = read_bytes(bytes, 20).unwrap_err();
            assert!(error.headline().contains(cause) && error.exit_code() == 2, "{error}");
        }
    }

    #[test]
    fn text_becomes_one_printable_line_of_bounded_length() {
        assert_eq!(line("a\nb\u{1b}c\u{202e}"), "a b\u{fffd}c\u{fffd}");
        assert_eq!(line(&"é".repeat(MAX_CHARS)), "é".repeat(MAX_CHARS));
        assert_eq!(line(&"é".repeat(MAX_CHARS + 1)), "é".repeat(MAX_CHARS) + "…");
    }

    #[test]
    fn a_digest_is_64_hexadecimal_digits_in_either_case() {
        assert_eq!(digest(&"aB".repeat(32)).unwrap(), "ab".repeat(32));
        assert!(digest(&"a".repeat(63)).is_err() && digest(&"g".repeat(64)).is_err());
    }
}
