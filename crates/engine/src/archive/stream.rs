//! Reads tarballs and `.deb` files as a stream of members, within fixed limits.

use std::cell::Cell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use std::io::{self, BufReader, Read};

use rocsmith_diagnostic::{Error, Result};
use tar::EntryType;

use crate::files;

/// An archive may unpack to this much, plus `MAX_RATIO` times its size, up to `MAX_BYTES`.
const FREE_BYTES: u64 = 64 << 20;
const MAX_RATIO: u64 = 1000;
const MAX_BYTES: u64 = 32 << 30;
const MAX_MEMBERS: usize = 1_000_000;
/// The tar reader holds a member's long name and attributes in memory.
pub(super) const MAX_HEADER_BYTES: u64 = 1 << 20;
/// The names and links of a package are held in memory.
const MAX_NAME_BYTES: usize = 64 << 20;
/// A decompressor's window, as a power of two: 128 MiB. `xz -9` uses 64 MiB.
const MAX_WINDOW_LOG: u32 = 27;

/// What an archive holds at one path.
pub(crate) enum Member<'a> {
    File {
        executable: bool,
        contents: Contents<'a>,
    },
    Folder,
    Symlink(String),
    /// Another name for an earlier member, whose checked path this is.
    HardLink(String),
}

pub(crate) struct Contents<'a>(pub(super) &'a mut dyn Read);

impl Contents<'_> {
    pub(crate) fn copy(self, write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        files::copy_stream(self.0, malformed, write)
    }
}

/// Gets each member with its path, which is relative and stays inside the archive.
pub(crate) type Visitor<'a> = &'a mut dyn FnMut(&str, Member) -> Result<()>;

pub(super) fn malformed(error: io::Error) -> Error {
    Error::bad_input(format!("the archive is malformed: {error}"))
}

/// How much an archive of `size` bytes may unpack to.
pub(crate) fn limit_for(size: u64) -> u64 {
    size.saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES).min(MAX_BYTES)
}

/// Fails if the member with this `index`, which ends at `end`, is past a limit.
pub(super) fn check_limits(end: u64, index: usize, limit: u64) -> Result<()> {
    if end > limit {
        return Err(Error::bad_input(format!(
            "it unpacks to more than its limit of {limit} bytes"
        )));
    }
    if index >= MAX_MEMBERS {
        return Err(Error::bad_input(format!("it has more than {MAX_MEMBERS} members")));
    }
    Ok(())
}

pub(super) fn check_name_bytes(bytes: usize) -> Result<()> {
    if bytes > MAX_NAME_BYTES {
        return Err(Error::bad_input(format!(
            "its names and links are longer than the limit of {MAX_NAME_BYTES} bytes"
        )));
    }
    Ok(())
}

pub(crate) fn read_deb(file: impl Read, name: &str, limit: u64, visit: Visitor) -> Result<()> {
    let mut package = ar::Archive::new(file);
    while let Some(part) = package.next_entry() {
        let part = part.map_err(malformed)?;
        if part.header().identifier().starts_with(name.as_bytes()) {
            return read_tar(part, limit, visit);
        }
    }
    Err(Error::bad_input(format!("it is not a Debian package: it has no `{name}`")))
}

pub(super) fn decompress<'a>(mut compressed: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    // One read may give too few bytes to tell the format by.
    let mut start = Vec::new();
    compressed.by_ref().take(512).read_to_end(&mut start)?;
    let input =
        BufReader::with_capacity(128 << 10, io::Cursor::new(start.clone()).chain(compressed));
    Ok(match &*start {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            use liblzma::stream::{CONCATENATED, Stream};
            let stream =
                Stream::new_stream_decoder((1 << MAX_WINDOW_LOG) + (1 << 20), CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(input)?;
            decoder.window_log_max(MAX_WINDOW_LOG)?;
            Box::new(decoder)
        }
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        start if start.get(257..262) == Some(b"ustar") || start.starts_with(b"07070") => {
            Box::new(input)
        }
        _ => return Err(io::Error::other("not a tar file, plain or in gzip, bzip2, xz or zstd")),
    })
}

pub(crate) fn read_tar(compressed: impl Read, limit: u64, visit: Visitor) -> Result<()> {
    let position = Cell::new(0);
    let end = Cell::new(MAX_HEADER_BYTES);
    let inner = decompress(compressed).map_err(malformed)?;
    let mut archive = tar::Archive::new(LimitedReader { inner, position: &position, end: &end });
    for (count, entry) in archive.entries().map_err(malformed)?.enumerate() {
        let mut entry = entry.map_err(malformed)?;
        let data_end = position.get().saturating_add(entry.size());
        check_limits(data_end, count, limit)?;
        end.set(data_end + MAX_HEADER_BYTES);
        let kind = entry.header().entry_type();
        if kind == EntryType::XGlobalHeader {
            continue;
        }
        let Some(path) = member_path(&entry.path_bytes())? else { continue };
        let link = entry.link_name_bytes().unwrap_or_default().into_owned();
        let member = match kind {
            EntryType::Regular | EntryType::Continuous => {
                let executable = entry.header().mode().map_err(malformed)? & 0o100 != 0;
                Member::File { executable, contents: Contents(&mut entry) }
            }
            EntryType::Directory => Member::Folder,
            EntryType::Symlink => Member::Symlink(name_as_text(&link)?.to_owned()),
            EntryType::Link => Member::HardLink(member_path(&link)?.unwrap_or_default()),
            _ => {
                return Err(Error::bad_input(format!(
                    "`{path}` is a device, a pipe or a sparse file"
                )));
            }
        };
        visit(&path, member)?;
    }
    Ok(())
}

pub(super) fn name_as_text(name: &[u8]) -> Result<&str> {
    files::path_as_text(OsStr::from_bytes(name).as_ref())
}

/// A member's path without `./` and a final `/`. The archive's top has none.
pub(super) fn member_path(name: &[u8]) -> Result<Option<String>> {
    let path = name_as_text(name)?.trim_start_matches("./").trim_end_matches('/');
    if matches!(path, "" | ".") {
        return Ok(None);
    }
    files::check_relative(path)?;
    Ok(Some(path.to_owned()))
}

/// Fails once it is read past `end`, which its owner moves on with each member that it accepts.
struct LimitedReader<'a, R> {
    inner: R,
    position: &'a Cell<u64>,
    end: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.position.set(self.position.get() + count as u64);
        if self.position.get() > self.end.get() {
            let why = format!("a header is longer than the limit of {MAX_HEADER_BYTES} bytes");
            return Err(io::Error::other(why));
        }
        Ok(count)
    }
}

pub(crate) fn dangling_link(path: &str, target: &str) -> Error {
    Error::bad_input(format!("`{path}` is a hard link to `{target}`, which was not unpacked"))
}
