//! Finds the device code in a file, however it is wrapped: in bundles, in the sections of a host's
//! object or shared library, or in the members of an archive.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Cursor;
use std::sync::atomic::{AtomicU64, Ordering};

use object::LittleEndian as LE;
use object::elf::{ELFMAG, EM_AMDGPU, FileHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};

use crate::bitcode::is_bitcode;
use crate::bundle::{self, Bundle, Compression, in_bundle, is_bundle};
use crate::kernel_pack::{self, Pack};

/// An archive of objects with bundles of code objects is four deep.
const MAX_DEPTH: usize = 6;
/// All that is read in one file, decompressed or not, may add up to `FREE_BYTES` and `MAX_RATIO`
/// times its size.
const FREE_BYTES: u64 = 256 << 20;
const MAX_RATIO: u64 = 400;
/// Headers can name the same bytes many times, so each part counts as at least this many.
const LEAST_BYTES: u64 = 1024;

const ARCHIVE: &[u8] = b"!<arch>\n";
/// What Clang's newer offload driver wraps each image in.
const OFFLOAD_BINARY: &[u8] = b"\x10\xff\x10\xad";

/// What a file is, from its first bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An ELF file for an AMD GPU.
    CodeObject,
    /// LLVM bitcode.
    Bitcode,
    /// An offload bundle, plain or compressed.
    Bundle,
    /// One of Clang's offload binaries.
    OffloadBinary,
    /// An ELF file for a CPU: an object, a shared library or a program.
    Host,
    /// A static library.
    Archive,
    /// One of AMD's kernel packs.
    KernelPack,
}

impl Kind {
    /// `None` if it is none of them.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let is_elf = bytes.starts_with(&ELFMAG);
        if is_elf && bytes.get(18..20) == Some(&EM_AMDGPU.to_le_bytes()) {
            Some(Self::CodeObject)
        } else if is_elf {
            Some(Self::Host)
        } else if is_bitcode(bytes) {
            Some(Self::Bitcode)
        } else if is_bundle(bytes) {
            Some(Self::Bundle)
        } else if bytes.starts_with(OFFLOAD_BINARY) {
            Some(Self::OffloadBinary)
        } else if bytes.starts_with(ARCHIVE) {
            Some(Self::Archive)
        } else if bytes.starts_with(kernel_pack::MAGIC) {
            Some(Self::KernelPack)
        } else {
            None
        }
    }
}

/// Where a piece of device code was found.
#[derive(Debug, Clone, Default)]
pub struct Place {
    /// The member of an archive, or the key in a kernel pack.
    pub member: Option<String>,
    /// The offset of its bundle in the section or file.
    pub bundle: Option<usize>,
    /// How that bundle is compressed.
    pub compression: Option<Compression>,
    /// The ID of its entry there.
    pub entry: Option<String>,
    /// The target ID in that, which a runtime chooses by.
    pub target_id: Option<String>,
}

/// The result of `read` for each code object and module of bitcode in `bytes`, in their order.
pub fn device_code<T: Send>(
    bytes: &[u8],
    read: impl Fn(&Place, &[u8]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    Walk::new(bytes, &read).within(bytes, &Place::default(), 0)
}

/// The target IDs that a HIP program or library has code for. Unlike [`device_code`] it reads only
/// the bundles' tables, so gigabytes of compressed code take a moment.
pub fn bundled_targets(host: &[u8]) -> Result<BTreeSet<String>> {
    let walk = Walk::new(host, &|_, _| Ok(()));
    let mut targets = BTreeSet::new();
    for section in sections(host, |name| name == b".hip_fatbin")? {
        walk.spend(section.len() as u64)?;
        for (offset, bytes) in walk.split(section)? {
            let entries = bundle::peek_entries(bytes).map_err(|error| in_bundle(error, offset))?;
            let with_code = entries.iter().filter(|entry| entry.size() > 0);
            targets.extend(with_code.filter_map(|entry| entry.target_id()).map(str::to_owned));
        }
    }
    Ok(targets)
}

/// The sections of a host's ELF file whose names are `wanted`.
pub fn sections(bytes: &[u8], wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<&[u8]>> {
    let malformed = |why| Error::bad_input("not a usable 64-bit ELF file").reason(why);
    let header = FileHeader64::<LE>::parse(bytes).map_err(malformed)?;
    let table = header.sections(header.endian().map_err(malformed)?, bytes).map_err(malformed)?;
    let chosen = table.iter().filter(|section| table.section_name(LE, section).is_ok_and(&wanted));
    chosen.map(|section| section.data(LE, bytes).map_err(malformed)).collect()
}

struct Walk<'a, T> {
    read: &'a (dyn Fn(&Place, &[u8]) -> Result<T> + Sync),
    spent: AtomicU64,
    limit: u64,
}

impl<'a, T: Send> Walk<'a, T> {
    fn new(file: &[u8], read: &'a (dyn Fn(&Place, &[u8]) -> Result<T> + Sync)) -> Self {
        Self { read, spent: AtomicU64::new(0), limit: FREE_BYTES + MAX_RATIO * file.len() as u64 }
    }

    fn spend(&self, bytes: u64) -> Result<()> {
        let bytes = bytes.max(LEAST_BYTES);
        if self.spent.fetch_add(bytes, Ordering::Relaxed) + bytes > self.limit {
            return Err(refused(format!("it holds more than its limit of {} bytes", self.limit)));
        }
        Ok(())
    }

    fn within(&self, bytes: &[u8], place: &Place, depth: usize) -> Result<Vec<T>> {
        if depth > MAX_DEPTH {
            return Err(refused(format!("its parts are nested more than {MAX_DEPTH} deep")));
        }
        self.spend(bytes.len() as u64)?;
        let inner = |bytes: &&[u8]| self.within(bytes, place, depth + 1);
        match Kind::of(bytes) {
            Some(Kind::Bundle) => each(&self.split(bytes)?, |&(offset, bytes)| {
                self.bundle(bytes, Place { bundle: Some(offset), ..place.clone() }, depth)
                    .map_err(|error| in_bundle(error, offset))
            }),
            Some(Kind::OffloadBinary) => each(&offload_images(bytes)?, inner),
            Some(Kind::Host) => {
                each(&[sections(bytes, holds_device_code)?, gcc_images(bytes)?].concat(), inner)
            }
            Some(Kind::Archive) => each(&members(bytes)?, |(name, bytes)| {
                self.within(
                    bytes,
                    &Place { member: Some(name.clone()), ..place.clone() },
                    depth + 1,
                )
                .map_err(|error| error.context(format!("cannot read the member {name}")))
            }),
            Some(Kind::KernelPack) => {
                let pack = Pack::open(bytes)?;
                each(&pack.entries, |entry| {
                    // Before it is decompressed, so that a false size is refused at once.
                    self.spend(entry.size.min(self.limit))?;
                    let member = Some(entry.key.clone());
                    let target_id = Some(entry.target_id.clone());
                    self.within(
                        &pack.read(entry)?,
                        &Place { member, target_id, ..place.clone() },
                        depth + 1,
                    )
                })
            }
            None if place.target_id.is_none() => Ok(Vec::new()),
            _ => Ok(vec![(self.read)(place, bytes)?]),
        }
    }

    /// Bundles lie end to end, with zeros between them. Most can be told apart unopened.
    fn split<'b>(&self, section: &'b [u8]) -> Result<Vec<(usize, &'b [u8])>> {
        let mut all = Vec::new();
        let mut at = 0;
        while let Some(gap) = section[at..].iter().position(|&byte| byte != 0) {
            at += gap;
            let rest = &section[at..];
            let len = bundle::stated_lengths(rest).and_then(|stated| {
                self.spend(stated.map_or(0, |(_, plain)| plain))?;
                match stated {
                    Some((Some(len), _)) => Ok(len),
                    _ => Ok(Bundle::open(Cursor::new(rest))?.stored_len()),
                }
            });
            let len = len.map_err(|error| in_bundle(error, at))?.clamp(1, rest.len() as u64);
            all.push((at, &rest[..len as usize]));
            at += len as usize;
        }
        Ok(all)
    }

    fn bundle(&self, bytes: &[u8], mut place: Place, depth: usize) -> Result<Vec<T>> {
        let bundle = Bundle::open(Cursor::new(bytes))?;
        let mut found = Vec::new();
        place.compression = bundle.compression();
        for entry in bundle.entries().iter().filter(|entry| entry.size() > 0) {
            let Some(target_id) = entry.target_id() else { continue };
            place.entry = Some(entry.id().into());
            place.target_id = Some(target_id.into());
            found.extend(self.within(bundle.slice(entry), &place, depth + 1)?);
        }
        Ok(found)
    }
}

/// Does `work` on all `items` in parallel. The results, or the first error, are in their order.
fn each<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<Vec<T>> + Sync + Send,
) -> Result<Vec<T>> {
    let parts: Vec<_> = items.par_iter().map(work).collect();
    Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn holds_device_code(section: &[u8]) -> bool {
    // An object built with `-fgpu-rdc` has a section for each entry of a bundle.
    matches!(section, b".hip_fatbin" | b".llvm.offloading")
        || section.starts_with(b"__CLANG_OFFLOAD_BUNDLE__")
}

/// GCC keeps a code object as an array among the host's data, and marks only that there is one.
fn gcc_images(host: &[u8]) -> Result<Vec<&[u8]>> {
    if sections(host, |name| name == b".gnu.offload_funcs")?.is_empty() {
        return Ok(Vec::new());
    }
    // The linker writes the section headers last.
    let image = |bytes| {
        let header = FileHeader64::<LE>::parse(bytes).ok()?;
        let table = u64::from(header.e_shnum(LE)) * u64::from(header.e_shentsize(LE));
        let size = usize::try_from(header.e_shoff(LE).checked_add(table)?).ok()?;
        <[u8]>::get(bytes, ..size).filter(|image| Kind::of(image) == Some(Kind::CodeObject))
    };
    let mut images = Vec::new();
    let mut searched = 0;
    for mut rest in sections(host, |name| matches!(name, b".data" | b".rodata"))? {
        searched += rest.len();
        if searched > host.len() {
            return Err(Error::bad_input("its sections of data overlap"));
        }
        while let Some(at) = memchr::memmem::find(rest, &ELFMAG) {
            let found = image(&rest[at..]);
            rest = &rest[at + found.map_or(1, <[u8]>::len)..];
            images.extend(found);
        }
    }
    Ok(images)
}

fn members(bytes: &[u8]) -> Result<Vec<(String, &[u8])>> {
    let malformed = |why| Error::bad_input("not a usable archive").reason(why);
    let members = ArchiveFile::parse(bytes).map_err(malformed)?.members().map(|member| {
        let member = member?;
        let name = &member.name()[..member.name().len().min(255)];
        Ok((String::from_utf8_lossy(name).into_owned(), member.data(bytes)?))
    });
    members.collect::<object::Result<_>>().map_err(malformed)
}

/// Offload binaries lie end to end. Version 1 has one entry, and later ones a table of them.
///
/// A header has its version at byte 4, the binary's length at 8, the table's offset at 16 and the
/// count of entries at 24. An entry has its image's offset at byte 24, and its length at 32.
fn offload_images(mut rest: &[u8]) -> Result<Vec<&[u8]>> {
    const ENTRY_BYTES: usize = 40;
    let number = |bytes: &[u8], at: usize| {
        Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
    };
    let mut images = Vec::new();
    while rest.starts_with(OFFLOAD_BINARY) {
        let mut read = || {
            let binary = rest.get(..number(rest, 8)?)?;
            let count = if number(binary, 0)? >> 32 == 1 { 1 } else { number(binary, 24)? };
            let table =
                binary.get(number(binary, 16)?..)?.get(..count.checked_mul(ENTRY_BYTES)?)?;
            for entry in table.chunks(ENTRY_BYTES) {
                images.push(binary.get(number(entry, 24)?..)?.get(..number(entry, 32)?)?);
            }
            Some(&rest[binary.len()..])
        };
        rest = read().ok_or_else(|| Error::bad_input("an offload binary is cut off"))?;
        rest = &rest[rest.iter().take_while(|&&byte| byte == 0).count()..];
    }
    Ok(images)
}

fn refused(reason: impl Display) -> Error {
    Error::bad_input("the file is past a limit").reason(reason)
}
