//! LLVM bitcode: who wrote it, what it is for, and what it defines. Function bodies are skipped.

mod stream;

use std::collections::BTreeSet;

use memchr::memmem;
use rocsmith_diagnostic::Result;

use self::stream::{Block, Item, malformed};

const MAGIC: &[u8] = b"BC\xc0\xde";

// LLVM's numbers for blocks and records.
const MODULE: u64 = 8;
const ATTRIBUTE_GROUPS: u64 = 10;
const IDENTIFICATION: u64 = 13;
const STRING_TABLE: u64 = 23;
const TRIPLE: u64 = 2;
const FUNCTION: u64 = 8;
/// The calling convention `amdgpu_kernel`.
const KERNEL: u64 = 91;

/// Whether `bytes` start as bitcode does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// A module of bitcode.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bitcode {
    /// As in `LLVM21.1.8`. An older LLVM may be unable to read it.
    pub producer: String,
    /// As in `amdgcn-amd-amdhsa`.
    pub triple: String,
    /// Those that its functions are for. The device libraries name none.
    pub processors: BTreeSet<String>,
    /// How many functions it defines.
    pub functions: usize,
    /// Those of them that are kernels.
    pub kernels: BTreeSet<String>,
}

impl Bitcode {
    /// Reads bitcode of LLVM 5 or later.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix(MAGIC).ok_or_else(|| malformed("it has no magic number"))?;
        let mut bitcode = Self::default();
        let mut top = Block::new(bytes, 2);
        let mut kernels = None;
        while let Some(Item::Block(id, mut block)) = top.next()? {
            match (id, &kernels) {
                (IDENTIFICATION, None) => {
                    if let Some(Item::Record(_, letters, _)) = block.next()? {
                        bitcode.producer = text(&letters);
                    }
                }
                (MODULE, None) => kernels = Some(bitcode.read_module(block)?),
                (STRING_TABLE, Some(kernels)) => {
                    let Some(Item::Record(.., names)) = block.next()? else { break };
                    // No two kernels share a name, so together theirs are no longer than the table.
                    let mut left = names.len();
                    for &[start, len] in kernels {
                        let name = names.get(start..).and_then(|rest| rest.get(..len.min(left)));
                        let name = name.filter(|name| name.len() == len);
                        let name = name.ok_or_else(|| malformed("a name is outside its table"))?;
                        bitcode.kernels.insert(String::from_utf8_lossy(name).into_owned());
                        left -= len;
                    }
                    return Ok(bitcode);
                }
                _ => {}
            }
        }
        Err(malformed("it is cut off, or older than LLVM 5"))
    }

    /// Returns where the kernels' names are in the string table.
    fn read_module(&mut self, mut module: Block<'_>) -> Result<Vec<[usize; 2]>> {
        let mut kernels = Vec::new();
        while let Some(item) = module.next()? {
            match item {
                Item::Record(TRIPLE, letters, _) => self.triple = text(&letters),
                Item::Record(FUNCTION, fields, _) => {
                    // The fifth field is 0 for a definition, and 1 for a declaration.
                    if let [start, len, _, convention, 0, ..] = fields[..] {
                        self.functions += 1;
                        let name = [start as usize, len as usize];
                        kernels.extend((convention == KERNEL).then_some(name));
                    }
                }
                Item::Block(ATTRIBUTE_GROUPS, mut groups) => {
                    while let Some(Item::Record(_, fields, _)) = groups.next()? {
                        self.processors.extend(processor_in(text(&fields).as_bytes()));
                    }
                }
                _ => {}
            }
        }
        Ok(kernels)
    }
}

/// An attribute with a value is a 4, then its key and its value, each ended by a zero.
fn processor_in(group: &[u8]) -> Option<String> {
    const KEY: &[u8] = b"\x04target-cpu\0";
    let value = &group[memmem::find(group, KEY)? + KEY.len()..];
    Some(String::from_utf8_lossy(value.split(|&byte| byte == 0).next()?).into_owned())
}

fn text(letters: &[u64]) -> String {
    letters.iter().map(|&letter| u8::try_from(letter).map_or('?', char::from)).collect()
}
