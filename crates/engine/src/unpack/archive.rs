//! Reads tarballs and `.deb` files as a stream of members, within fixed limits.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use rocsmith_diagnostic::{Error, Result};
use tar::EntryType;

use crate::{Engine, Pinned, Stage, files};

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

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Tarball,
    Deb,
    DebControl,
}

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
        files::pump(self.0, malformed, write)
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
pub(super) fn within(end: u64, index: usize, limit: u64) -> Result<()> {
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

pub(super) fn names_within(bytes: usize) -> Result<()> {
    let why = || format!("its names and links are longer than the limit of {MAX_NAME_BYTES} bytes");
    (bytes <= MAX_NAME_BYTES).then_some(()).ok_or_else(|| Error::bad_input(why()))
}

impl Engine {
    /// Visits the members of a pinned archive, and ticks `stage` by its compressed bytes.
    pub(crate) fn read_archive(
        &self,
        archive: &Pinned,
        format: Format,
        stage: &Stage,
        visit: Visitor,
    ) -> Result<()> {
        let file = Ticking { file: self.open_pinned(archive)?, stage };
        let limit = limit_for(archive.digest.size());
        match format {
            Format::Tarball => read_tar(file, limit, visit),
            Format::Deb => read_deb(file, "data.tar", limit, visit),
            Format::DebControl => read_deb(file, "control.tar", limit, visit),
        }
        .map_err(|error| error.context(format!("cannot unpack {}", archive.name())))
    }
}

pub(super) fn read_deb(file: impl Read, name: &str, limit: u64, visit: Visitor) -> Result<()> {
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
    let (position, end) = (Cell::new(0), Cell::new(MAX_HEADER_BYTES));
    let inner = decompress(compressed).map_err(malformed)?;
    let mut archive = tar::Archive::new(Fenced { inner, position: &position, end: &end });
    for (count, entry) in archive.entries().map_err(malformed)?.enumerate() {
        let mut entry = entry.map_err(malformed)?;
        let data_end = position.get().saturating_add(entry.size());
        within(data_end, count, limit)?;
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
            EntryType::Symlink => Member::Symlink(text(&link)?.to_owned()),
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

pub(super) fn text(name: &[u8]) -> Result<&str> {
    files::path_as_text(
        <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).as_ref(),
    )
}

/// A member's path without `./` and a final `/`. The archive's top has none.
pub(super) fn member_path(name: &[u8]) -> Result<Option<String>> {
    let path = text(name)?.trim_start_matches("./").trim_end_matches('/');
    if matches!(path, "" | ".") {
        return Ok(None);
    }
    files::check_relative(path)?;
    Ok(Some(path.to_owned()))
}

/// Reports how far a file has been read.
pub(super) struct Ticking<'a> {
    pub(super) file: File,
    pub(super) stage: &'a Stage,
}

impl Seek for Ticking<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}

impl Read for Ticking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| self.stage.tick(count as u64))
    }
}

/// Fails once it is read past `end`, which its owner moves on with each member that it accepts.
struct Fenced<'a, R> {
    inner: R,
    position: &'a Cell<u64>,
    end: &'a Cell<u64>,
}

impl<R: Read> Read for Fenced<'_, R> {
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
