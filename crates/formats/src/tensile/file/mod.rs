//! A library file's bytes, in each format and for each release.
//!
//! [`LibraryFile`] mirrors rocBLAS 6.4's MessagePack. Anything else is translated to or from that
//! as an untyped tree, which is several times slower, and so is done only when needed.

mod compressed;
mod edit;
mod format;
mod legacy;
mod parsed;
mod scan;
#[cfg(test)]
mod tests;
mod text;
mod tiles;
mod tree;

pub use self::compressed::COMPRESSED_SUFFIXES;
pub use self::edit::{with_placeholders_renamed, with_solutions_edited};
pub use self::format::Format;
pub use self::parsed::Parsed;
pub use self::tiles::InstalledTile;
use self::tree::pack;
use super::library::LibraryFile;
use super::loader::Loader;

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
