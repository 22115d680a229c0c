//! LLVM's bitstream: nested blocks of records, with abbreviations that the file defines.

use std::fmt::Display;

use rocsmith_diagnostic::{Error, Result};

/// Operands that take no bits could make a small file yield any number of them.
const MAX_OPERANDS_PER_BYTE: usize = 16;

// What an entry of a block starts with. Higher numbers are the block's own abbreviations.
const END_BLOCK: u64 = 0;
const ENTER_SUBBLOCK: u64 = 1;
const DEFINE_ABBREV: u64 = 2;
const UNABBREV_RECORD: u64 = 3;
const FIRST_ABBREV: u64 = 4;

#[derive(Clone, Copy)]
enum Operand {
    Literal(u64),
    Fixed(u32),
    Vbr(u32),
    Array,
    Char6,
    Blob,
}

/// A block, read from its first entry on.
pub(super) struct Block<'a> {
    bytes: &'a [u8],
    bit: usize,
    id_width: u32,
    abbreviations: Vec<Vec<Operand>>,
    budget: usize,
}

pub(super) enum Item<'a> {
    /// Its ID, and its content, which need not be read.
    Block(u64, Block<'a>),
    /// Its code, its operands and its blob.
    Record(u64, Vec<u64>, &'a [u8]),
}

impl<'a> Block<'a> {
    /// The blocks that are read here take no abbreviations from `BLOCKINFO`.
    pub(super) fn new(bytes: &'a [u8], id_width: u32) -> Self {
        let budget = bytes.len().saturating_mul(MAX_OPERANDS_PER_BYTE);
        Self { bytes, bit: 0, id_width, abbreviations: Vec::new(), budget }
    }

    pub(super) fn next(&mut self) -> Result<Option<Item<'a>>> {
        while self.bit < self.bytes.len() * 8 {
            match self.fixed(self.id_width)? {
                END_BLOCK => break,
                ENTER_SUBBLOCK => {
                    let id = self.vbr(8)?;
                    let id_width = self.vbr(4)?;
                    if !(2..=32).contains(&id_width) {
                        return Err(malformed("a block's entries have an impossible width"));
                    }
                    self.bit = self.bit.next_multiple_of(32);
                    let words = self.fixed(32)?;
                    let block = Self::new(self.aligned_bytes(4 * words)?, id_width as u32);
                    return Ok(Some(Item::Block(id, block)));
                }
                DEFINE_ABBREV => self.define()?,
                UNABBREV_RECORD => {
                    let code = self.vbr(6)?;
                    let mut operands = Vec::new();
                    self.array(Operand::Vbr(6), &mut operands)?;
                    return Ok(Some(Item::Record(code, operands, &[])));
                }
                id => return self.abbreviated((id - FIRST_ABBREV) as usize).map(Some),
            }
        }
        Ok(None)
    }

    fn define(&mut self) -> Result<()> {
        let mut operands = Vec::new();
        for _ in 0..self.vbr(5)? {
            operands.push(match self.fixed(1)? {
                1 => Operand::Literal(self.vbr(8)?),
                _ => match self.fixed(3)? {
                    kind @ (1 | 2) => match self.vbr(5)? {
                        0 => Operand::Literal(0),
                        width @ 1..=32 if kind == 1 => Operand::Fixed(width as u32),
                        width @ 2..=32 => Operand::Vbr(width as u32),
                        _ => return Err(malformed("an operand has an impossible width")),
                    },
                    3 => Operand::Array,
                    4 => Operand::Char6,
                    5 => Operand::Blob,
                    _ => return Err(malformed("an operand has an unknown encoding")),
                },
            });
        }
        self.abbreviations.push(operands);
        Ok(())
    }

    fn abbreviated(&mut self, index: usize) -> Result<Item<'a>> {
        let unusable = || malformed("a record has no usable abbreviation");
        let mut layout = self.abbreviations.get(index).ok_or_else(unusable)?.clone().into_iter();
        let code = self.scalar(layout.next().ok_or_else(unusable)?)?;
        let mut operands = Vec::new();
        let mut blob = &[][..];
        while let Some(operand) = layout.next() {
            match operand {
                Operand::Array => self.array(layout.next().ok_or_else(unusable)?, &mut operands)?,
                Operand::Blob => {
                    let len = self.vbr(6)?;
                    blob = self.aligned_bytes(len)?;
                }
                scalar => operands.push(self.scalar(scalar)?),
            }
        }
        Ok(Item::Record(code, operands, blob))
    }

    fn array(&mut self, element: Operand, operands: &mut Vec<u64>) -> Result<()> {
        for _ in 0..self.vbr(6)? {
            operands.push(self.scalar(element)?);
        }
        Ok(())
    }

    fn scalar(&mut self, operand: Operand) -> Result<u64> {
        const CHAR6: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        self.budget = (self.budget.checked_sub(1))
            .ok_or_else(|| malformed("its records are far larger than the file"))?;
        match operand {
            Operand::Literal(value) => Ok(value),
            Operand::Fixed(width) => self.fixed(width),
            Operand::Vbr(width) => self.vbr(width),
            Operand::Char6 => Ok(CHAR6[self.fixed(6)? as usize].into()),
            Operand::Array | Operand::Blob => Err(malformed("a number is encoded as a list")),
        }
    }

    fn aligned_bytes(&mut self, len: u64) -> Result<&'a [u8]> {
        let start = self.bit.next_multiple_of(32) / 8;
        let bytes = self.bytes.get(start..).and_then(|rest| rest.get(..len as usize));
        let bytes = bytes.ok_or_else(|| malformed("it is cut off"))?;
        self.bit = (start + bytes.len()).next_multiple_of(4) * 8;
        Ok(bytes)
    }

    fn fixed(&mut self, width: u32) -> Result<u64> {
        let end = self.bit + width as usize;
        let bytes = self.bytes.get(self.bit / 8..end.div_ceil(8));
        let bytes = bytes.ok_or_else(|| malformed("it is cut off"))?;
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let value = bits >> (self.bit % 8) & ((1 << width) - 1);
        self.bit = end;
        Ok(value)
    }

    fn vbr(&mut self, width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let mut value = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
        }
        Err(malformed("a number has more than 64 bits"))
    }
}

pub(super) fn malformed(reason: impl Display) -> Error {
    Error::bad_input("not usable LLVM bitcode").reason(reason)
}
