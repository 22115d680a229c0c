//! Reads at offsets from the start of an image.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use rocsmith_diagnostic::{Error, Result};

use super::error::malformed;

#[derive(Debug)]
pub(super) struct Source<R> {
    reader: R,
    start: u64,
}

impl<R: Read + Seek> Source<R> {
    pub(super) fn new(mut reader: R) -> Result<Self> {
        let start = reader.stream_position().map_err(unreadable)?;
        Ok(Self { reader, start })
    }

    /// The reader, placed at `offset`.
    pub(super) fn at(&mut self, offset: u64) -> Result<&mut R> {
        let position = self.start.checked_add(offset).ok_or_else(|| cut_off(offset))?;
        self.reader.seek(SeekFrom::Start(position)).map_err(unreadable)?;
        Ok(&mut self.reader)
    }

    /// The buffer grows as bytes arrive, so a false length in a header allocates nothing.
    pub(super) fn bytes(&mut self, offset: u64, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.at(offset)?.take(len).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() as u64 == len { Ok(bytes) } else { Err(cut_off(offset.saturating_add(len))) }
    }

    pub(super) fn array<const N: usize>(&mut self, offset: u64) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(&self.bytes(offset, N as u64)?);
        Ok(array)
    }

    /// A little-endian number of `width` bytes.
    pub(super) fn number(&mut self, offset: u64, width: u64) -> Result<u64> {
        Ok(little_endian(&self.bytes(offset, width)?))
    }

    /// Fails unless the image has at least `len` bytes.
    pub(super) fn reaches(&mut self, len: u64) -> Result<()> {
        self.bytes(len.saturating_sub(1), 1).map(drop)
    }
}

impl<T: AsRef<[u8]>> Source<Cursor<T>> {
    /// The image, and whatever follows it.
    pub(super) fn rest(&self) -> &[u8] {
        self.reader.get_ref().as_ref().get(self.start as usize..).unwrap_or_default()
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn cut_off(needed: u64) -> Error {
    malformed(format!("it is cut off: it needs at least {needed} bytes"))
}

fn unreadable(error: io::Error) -> Error {
    Error::failed("cannot read an offload bundle or code object").reason(error)
}
