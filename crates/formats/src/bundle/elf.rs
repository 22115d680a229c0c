//! The length of an ELF image, from its headers.

use std::io::{Read, Seek};

use rocsmith_diagnostic::Result;

use super::error::{check_size, malformed};
use super::source::{Source, little_endian};

pub(super) const MAGIC: &[u8; 4] = b"\x7fELF";

const SHT_NOBITS: u64 = 8;

/// The end of whichever table, segment or section ends last.
pub(super) fn len(source: &mut Source<impl Read + Seek>) -> Result<u64> {
    let header: [u8; 64] = source.array(0)?;
    if header[4..6] != [2, 1] {
        return Err(malformed("it is an ELF file, but not a 64-bit little-endian one"));
    }
    let mut len = header.len() as u64;
    let mut table = |offset_at: usize, count_at: usize, row_len: usize| -> Result<Vec<u8>> {
        let offset = field(&header, offset_at);
        let size = little_endian(&header[count_at..count_at + 2]) * row_len as u64;
        len = len.max(offset.saturating_add(size));
        source.bytes(offset, size)
    };
    // By `e_phoff` and `e_phnum`, and by `e_shoff` and `e_shnum`.
    let segments = table(0x20, 0x38, 56)?;
    let sections = table(0x28, 0x3c, 64)?;
    // `p_offset` plus `p_filesz`, and `sh_offset` plus `sh_size`.
    let segment_ends = segments.chunks(56).map(|row| field(row, 8).saturating_add(field(row, 32)));
    let section_ends = sections
        .chunks(64)
        .filter(|row| little_endian(&row[4..8]) != SHT_NOBITS)
        .map(|row| field(row, 24).saturating_add(field(row, 32)));
    let len = segment_ends.chain(section_ends).fold(len, u64::max);
    check_size("the code object", len)?;
    Ok(len)
}

fn field(bytes: &[u8], offset: usize) -> u64 {
    little_endian(&bytes[offset..offset + 8])
}
