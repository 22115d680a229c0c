//! Decodes a code object's functions through a dictionary of its distinct instructions.
//!
//! One of AMD's files has millions of instructions, but few distinct ones. An instruction means the
//! same wherever it stands, so each is disassembled and decoded once.

#![expect(clippy::disallowed_types, reason = "the dictionaries are looked up, never iterated")]

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use rocsmith_diagnostic::Result;
use rocsmith_formats::code_object::CodeObject;

use crate::dialect::Dialect;
use crate::disassembly::{Disassembler, instructions, object_with};
use crate::function::Function;
use crate::isa::{Instruction, Line, likely_length};

/// The disassembler is slow to start, so it is given more than the function that is wanted: at
/// first so many bytes of code, and twice as many each time that the same object needs it again.
const FIRST_READ_AHEAD: usize = 128 << 10;
const MOST_READ_AHEAD: usize = 4 << 20;
/// How many decoded instructions are kept, at some 400 bytes each.
const KEPT_INSTRUCTIONS: usize = 200_000;
const WORD_BYTES: usize = 4;
const LONGEST_INSTRUCTION_BYTES: usize = 20;

/// A code object, and what disassembles it.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub bytes: &'a [u8],
    pub object: &'a CodeObject,
    pub disassembler: &'a dyn Disassembler,
}

#[derive(Default)]
pub(crate) struct Decoder {
    /// The text of each encoding that has been disassembled.
    texts: HashMap<Box<[u8]>, Arc<str>>,
    /// The decoded forms of recent encodings, for waves of 32 and for waves of 64.
    decoded: [HashMap<Box<[u8]>, Arc<Instruction>>; 2],
    /// The addresses of the functions whose instructions have been given to the disassembler.
    scanned: BTreeSet<u64>,
    read_ahead: usize,
}

impl Source<'_> {
    fn code(&self, range: &Range<u64>) -> &[u8] {
        code_at(self.bytes, self.object, range)
    }
}

/// The whole words of code at these addresses, as far as the file has them.
pub(crate) fn code_at<'a>(bytes: &'a [u8], object: &CodeObject, range: &Range<u64>) -> &'a [u8] {
    let segment = object.segments.iter().find(|segment| segment.memory.contains(&range.start));
    let Some(segment) = segment else { return &[] };
    let offset = (range.start - segment.memory.start) as usize;
    let code = bytes[segment.file.clone()].get(offset..).unwrap_or_default();
    let length = code.len().min((range.end - range.start) as usize);
    &code[..length - length % WORD_BYTES]
}

impl Decoder {
    /// The function at the addresses `range`. Bytes that are no instruction fault if they are reached.
    pub(crate) fn function(
        &mut self,
        source: Source<'_>,
        range: &Range<u64>,
        dialect: Dialect,
    ) -> Result<Function> {
        if !self.scanned.contains(&range.start) {
            self.scan_from(source, range, dialect.generation)?;
        }
        let code = source.code(range);
        let (function, is_complete) = self.decode(code, range, dialect);
        if is_complete {
            return Ok(function);
        }
        // A length was guessed wrong, or the function has data in it.
        self.learn(source, code)?;
        Ok(self.decode(code, range, dialect).0)
    }

    /// Disassembles the new instructions of the function at `first`, and of some that follow it.
    fn scan_from(&mut self, source: Source<'_>, first: &Range<u64>, generation: u8) -> Result<()> {
        self.read_ahead = (2 * self.read_ahead).clamp(FIRST_READ_AHEAD, MOST_READ_AHEAD);
        let functions = &source.object.functions;
        let (earlier, later) =
            functions.split_at(functions.partition_point(|function| function.start < first.end));

        let mut unknown = BTreeSet::new();
        let mut starts = Vec::new();
        let mut bytes = 0;
        for function in [first].into_iter().chain(later).chain(earlier) {
            if self.scanned.contains(&function.start) {
                continue;
            }
            let mut code = source.code(function);
            bytes += code.len();
            if bytes > self.read_ahead && function != first {
                break;
            }
            while !code.is_empty() {
                let (encoding, rest) = code.split_at(likely_length(generation, code));
                if !self.texts.contains_key(encoding) {
                    unknown.insert(encoding);
                }
                code = rest;
            }
            starts.push(function.start);
        }
        self.learn(source, &Vec::from_iter(unknown).concat())?;
        self.scanned.extend(starts);
        Ok(())
    }

    /// Adds the instructions in `code` to the dictionary.
    fn learn(&mut self, source: Source<'_>, code: &[u8]) -> Result<()> {
        if code.is_empty() {
            return Ok(());
        }
        let disassembly = source.disassembler.disassemble(&object_with(source.bytes, code))?;
        for (encoding, text) in instructions(&disassembly) {
            self.texts.insert(encoding.into(), text.into());
        }
        Ok(())
    }

    /// Also says whether the dictionary had every instruction.
    fn decode(&mut self, code: &[u8], range: &Range<u64>, dialect: Dialect) -> (Function, bool) {
        let mut instructions = Vec::new();
        let mut addresses = Vec::new();
        let mut is_complete = true;
        let mut offset = 0;
        while offset < code.len() {
            let address = range.start + offset as u64;
            let (instruction, length) =
                self.instruction(&code[offset..], address, dialect).unwrap_or_else(|| {
                    is_complete = false;
                    let line = Line { address, text: "(undecodable)", word: 0 };
                    (Arc::new(Instruction::decode(line, dialect)), WORD_BYTES)
                });
            // That is padding, after the last function.
            if instruction.text() == "s_code_end" {
                break;
            }
            instructions.push(instruction);
            addresses.push(address);
            offset += length;
        }
        (Function::new(range.clone(), dialect, instructions, addresses), is_complete)
    }

    /// The instruction at the start of `code`, and its length.
    fn instruction(
        &mut self,
        code: &[u8],
        address: u64,
        dialect: Dialect,
    ) -> Option<(Arc<Instruction>, usize)> {
        let decoded = &mut self.decoded[usize::from(dialect.wave64)];
        let likely = likely_length(dialect.generation, code);
        if let Some(instruction) = decoded.get(&code[..likely]) {
            return Some((Arc::clone(instruction), likely));
        }
        let others = (WORD_BYTES..=LONGEST_INSTRUCTION_BYTES).step_by(WORD_BYTES);
        let mut lengths = [likely].into_iter().chain(others);
        let (encoding, text) =
            lengths.find_map(|length| self.texts.get_key_value(code.get(..length)?))?;
        let line = Line { address, text, word: u32::from_le_bytes(*code.first_chunk()?) };
        let instruction = Arc::new(Instruction::decode(line, dialect));
        if !instruction.depends_on_its_address() {
            if decoded.len() == KEPT_INSTRUCTIONS {
                decoded.clear();
            }
            decoded.insert(encoding.clone(), Arc::clone(&instruction));
        }
        Some((instruction, encoding.len()))
    }
}
