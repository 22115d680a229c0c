//! Reads an `.rpm` as a stream of members. Its headers are skipped, and its payload is a cpio.

use std::collections::BTreeMap;
use std::io::{self, Read};

use rocsmith_diagnostic::{Error, Result};

use super::archive::{
    Contents, MAX_HEADER_BYTES, Member, Visitor, decompress, malformed, member_path, names_within,
    text, within,
};

pub(super) const MAGIC: &[u8] = b"\xed\xab\xee\xdb";
const LEAD_BYTES: u64 = 96;

pub(super) fn read(mut file: impl Read, limit: u64, visit: Visitor) -> Result<()> {
    skip(&mut file, LEAD_BYTES)?;
    // The signature is padded to 8 bytes, and the main header is not.
    for alignment in [8, 1] {
        let start: [u8; 16] = array(&mut file)?;
        if !start.starts_with(b"\x8e\xad\xe8") {
            return Err(Error::bad_input("a header of the rpm is malformed"));
        }
        let [.., tags, data] = [0, 1, 2, 3].map(|at| u32::from_be_bytes(start.as_chunks().0[at]));
        skip(&mut file, (16 * u64::from(tags) + u64::from(data)).next_multiple_of(alignment))?;
    }
    read_cpio(decompress(file).map_err(malformed)?, limit, visit)
}

fn read_cpio(mut input: impl Read, limit: u64, visit: Visitor) -> Result<()> {
    // Of the names of one file, only the last comes with its contents.
    let mut waiting = BTreeMap::<u64, Vec<String>>::new();
    let (mut total, mut names) = (0, 0);
    for count in 0.. {
        let header: [u8; 110] = array(&mut input)?;
        let field = |index: usize| {
            let digits = std::str::from_utf8(&header[6 + 8 * index..][..8]).ok();
            let number = digits.and_then(|it| u64::from_str_radix(it, 16).ok());
            number.filter(|_| header.starts_with(b"07070") && header[5] != b'X').ok_or_else(|| {
                Error::bad_input("its payload is not a cpio archive in the `newc` format")
                    .hint("rpm 6, and files over 4 GiB, use another: unpack it with `rpm2archive`")
            })
        };
        let (inode, mode, links, size, name_len) =
            (field(0)?, field(1)?, field(4)?, field(6)?, field(11)?);
        total += 110 + name_len + size;
        within(total, count, limit)?;
        let name = short(&mut input, name_len)?;
        skip(&mut input, (110 + name_len).wrapping_neg() % 4)?;
        let name = name.strip_suffix(b"\0").unwrap_or(&name);
        if name == b"TRAILER!!!" {
            break;
        }
        let mut contents = (&mut input).take(size);
        match (member_path(name)?, mode & 0o170000) {
            (Some(path), 0o100000) if links > 1 && size == 0 => {
                names += path.len();
                names_within(names)?;
                waiting.entry(inode).or_default().push(path);
            }
            (Some(path), 0o100000) => {
                let executable = mode & 0o100 != 0;
                visit(&path, Member::File { executable, contents: Contents(&mut contents) })?;
                for other in waiting.remove(&inode).unwrap_or_default() {
                    visit(&other, Member::HardLink(path.clone()))?;
                }
            }
            (Some(path), 0o120000) => {
                visit(&path, Member::Symlink(text(&short(&mut contents, size)?)?.to_owned()))?;
            }
            (Some(path), 0o040000) => visit(&path, Member::Folder)?,
            _ => {}
        }
        let rest = contents.limit() + size.wrapping_neg() % 4;
        skip(&mut input, rest)?;
    }
    Ok(())
}

fn array<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes).map_err(malformed)
}

fn short(input: &mut impl Read, len: u64) -> Result<Vec<u8>> {
    if len > MAX_HEADER_BYTES {
        let why = format!("a name is longer than the limit of {MAX_HEADER_BYTES} bytes");
        return Err(Error::bad_input(why));
    }
    let mut bytes = vec![0; len as usize];
    input.read_exact(&mut bytes).map(|()| bytes).map_err(malformed)
}

fn skip(input: &mut impl Read, len: u64) -> Result<()> {
    match io::copy(&mut input.take(len), &mut io::sink()).map_err(malformed)? == len {
        true => Ok(()),
        false => Err(malformed(io::ErrorKind::UnexpectedEof.into())),
    }
}
