//! The ELF container: header, segments, symbols, relocations and notes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian, SymbolIndex};
use rocsmith_diagnostic::{Error, Result};

use super::types::{CodeObject, Feature, Identity, Relocation, Segment};

type Header = FileHeader64<LittleEndian>;
type Sections<'a> = SectionTable<'a, Header>;

const LE: LittleEndian = LittleEndian;
const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;

/// Symbols and relocations can share one long name, so copies of names need a bound of their own:
/// this many times the size of the file.
const MAX_NAME_GROWTH: usize = 16;

/// Everything but the kernels, and the notes that describe those.
pub(super) fn parse(bytes: &[u8]) -> Result<(CodeObject, Vec<&[u8]>)> {
    let (header, Identity { version, machine, xnack, sramecc }) = header(bytes)?;
    let mut object = CodeObject {
        version,
        machine,
        xnack,
        sramecc,
        has_string_table: false,
        target: None,
        segments: Vec::new(),
        relocations: Vec::new(),
        data_symbols: BTreeMap::new(),
        undefined_symbols: Vec::new(),
        functions: Vec::new(),
        kernels: BTreeMap::new(),
    };
    let mut notes = Vec::new();
    let mut note_bytes = 0;
    for row in header.program_headers(LE, bytes).map_err(malformed)? {
        if row.p_type(LE) == elf::PT_LOAD {
            object.segments.push(segment(row, bytes.len())?);
        }
        let Some(mut rest) = row.notes(LE, bytes).map_err(malformed)? else { continue };
        note_bytes += row.p_filesz(LE);
        if note_bytes > bytes.len() as u64 {
            return Err(malformed("its note segments overlap"));
        }
        while let Some(note) = rest.next().map_err(malformed)? {
            if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                notes.push(note.desc());
            }
        }
    }
    let sections = header.sections(LE, bytes).map_err(malformed)?;
    object.has_string_table = sections.section_by_name(LE, b".strtab").is_some();
    let mut names = Names { budget: bytes.len().saturating_mul(MAX_NAME_GROWTH) };
    read_symbols(&mut object, bytes, &sections, &mut names)?;
    read_relocations(&mut object, bytes, &sections, &mut names)?;
    Ok((object, notes))
}

pub(super) fn header(bytes: &[u8]) -> Result<(&Header, Identity)> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err(malformed("it is not an ELF file"));
    }
    let header = Header::parse(bytes).map_err(malformed)?;
    header.endian().map_err(malformed)?;
    let version = version(header)?;
    let flags = header.e_flags(LE);
    let [xnack, sramecc] = [0, 1].map(|index| feature(version, flags, index));
    Ok((header, Identity { version, machine: flags as u8, xnack, sramecc }))
}

fn version(header: &Header) -> Result<u8> {
    let ident = header.e_ident();
    if header.e_machine(LE) != elf::EM_AMDGPU || ident.os_abi != ELFOSABI_AMDGPU_HSA {
        return Err(malformed("it is an ELF file for another processor or runtime"));
    }
    if header.e_type(LE) != elf::ET_DYN {
        return Err(malformed("it is not linked").hint("link it with `ld.lld -shared`"));
    }
    match ident.abi_version {
        abi @ 1..=4 => Ok(abi + 2),
        abi => Err(malformed(format_args!(
            "it has code object version {}; versions 3 to 6 can be read",
            u32::from(abi) + 2
        ))),
    }
}

/// Version 3 has one bit for each feature; later ones have two.
fn feature(version: u8, flags: u32, index: u32) -> Feature {
    if version == 3 {
        return if flags >> (8 + index) & 1 == 1 { Feature::On } else { Feature::Off };
    }
    [Feature::Unsupported, Feature::Any, Feature::Off, Feature::On]
        [(flags >> (8 + 2 * index) & 3) as usize]
}

fn span(start: u64, len: u64) -> Option<Range<u64>> {
    Some(start..start.checked_add(len)?)
}

fn segment(row: &elf::ProgramHeader64<LittleEndian>, file_len: usize) -> Result<Segment> {
    let file = span(row.p_offset(LE), row.p_filesz(LE))
        .filter(|file| file.end <= file_len as u64)
        .ok_or_else(|| malformed("a segment ends after the file does; the file may be cut off"))?;
    let memory = span(row.p_vaddr(LE), row.p_memsz(LE))
        .filter(|memory| memory.end - memory.start >= row.p_filesz(LE))
        .ok_or_else(|| malformed("a segment has an impossible size"))?;
    let executable = row.p_flags(LE) & elf::PF_X != 0;
    Ok(Segment { memory, file: file.start as usize..file.end as usize, executable })
}

struct Names {
    budget: usize,
}

impl Names {
    fn copy(&mut self, name: object::Result<&[u8]>) -> Result<String> {
        let name = name.map_err(malformed)?;
        self.budget = (self.budget.checked_sub(name.len() + size_of::<String>()))
            .ok_or_else(|| malformed("its symbol names are far larger than the file"))?;
        Ok(String::from_utf8_lossy(name).into_owned())
    }
}

fn read_symbols(
    object: &mut CodeObject,
    bytes: &[u8],
    sections: &Sections,
    names: &mut Names,
) -> Result<()> {
    let mut sizes = BTreeMap::new();
    // The dynamic table comes last, so that an exported name wins over a local one.
    for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
        let table = sections.symbols(LE, bytes, kind).map_err(malformed)?;
        for symbol in table.iter().skip(1) {
            let start = symbol.st_value(LE);
            let size = symbol.st_size(LE);
            if symbol.is_undefined(LE) {
                object.undefined_symbols.push(names.copy(table.symbol_name(LE, symbol))?);
            } else if symbol.st_type() == elf::STT_FUNC {
                sizes.insert(start, size);
            } else if symbol.st_type() == elf::STT_OBJECT {
                let range = span(start, size).ok_or_else(|| malformed("a symbol is too large"))?;
                object.data_symbols.insert(names.copy(table.symbol_name(LE, symbol))?, range);
            }
        }
    }
    object.undefined_symbols.sort();
    object.undefined_symbols.dedup();
    object.functions = functions(&object.segments, &sizes);
    Ok(())
}

/// Divides the code among the function symbols. Stripping removes the symbols of local functions,
/// so code that no symbol covers is kept too, unless it is only the padding before a function.
fn functions(segments: &[Segment], sizes: &BTreeMap<u64, u64>) -> Vec<Range<u64>> {
    const KERNEL_ALIGNMENT: u64 = 256;
    let mut code: Vec<_> = segments.iter().filter(|segment| segment.executable).collect();
    code.sort_by_key(|segment| segment.memory.start);
    let mut functions = Vec::new();
    let mut done = 0;
    for Segment { memory, .. } in code {
        done = memory.start.max(done);
        let mut starts = sizes.range(done..memory.end.max(done)).peekable();
        loop {
            let next = starts.peek().map_or(memory.end, |(start, _)| **start);
            if next.saturating_sub(done) >= KERNEL_ALIGNMENT {
                functions.push(done..next);
            }
            let Some((&start, &size)) = starts.next() else { break };
            let limit = starts.peek().map_or(memory.end, |(start, _)| **start);
            done = if size == 0 { limit } else { start.saturating_add(size).min(limit) };
            functions.push(start..done);
        }
        done = memory.end.max(done);
    }
    functions
}

fn read_relocations(
    object: &mut CodeObject,
    bytes: &[u8],
    sections: &Sections,
    names: &mut Names,
) -> Result<()> {
    let table = sections.symbols(LE, bytes, elf::SHT_DYNSYM).map_err(malformed)?;
    for section in
        sections.iter().filter(|section| section.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0)
    {
        let Some((rows, _)) = section.rela(LE, bytes).map_err(malformed)? else { continue };
        for row in rows {
            let symbol = match row.r_sym(LE, false) {
                0 => None,
                index => Some(table.symbol(SymbolIndex(index as usize)).map_err(malformed)?),
            };
            object.relocations.push(Relocation {
                address: row.r_offset(LE),
                kind: row.r_type(LE, false),
                symbol: names
                    .copy(symbol.map_or(Ok(&[]), |symbol| table.symbol_name(LE, symbol)))?,
                symbol_address: symbol
                    .filter(|symbol| !symbol.is_undefined(LE))
                    .map(|symbol| symbol.st_value(LE)),
                addend: row.r_addend(LE),
            });
        }
    }
    Ok(())
}

pub(super) fn malformed(reason: impl Display) -> Error {
    Error::bad_input("not a usable AMDGPU code object").reason(reason)
}
