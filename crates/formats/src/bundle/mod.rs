//! Clang's offload bundles: one code object for each target, in one file or section.
//!
//! Everything here reads through [`Read`] and [`Seek`], and only the bytes that it needs. A
//! library's `.hip_fatbin` can be a gigabyte, and a HIP program names an image by its address
//! alone, so an image's length has to come from its own header.

mod compressed;
mod elf;
mod entry;
mod error;
mod source;
#[cfg(test)]
mod tests;
mod write;

use std::io::{Cursor, Read, Seek};

use rocsmith_diagnostic::Result;

pub use compressed::Compression;
pub use entry::Entry;
pub(crate) use error::in_bundle;
use source::Source;
pub use write::compress;

/// Whether `bytes` start as a bundle does, plain or compressed.
pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(entry::MAGIC) || bytes.starts_with(compressed::MAGIC)
}

/// An open bundle. A plain one's code objects stay in the reader until they are asked for.
#[derive(Debug)]
pub struct Bundle<R> {
    content: Content<R>,
    entries: Vec<Entry>,
    stored_len: u64,
}

#[derive(Debug)]
enum Content<R> {
    Plain(Source<R>),
    Decompressed(Compression, Source<Cursor<Vec<u8>>>),
}

impl<R: Read + Seek> Bundle<R> {
    /// Opens the bundle that starts at the reader's position. Other bytes may follow it.
    pub fn open(reader: R) -> Result<Self> {
        Self::from_source(Source::new(reader)?)
    }

    fn from_source(mut source: Source<R>) -> Result<Self> {
        if source.array(0)? == *compressed::MAGIC {
            let (compression, stored_len, bytes) = compressed::decompress(&mut source)?;
            let mut plain = Source::new(Cursor::new(bytes))?;
            let (entries, _) = entry::read_table(&mut plain)?;
            Ok(Self { content: Content::Decompressed(compression, plain), entries, stored_len })
        } else {
            let (entries, stored_len) = entry::read_table(&mut source)?;
            Ok(Self { content: Content::Plain(source), entries, stored_len })
        }
    }

    /// Every entry, the host's empty one included.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// How the bundle is compressed, if it is.
    pub fn compression(&self) -> Option<Compression> {
        match self.content {
            Content::Plain(_) => None,
            Content::Decompressed(compression, _) => Some(compression),
        }
    }

    /// The number of bytes that the bundle takes up in its file.
    pub(crate) fn stored_len(&self) -> u64 {
        self.stored_len
    }

    /// The entry that suits a GPU with this target ID best, if any suits it.
    ///
    /// An entry suits when it is for the same processor and contradicts none of the ID's features.
    /// Generic targets are the caller's to know: ask again with the generic name.
    pub fn select(&self, target_id: &str) -> Option<Entry> {
        entry::select(&self.entries, target_id).cloned()
    }

    /// The code object of one of this bundle's entries.
    pub fn read(&mut self, entry: &Entry) -> Result<Vec<u8>> {
        match &mut self.content {
            Content::Plain(source) => source.bytes(entry.offset, entry.size()),
            Content::Decompressed(_, source) => source.bytes(entry.offset, entry.size()),
        }
    }
}

impl Bundle<Cursor<&[u8]>> {
    /// As [`Bundle::read`], with no copy.
    pub fn slice(&self, entry: &Entry) -> &[u8] {
        let bytes = match &self.content {
            Content::Plain(source) => source.rest(),
            Content::Decompressed(_, source) => source.rest(),
        };
        let from = bytes.get(entry.offset as usize..).unwrap_or_default();
        from.get(..entry.size() as usize).unwrap_or_default()
    }
}

/// For a compressed bundle at the start of `bytes`: its stored length if its header states that,
/// and its length once decompressed. Nothing is decompressed.
pub(crate) fn stated_lengths(bytes: &[u8]) -> Result<Option<(Option<u64>, u64)>> {
    if !bytes.starts_with(compressed::MAGIC) {
        return Ok(None);
    }
    let header = compressed::Header::read(&mut Source::new(Cursor::new(bytes))?)?;
    Ok(Some((header.stated_len, header.plain_len)))
}

/// The entries of the bundle at the start of `bytes`. Only its table is read, or decompressed.
pub(crate) fn peek_entries(bytes: &[u8]) -> Result<Vec<Entry>> {
    /// An entry takes under 100 bytes, so this holds over a thousand.
    const TABLE_BYTES: u64 = 128 << 10;
    let mut source = Source::new(Cursor::new(bytes))?;
    if !bytes.starts_with(compressed::MAGIC) {
        return Ok(entry::read_table(&mut source)?.0);
    }
    let start = compressed::decompress_start(&mut source, TABLE_BYTES)?;
    Ok(entry::read_entries(&mut Source::new(Cursor::new(start))?)?.0)
}

/// What a HIP runtime accepts as a module.
#[derive(Debug)]
pub enum Image<R> {
    /// A bare code object, cut to the length that its ELF headers give.
    CodeObject(Vec<u8>),
    /// A bundle, plain or compressed.
    Bundle(Bundle<R>),
}

impl<R: Read + Seek> Image<R> {
    /// Opens the image that starts at the reader's position. Other bytes may follow it.
    pub fn open(reader: R) -> Result<Self> {
        let mut source = Source::new(reader)?;
        if source.array(0)? == *elf::MAGIC {
            let len = elf::len(&mut source)?;
            source.bytes(0, len).map(Self::CodeObject)
        } else {
            Bundle::from_source(source).map(Self::Bundle)
        }
    }
}
