//! Reads an `.rpm` as a stream of members. Its headers are skipped, and its payload is a cpio.

use std::collections::BTreeMap;
use std::io::{self, Read};

use rocsmith_diagnostic::{Error, Result};

use super::stream::{
    Contents, MAX_HEADER_BYTES, Member, Visitor, check_limits, check_name_bytes, decompress,
    malformed, member_path, name_as_text,
};

pub(super) const MAGIC: &[u8] = b"\xed\xab\xee\xdb";
const LEAD_BYTES: u64 = 96;
const CPIO_HEADER_BYTES: u64 = 110;

// The bits of a mode that give the kind of file, and their values.
const KIND: u64 = 0o170000;
const REGULAR: u64 = 0o100000;
const SYMLINK: u64 = 0o120000;
const FOLDER: u64 = 0o040000;

pub(super) fn read(mut file: impl Read, limit: u64, visit: Visitor) -> Result<()> {
    skip(&mut file, LEAD_BYTES)?;
    // The signature is padded to 8 bytes, and the main header is not.
    for alignment in [8, 1] {
        let start: [u8; 16] = read_array(&mut file)?;
        if !start.starts_with(b"\x8e\xad\xe8") {
            return Err(Error::bad_input("a header of the rpm is malformed"));
        }
        let [.., tags, data] = [0, 1, 2, 3].map(|at| u32::from_be_bytes(start.as_chunks().0[at]));
        skip(&mut file, (16 * u64::from(tags) + u64::from(data)).next_multiple_of(alignment))?;
    }
    read_cpio(decompress(file).map_err(malformed)?, limit, visit)
}

/// What precedes each member of a cpio archive in the `newc` format.
struct CpioHeader {
    inode: u64,
    mode: u64,
    links: u64,
    size: u64,
    name_len: u64,
}

impl CpioHeader {
    /// The header is a magic number of 6 digits, and 13 fields of 8 hexadecimal digits.
    fn parse(header: &[u8; CPIO_HEADER_BYTES as usize]) -> Option<Self> {
        // `07070X` is rpm's own format for large files.
        if !header.starts_with(b"07070") || header[5] == b'X' {
            return None;
        }
        let field = |index: usize| {
            let digits = str::from_utf8(&header[6 + 8 * index..][..8]).ok()?;
            u64::from_str_radix(digits, 16).ok()
        };
        Some(Self {
            inode: field(0)?,
            mode: field(1)?,
            links: field(4)?,
            size: field(6)?,
            name_len: field(11)?,
        })
    }
}

fn read_cpio(mut input: impl Read, limit: u64, visit: Visitor) -> Result<()> {
    // Of the names of one file, only the last comes with its contents.
    let mut waiting = BTreeMap::<u64, Vec<String>>::new();
    let mut total = 0;
    let mut names = 0;
    for count in 0.. {
        let header = read_array(&mut input)?;
        let CpioHeader { inode, mode, links, size, name_len } = CpioHeader::parse(&header)
            .ok_or_else(|| {
                Error::bad_input("its payload is not a cpio archive in the `newc` format")
                    .hint("rpm 6, and files over 4 GiB, use another: unpack it with `rpm2archive`")
            })?;
        total += CPIO_HEADER_BYTES + name_len + size;
        check_limits(total, count, limit)?;
        let name = read_name(&mut input, name_len)?;
        skip(&mut input, (CPIO_HEADER_BYTES + name_len).wrapping_neg() % 4)?;
        let name = name.strip_suffix(b"\0").unwrap_or(&name);
        if name == b"TRAILER!!!" {
            break;
        }
        let mut contents = (&mut input).take(size);
        match (member_path(name)?, mode & KIND) {
            (Some(path), REGULAR) if links > 1 && size == 0 => {
                names += path.len();
                check_name_bytes(names)?;
                waiting.entry(inode).or_default().push(path);
            }
            (Some(path), REGULAR) => {
                let executable = mode & 0o100 != 0;
                visit(&path, Member::File { executable, contents: Contents(&mut contents) })?;
                for other in waiting.remove(&inode).unwrap_or_default() {
                    visit(&other, Member::HardLink(path.clone()))?;
                }
            }
            (Some(path), SYMLINK) => {
                visit(
                    &path,
                    Member::Symlink(name_as_text(&read_name(&mut contents, size)?)?.to_owned()),
                )?;
            }
            (Some(path), FOLDER) => visit(&path, Member::Folder)?,
            _ => {}
        }
        let rest = contents.limit() + size.wrapping_neg() % 4;
        skip(&mut input, rest)?;
    }
    Ok(())
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(malformed)?;
    Ok(bytes)
}

fn read_name(input: &mut impl Read, len: u64) -> Result<Vec<u8>> {
    if len > MAX_HEADER_BYTES {
        let why = format!("a name is longer than the limit of {MAX_HEADER_BYTES} bytes");
        return Err(Error::bad_input(why));
    }
    let mut bytes = vec![0; len as usize];
    input.read_exact(&mut bytes).map_err(malformed)?;
    Ok(bytes)
}

fn skip(input: &mut impl Read, len: u64) -> Result<()> {
    let skipped = io::copy(&mut input.take(len), &mut io::sink()).map_err(malformed)?;
    if skipped != len {
        return Err(malformed(io::ErrorKind::UnexpectedEof.into()));
    }
    Ok(())
}
