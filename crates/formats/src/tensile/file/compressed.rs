//! Library files that a distro has compressed, for a rocBLAS that it has patched to read them.

use std::borrow::Cow;
use std::io::Read;

/// What may follow `.dat` in the name of such a file. Some keep the plain name.
pub const COMPRESSED_SUFFIXES: [&str; 4] = [".zst", ".zstd", ".zlib", ".gz"];

/// The most bytes that a library file may have once decompressed. Debian's largest has 117 MB.
const MAX_BYTES: u64 = 512 << 20;
/// Nor may it grow to more than `FREE_BYTES` and `MAX_RATIO` times its size.
const FREE_BYTES: u64 = 1 << 20;
const MAX_RATIO: u64 = 400;

enum Compression {
    Zstd,
    Gzip,
    Zlib,
}

fn compression_of(bytes: &[u8]) -> Option<Compression> {
    match *bytes {
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Compression::Zstd),
        [0x1f, 0x8b, ..] => Some(Compression::Gzip),
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Some(Compression::Zlib),
        _ => None,
    }
}

pub(super) fn is_compressed(bytes: &[u8]) -> bool {
    compression_of(bytes).is_some()
}

/// `bytes`, decompressed if they are zstd, zlib or gzip.
pub(super) fn plain(bytes: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    let broken = |error| format!("it does not decompress: {error}");
    let decoder: Box<dyn Read> = match compression_of(bytes) {
        Some(Compression::Zstd) => Box::new(zstd::Decoder::with_buffer(bytes).map_err(broken)?),
        Some(Compression::Gzip) => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
        Some(Compression::Zlib) => Box::new(flate2::bufread::ZlibDecoder::new(bytes)),
        None => {
            check_size(bytes)?;
            return Ok(bytes.into());
        }
    };
    let limit = (FREE_BYTES + MAX_RATIO * bytes.len() as u64).min(MAX_BYTES);
    let mut plain = Vec::new();
    decoder.take(limit + 1).read_to_end(&mut plain).map_err(broken)?;
    if plain.len() as u64 > limit {
        return Err(format!("it decompresses to more than its limit of {limit} bytes"));
    }
    Ok(plain.into())
}

pub(super) fn check_size(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is larger than the limit of {MAX_BYTES} bytes"));
    }
    Ok(())
}
