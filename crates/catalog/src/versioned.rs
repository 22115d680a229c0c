//! Reads the TOML files that rocsmith writes itself, such as tuning and timing constants.

use rocsmith_diagnostic::decode_text;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Header {
    format: u32,
}

/// Reads a file whose key `format` must be `expected`. The error says what is wrong, and not where the
/// file is.
pub fn read_versioned_toml<T: DeserializeOwned>(bytes: &[u8], expected: u32) -> Result<T, String> {
    let text = decode_text(bytes).map_err(|error| format!("line {}: {error}", error.line))?;
    // A later format may have other keys, so its number is read first.
    let Header { format } = toml::from_str(&text).map_err(|error| error.to_string())?;
    if format != expected {
        return Err(format!("it has format {format}, and this release reads {expected}"));
    }
    toml::from_str(&text).map_err(|error| error.to_string())
}
