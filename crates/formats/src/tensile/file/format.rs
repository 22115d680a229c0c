//! The two formats of library files, and their names.

use std::borrow::Cow;

use serde::Serialize;

use super::compressed::{self, COMPRESSED_SUFFIXES};

/// How library files are written. A rocBLAS is built to read one or the other.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub enum Format {
    /// In `.dat` files.
    #[default]
    #[serde(rename = "msgpack")]
    MessagePack,
    /// In `.yaml` files.
    #[serde(rename = "yaml")]
    Yaml,
}

impl Format {
    /// Every one, the usual one first.
    pub const ALL: &[Self] = &[Self::MessagePack, Self::Yaml];

    /// The name of the library file with this `stem`.
    pub fn file_name(self, stem: &str) -> String {
        format!("{stem}.{}", if self == Self::Yaml { "yaml" } else { "dat" })
    }

    /// The stem and the format of the library file `name`, if it is one.
    pub fn of_name(name: &str) -> Option<(&str, Self)> {
        let name =
            COMPRESSED_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
        Self::ALL
            .iter()
            .find_map(|&format| Some((name.strip_suffix(&format.file_name(""))?, format)))
    }

    /// A library file's `bytes`, decompressed if they are compressed.
    pub fn decompressed(bytes: &[u8]) -> Result<Cow<'_, [u8]>, String> {
        compressed::plain(bytes)
    }

    /// Whether a library file with these `bytes` is compressed, which upstream's rocBLAS cannot read.
    pub fn is_compressed(bytes: &[u8]) -> bool {
        compressed::is_compressed(bytes)
    }
}
