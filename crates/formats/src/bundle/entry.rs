//! A plain bundle's table of entries, and the choice among them.

use std::io::{Read, Seek};

use rocsmith_diagnostic::Result;

use super::error::{check_size, malformed};
use super::source::Source;

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

const MAX_ENTRIES: u64 = 1024;
const MAX_ID_BYTES: u64 = 1024;

/// One code object of a bundle.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    id: String,
    pub(super) offset: u64,
    size: u64,
}

impl Entry {
    /// The offload kind, triple and target ID, as in `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The target ID, as in `gfx90a:xnack-`. An entry that is not for an AMD GPU has none.
    pub fn target_id(&self) -> Option<&str> {
        // The triple has three parts in old bundles and four in new ones, so dashes cannot be counted.
        let (_, rest) = self.id.split_once("-amdgcn-")?;
        rest.find("-gfx").map(|dash| &rest[dash + 1..])
    }

    /// Where the code object starts in the bundle, or in the decompressed one.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The code object's size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }
}

/// The entries, and the length of the bundle.
pub(super) fn read_table(source: &mut Source<impl Read + Seek>) -> Result<(Vec<Entry>, u64)> {
    let (entries, len) = read_entries(source)?;
    source.reaches(len)?;
    Ok((entries, len))
}

/// The same, from a `source` that may end after the table.
pub(super) fn read_entries(source: &mut Source<impl Read + Seek>) -> Result<(Vec<Entry>, u64)> {
    let mut at = MAGIC.len() as u64;
    if !source.bytes(0, at).is_ok_and(|magic| magic == MAGIC) {
        return Err(malformed("it starts with no magic number that is known"));
    }
    let count = source.number(at, 8)?;
    if count > MAX_ENTRIES {
        return Err(malformed(format!("it has {count} entries; the limit is {MAX_ENTRIES}")));
    }
    at += 8;
    let mut entries = Vec::new();
    let mut len = 0;
    for _ in 0..count {
        let offset = source.number(at, 8)?;
        let size = source.number(at + 8, 8)?;
        let id_len = source.number(at + 16, 8)?;
        if id_len > MAX_ID_BYTES {
            let reason = format!("an entry's ID has {id_len} bytes; the limit is {MAX_ID_BYTES}");
            return Err(malformed(reason));
        }
        let id = String::from_utf8(source.bytes(at + 24, id_len)?)
            .map_err(|_| malformed("an entry's ID is not text"))?;
        check_size(&format!("the entry {id:?}"), size)?;
        at += 24 + id_len;
        if size > 0 {
            len = len.max(offset.saturating_add(size));
        }
        entries.push(Entry { id, offset, size });
    }
    Ok((entries, len.max(at)))
}

/// Prefers the entry that sets most of the wanted features, then the one that turns on fewest others.
pub(super) fn select<'a>(entries: &'a [Entry], target_id: &str) -> Option<&'a Entry> {
    let (processor, wanted) = parts(target_id);
    let rank = |entry: &Entry| {
        let (built_for, features) = parts(entry.target_id()?);
        let opposed = |built: &str, asked: &str| {
            built != asked
                && built.trim_end_matches(['+', '-']) == asked.trim_end_matches(['+', '-'])
        };
        if built_for != processor
            || features.iter().any(|built| wanted.iter().any(|asked| opposed(built, asked)))
        {
            return None;
        }
        let others: Vec<_> = features.iter().filter(|feature| !wanted.contains(feature)).collect();
        let unset = wanted.iter().filter(|feature| !features.contains(feature)).count();
        Some((unset, others.iter().filter(|feature| feature.ends_with('+')).count(), others.len()))
    };
    let ranked = entries.iter().filter_map(|entry| Some((rank(entry)?, entry)));
    ranked.min_by_key(|(rank, _)| *rank).map(|(_, entry)| entry)
}

fn parts(target_id: &str) -> (&str, Vec<&str>) {
    let mut parts = target_id.split(':');
    (parts.next().unwrap_or_default(), parts.collect())
}
