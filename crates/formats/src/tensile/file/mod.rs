//! A library file's bytes, in each format and for each release.
//!
//! [`LibraryFile`] mirrors rocBLAS 6.4's MessagePack. Anything else is translated to or from that
//! as an untyped tree, which is several times slower, and so is done only when needed.

mod compressed;
mod foreign;
mod legacy;
mod narrowing;
mod parsed;
mod removal;
mod scan;
mod text;

use rmpv::Value;
use serde::Serialize;

pub use self::compressed::COMPRESSED_SUFFIXES;
pub use self::narrowing::{with_conditions, with_placeholders_renamed};
pub use self::parsed::Parsed;
pub use self::removal::without_solutions;
use super::{LibraryFile, Loader};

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
        let name = COMPRESSED_SUFFIXES.iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name);
        Self::ALL.iter().find_map(|&it| Some((name.strip_suffix(&it.file_name(""))?, it)))
    }
}

impl LibraryFile {
    /// The file's bytes as `loader` reads them.
    pub fn write(&self, loader: Loader, format: Format) -> Vec<u8> {
        let bytes = self.to_bytes();
        if loader != Loader::V5_5 && format == Format::MessagePack {
            return bytes;
        }
        let mut tree = rmpv::decode::read_value(&mut &*bytes).expect("it was just written");
        if loader == Loader::V5_5 {
            legacy::downgrade(&mut tree);
        }
        if format == Format::Yaml { text::write(&tree).into_bytes() } else { pack(&tree) }
    }
}

fn pack(tree: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, tree).expect("a Vec takes any write");
    bytes
}

fn field<'a>(map: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    let Value::Map(fields) = map else { return None };
    fields.iter_mut().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
}

fn list<'a>(map: &'a mut Value, key: &str) -> Option<&'a mut Vec<Value>> {
    match field(map, key)? {
        Value::Array(items) => Some(items),
        _ => None,
    }
}

/// Calls `visit` on `tree` and on every map in it, but for the rows of size tables.
fn each_map(tree: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    if tree.is_map() {
        visit(tree);
    }
    match tree {
        Value::Array(items) => items.iter_mut().for_each(|item| each_map(item, visit)),
        Value::Map(fields) => (fields.iter_mut())
            .filter(|(key, _)| key.as_str() != Some("table"))
            .for_each(|(_, value)| each_map(value, visit)),
        _ => {}
    }
}

#[cfg(test)]
mod tests;
