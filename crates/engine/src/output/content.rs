//! What is to be written at one path.

use std::io::{self, Write};
use std::path::Path;

use rocsmith_diagnostic::{Error, IoContext, Result};

use crate::store::{Digest, Entry, Hasher, Store};

type Generator<'a> = Box<dyn Fn(&mut dyn Write) -> Result<()> + 'a>;

/// A file's bytes, or a link. Its digest is known before any of it is written.
pub struct Content<'a> {
    pub(super) entry: Entry,
    source: Source<'a>,
}

enum Source<'a> {
    Bytes(Vec<u8>),
    Store(&'a Store),
    Generator(Generator<'a>),
}

impl<'a> Content<'a> {
    /// A file with these bytes.
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { entry: Entry::file(Digest::of(&bytes)), source: Source::Bytes(bytes) }
    }

    /// A file of the store, or a link.
    pub fn stored(store: &'a Store, entry: Entry) -> Self {
        Self { entry, source: Source::Store(store) }
    }

    /// A file that is too large for memory. `generate` runs twice, and must write the same bytes.
    pub fn generated(generate: impl Fn(&mut dyn Write) -> Result<()> + 'a) -> Result<Self> {
        let mut hashing = Hashing(Hasher::default());
        generate(&mut hashing)?;
        let entry = Entry::file(hashing.0.digest());
        Ok(Self { entry, source: Source::Generator(Box::new(generate)) })
    }

    /// The size of a file. That of a link is 0.
    pub fn size(&self) -> u64 {
        self.entry.digest().map_or(0, Digest::size)
    }

    /// Writes a file's bytes to `sink`. Errors name `path`.
    pub(super) fn write_to(&self, sink: &mut dyn Write, path: &Path) -> Result<()> {
        match (&self.source, self.entry.digest()) {
            (Source::Bytes(bytes), _) => sink.write_all(bytes).at("write", path),
            (Source::Generator(generate), _) => generate(sink),
            (Source::Store(store), Some(digest)) => {
                store.stream(digest, |bytes| sink.write_all(bytes).at("write", path))
            }
            (Source::Store(_), None) => {
                Err(Error::failed(format!("cannot write a link to {}", path.display())))
            }
        }
    }
}

struct Hashing(Hasher);

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
