//! AMD's kernel packs (`.kpack`), into which TheRock moves the device code of its libraries, one
//! for each GPU. This follows the format's source in ROCm/rocm-systems, and has read no real pack.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;

use rocsmith_diagnostic::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::embedded::sections;

pub(crate) const MAGIC: &[u8] = b"KPAK";
const VERSION: u32 = 1;
/// The section that a library has in place of its device code.
const MARKER: &[u8] = b".rocm_kpack_ref";
/// In a search path, stands for a target ID.
const ANY_TARGET: &str = "@GFXARCH@";
/// Real tables are five deep.
const MAX_DEPTH: usize = 32;

/// Where a library says that its device code is.
#[derive(Debug, Deserialize)]
pub struct Marker {
    /// Relative to the library's folder.
    kpack_search_paths: Vec<String>,
    /// What packs call the library.
    kernel_name: String,
}

/// A pack, of which only the table of contents has been read.
pub struct Pack<'a> {
    /// Each code object's bytes, as they are stored.
    blobs: Vec<&'a [u8]>,
    is_compressed: bool,
    /// What it holds, by key and then by target ID.
    pub entries: Vec<Entry>,
}

/// One code object.
#[derive(Debug)]
pub struct Entry {
    /// The library's name, `#`, and the number of the bundle that the code was in.
    pub key: String,
    /// What the runtime chooses it by.
    pub target_id: String,
    /// Its size once it is decompressed.
    pub size: u64,
    ordinal: usize,
}

#[derive(Deserialize)]
struct Contents {
    toc: BTreeMap<String, BTreeMap<String, Listed>>,
    compression_scheme: Option<String>,
    #[serde(default)]
    blobs: Vec<Blob>,
    #[serde(default)]
    zstd_offset: usize,
}

#[derive(Deserialize)]
struct Listed {
    ordinal: usize,
    original_size: u64,
}

#[derive(Deserialize)]
struct Blob {
    offset: usize,
    size: usize,
}

fn malformed(why: impl std::fmt::Display) -> Error {
    Error::bad_input("not a usable kernel pack").reason(why)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, rmp_serde::decode::Error> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut reader)
}

fn part(bytes: &[u8], start: usize, length: usize) -> Result<&[u8]> {
    let found = bytes.get(start..).and_then(|rest| rest.get(..length));
    found.ok_or_else(|| malformed("it is cut short"))
}

/// A little-endian number of `length` bytes.
fn number(bytes: &[u8], start: usize, length: usize) -> Result<usize> {
    Ok(part(bytes, start, length)?.iter().rfold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

impl Marker {
    /// That of the shared library `host`, if its device code has been moved into packs.
    pub fn of(host: &[u8]) -> Result<Option<Self>> {
        let found = sections(host, |name| name == MARKER)?;
        let unreadable =
            |error| Error::bad_input("its list of kernel packs is damaged").reason(error);
        found.first().map(|section| decode(section).map_err(unreadable)).transpose()
    }

    /// Whether the runtime opens the pack at `path` from the library's folder, on some GPU.
    pub fn leads_to(&self, path: &str) -> bool {
        self.kpack_search_paths.iter().any(|pattern| match pattern.split_once(ANY_TARGET) {
            Some((start, end)) => path.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => pattern == path,
        })
    }

    /// Whether the entry with this `key` is the library's.
    pub fn owns(&self, key: &str) -> bool {
        key.split('#').next() == Some(&self.kernel_name)
    }
}

impl<'a> Pack<'a> {
    /// Reads the table of contents.
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(malformed("it does not start with KPAK"));
        }
        match number(bytes, 4, 4)? {
            version if version == VERSION as usize => {}
            other => return Err(malformed(format!("it has version {other}, and not {VERSION}"))),
        }
        let table = bytes.get(number(bytes, 8, 8)?..).unwrap_or_default();
        let contents: Contents = decode(table).map_err(malformed)?;
        let mut blobs = Vec::new();
        let is_compressed = match contents.compression_scheme.as_deref() {
            None | Some("none") => false,
            Some("zstd-per-kernel") => true,
            Some(other) => return Err(malformed(format!("its compression is {other:?}"))),
        };
        if is_compressed {
            // A count, and then each frame after its length.
            let count = number(bytes, contents.zstd_offset, 4)?;
            let mut next = contents.zstd_offset + 4;
            for _ in 0..count {
                let length = number(bytes, next, 4)?;
                blobs.push(part(bytes, next + 4, length)?);
                next += 4 + length;
            }
        }
        for Blob { offset, size } in contents.blobs {
            blobs.push(part(bytes, offset, size)?);
        }
        let mut entries = Vec::new();
        for (key, targets) in contents.toc {
            for (target_id, Listed { ordinal, original_size }) in targets {
                if ordinal >= blobs.len() {
                    return Err(malformed(format!("it lacks the code of {key} for {target_id}")));
                }
                entries.push(Entry { key: key.clone(), target_id, size: original_size, ordinal });
            }
        }
        Ok(Self { blobs, is_compressed, entries })
    }

    /// The code object of one of its entries. It is no longer than the entry says.
    pub(crate) fn read(&self, entry: &Entry) -> Result<Cow<'a, [u8]>> {
        let blob = self.blobs[entry.ordinal];
        if !self.is_compressed {
            return Ok(blob.into());
        }
        let mut code = Vec::new();
        let decoder = zstd::Decoder::with_buffer(blob).map_err(malformed)?;
        decoder.take(entry.size).read_to_end(&mut code).map_err(malformed)?;
        Ok(code.into())
    }
}
