//! Tar files and their compression, with nothing in them that differs from run to run.

use std::collections::BTreeMap;
use std::io;
use std::io::Write;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Entry, Store, Tree};
use tar::{EntryType, Header};

use crate::layout::{folders_of, size_of};

/// Above this, the best levels of compression would take minutes.
const LARGE_BYTES: u64 = 64 << 20;

pub(super) fn zstd_level(tree: &Tree) -> i32 {
    if size_of(tree) > LARGE_BYTES { 9 } else { 19 }
}

pub(super) fn mode(executable: bool) -> u32 {
    if executable { 0o755 } else { 0o644 }
}

/// Writes `tree` and its folders in sorted order, all root's, with `top` before each name.
pub(super) fn tar<W: Write>(store: &Store, tree: &Tree, top: &str, epoch: u32, to: W) -> Result<W> {
    let folders = folders_of(tree).into_iter().map(|folder| (format!("{folder}/"), None));
    let mut all =
        BTreeMap::from_iter(folders.chain((!top.is_empty()).then(|| (String::new(), None))));
    all.extend(tree.iter().map(|(path, entry)| (path.to_owned(), Some(entry))));
    write(store, all.into_iter().map(|(path, entry)| (format!("{top}{path}"), entry)), epoch, to)
}

/// Each member is a folder, or else an entry.
pub(super) fn write<'a, W: Write>(
    store: &Store,
    members: impl Iterator<Item = (String, Option<&'a Entry>)>,
    epoch: u32,
    to: W,
) -> Result<W> {
    let mut builder = tar::Builder::new(to);
    for (name, entry) in members {
        let (kind, mode, link, bytes) = match entry {
            None => (EntryType::Directory, mode(true), "", Vec::new()),
            Some(Entry::Symlink(target)) => {
                (EntryType::Symlink, 0o777, target.as_str(), Vec::new())
            }
            Some(Entry::File { digest, executable }) => {
                (EntryType::Regular, mode(*executable), "", store.read(digest)?)
            }
        };
        let mut header = header(kind, bytes.len());
        header.set_mode(mode);
        header.set_mtime(epoch.into());
        append(&mut builder, header, [&name, link], &bytes).map_err(unwritten)?;
    }
    builder.into_inner().map_err(unwritten)
}

fn header(kind: EntryType, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_mode(0);
    header.set_uid(0);
    header.set_gid(0);
    if let Some(fields) = header.as_gnu_mut() {
        fields.uname[..4].copy_from_slice(b"root");
        fields.gname[..4].copy_from_slice(b"root");
    }
    header
}

/// The library's own setters would take the `./` off the names that Debian's tools expect.
fn append(
    builder: &mut tar::Builder<impl Write>,
    mut member: Header,
    [name, link]: [&str; 2],
    bytes: &[u8],
) -> io::Result<()> {
    let fields = member.as_old_mut();
    let fields = [
        (name, &mut fields.name, EntryType::GNULongName),
        (link, &mut fields.linkname, EntryType::GNULongLink),
    ];
    for (text, field, kind) in fields {
        let length = text.len().min(field.len());
        field[..length].copy_from_slice(&text.as_bytes()[..length]);
        if text.len() > field.len() {
            let whole = [text.as_bytes(), b"\0"].concat();
            append(builder, header(kind, whole.len()), ["././@LongLink", ""], &whole)?;
        }
    }
    member.set_cksum();
    builder.append(&member, bytes)
}

pub(crate) fn zstd(store: &Store, tree: &Tree, epoch: u32) -> Result<Vec<u8>> {
    zstd::bulk::compress(&tar(store, tree, "", epoch, Vec::new())?, zstd_level(tree))
        .map_err(unwritten)
}

/// With Debian's `./` before each name.
pub(super) fn xz(store: &Store, tree: &Tree, epoch: u32) -> Result<Vec<u8>> {
    let encoder =
        liblzma::write::XzEncoder::new(Vec::new(), if size_of(tree) > LARGE_BYTES { 2 } else { 6 });
    tar(store, tree, "./", epoch, encoder)?.finish().map_err(unwritten)
}

/// As `gzip -9n` does, with no name and no time.
pub(super) fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_err(unwritten)
}

/// For what a writer reports, all of which works in memory.
pub(crate) fn unwritten(why: impl std::fmt::Display) -> Error {
    Error::failed(why.to_string())
}
