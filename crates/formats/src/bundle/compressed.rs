//! Compressed bundles: a `CCOB` header, then a whole plain bundle as one zlib or zstd stream.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Seek};

use rocsmith_diagnostic::{Error, Result};

use super::error::{MAX_BYTES, check_size, malformed};
use super::source::Source;

pub(super) const MAGIC: &[u8; 4] = b"CCOB";

/// How a bundle is compressed. Shown as in `zstd, version 3`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Compression {
    version: u16,
    zstd: bool,
}

impl Compression {
    /// The version of the header, 1 to 3. A runtime reads only the versions that it knows.
    pub fn version(self) -> u16 {
        self.version
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, version {}", if self.zstd { "zstd" } else { "zlib" }, self.version)
    }
}

pub(super) struct Header {
    compression: Compression,
    pub(super) stated_len: Option<u64>,
    pub(super) plain_len: u64,
    header_len: u64,
}

impl Header {
    pub(super) fn read(source: &mut Source<impl Read + Seek>) -> Result<Self> {
        let version = u16::from_le_bytes(source.array(4)?);
        let zstd = match source.number(6, 2)? {
            0 => false,
            1 => true,
            method => return Err(malformed(format!("compression method {method} is not known"))),
        };
        // Each header ends with a 64-bit hash, which LLVM's own reader does not enforce.
        let (stated_len, plain_len, header_len) = match version {
            1 => (None, source.number(8, 4)?, 20),
            2 => (Some(source.number(8, 4)?), source.number(12, 4)?, 24),
            3 => (Some(source.number(8, 8)?), source.number(16, 8)?, 32),
            _ => {
                return Err(malformed(format!(
                    "its header has version {version}; 1 to 3 are known"
                )));
            }
        };
        check_size("the decompressed bundle", plain_len)?;
        Ok(Self { compression: Compression { version, zstd }, stated_len, plain_len, header_len })
    }
}

/// The compression, the stored length and the plain bundle.
pub(super) fn decompress(
    source: &mut Source<impl Read + Seek>,
) -> Result<(Compression, u64, Vec<u8>)> {
    let Header { compression, stated_len, plain_len, header_len } = Header::read(source)?;
    // Version 1 does not state its length: it ends where its stream does.
    let limit = stated_len.map_or(MAX_BYTES, |len| len.saturating_sub(header_len));
    let mut stream = BufReader::with_capacity(1 << 16, source.at(header_len)?.take(limit));
    let plain = inflate(compression.zstd, &mut stream, plain_len + 1).map_err(not_decompressed)?;
    if plain.len() as u64 != plain_len {
        return Err(malformed(format!("it does not decompress to the stated {plain_len} bytes")));
    }
    let consumed = limit - stream.get_ref().limit() - stream.buffer().len() as u64;
    let stored_len = stated_len.unwrap_or(header_len + consumed);
    source.reaches(stored_len)?;
    Ok((compression, stored_len, plain))
}

/// Up to `limit` bytes from the start of the plain bundle.
pub(super) fn decompress_start(
    source: &mut Source<impl Read + Seek>,
    limit: u64,
) -> Result<Vec<u8>> {
    let Header { compression, header_len, .. } = Header::read(source)?;
    inflate(compression.zstd, BufReader::new(source.at(header_len)?), limit)
        .map_err(not_decompressed)
}

fn not_decompressed(error: io::Error) -> Error {
    malformed(format!("it does not decompress: {error}"))
}

fn inflate(zstd: bool, stream: impl BufRead, limit: u64) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    if zstd {
        let decoder = zstd::Decoder::with_buffer(stream)?.single_frame();
        decoder.take(limit).read_to_end(&mut plain)?;
    } else {
        flate2::bufread::ZlibDecoder::new(stream).take(limit).read_to_end(&mut plain)?;
    }
    Ok(plain)
}
