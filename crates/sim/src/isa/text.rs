//! An instruction's text, taken apart. Decoding takes operands and modifiers out of it, and
//! whatever is left over is not modelled: no modifier is ever ignored by accident.

use super::operand::{Format, Kind, Operand, Uniform, integer};
use crate::dialect::Dialect;
use crate::registers::{Halves, NULL, Register, Usage, Vgpr};

/// What decoding gives, or the reason that the instruction is not modelled.
pub(super) type Decoded<T> = Result<T, String>;

/// One line of a disassembly.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line<'a> {
    pub address: u64,
    pub text: &'a str,
    /// The first word of the encoding.
    pub word: u32,
}

pub(super) struct Text<'a> {
    /// The mnemonic, without the suffix that names its encoding.
    pub written: &'a str,
    /// The same in gfx11's words.
    pub mnemonic: &'a str,
    pub dialect: Dialect,
    /// Those not yet taken, last first.
    operands: Vec<&'a str>,
    /// Each a name and a value, which may be empty.
    modifiers: Vec<(&'a str, &'a str)>,
    pub usage: &'a mut Usage,
}

/// The mnemonic of an instruction, or both of a dual-issue pair.
pub(crate) fn mnemonics(text: &str) -> impl Iterator<Item = &str> {
    let pair = text.starts_with("v_dual_").then(|| text.split_once(" :: ")).flatten();
    let (x, y) = pair.map_or((text, None), |(x, y)| (x, Some(y)));
    [x].into_iter().chain(y).map(|part| split_mnemonic(part).0)
}

pub(super) fn split_mnemonic(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    let bare = |word, suffix| str::strip_suffix(word, suffix).unwrap_or(word);
    (["_dpp", "_sdwa", "_e32", "_e64"].into_iter().fold(word, bare), rest)
}

impl<'a> Text<'a> {
    pub(super) fn parse(
        text: &'a str,
        mnemonic: &'a str,
        dialect: Dialect,
        usage: &'a mut Usage,
    ) -> Self {
        let (written, rest) = split_mnemonic(text);
        let mut words = rest.split_ascii_whitespace();
        let mut operands = Vec::new();
        for word in words.by_ref() {
            operands.push(word.trim_end_matches(','));
            if !word.ends_with(',') {
                break;
            }
        }
        operands.reverse();
        let modifiers = words.map(|word| word.split_once(':').unwrap_or((word, ""))).collect();
        Self { written, mnemonic, dialect, operands, modifiers, usage }
    }

    /// Returns `decoded` if all of the text has been taken.
    pub(super) fn finish<T>(&self, decoded: T) -> Decoded<T> {
        match (self.operands.last(), self.modifiers.first()) {
            (Some(word), _) => Err(self.bad_operand(word)),
            (_, Some((name, _))) => {
                Err(format!("`{}` is not modelled with `{name}`", self.written))
            }
            (None, None) => Ok(decoded),
        }
    }

    /// For an instruction whose last operand has spaces in it, and is read from the whole line.
    pub(super) fn ignore_the_rest(&mut self) {
        self.operands.clear();
        self.modifiers.clear();
    }

    pub(super) fn unknown(&self) -> String {
        format!("the instruction `{}` is not modelled", self.written)
    }

    fn bad_operand(&self, word: &str) -> String {
        format!("`{}` is not modelled with the operand `{word}`", self.written)
    }

    pub(super) fn bad_operands(&self) -> String {
        format!("`{}` is not modelled with these operands", self.written)
    }

    pub(super) fn operands_left(&self) -> usize {
        self.operands.len()
    }

    /// How many registers the operand so many places ahead names.
    pub(super) fn registers_of(&self, ahead: usize) -> u8 {
        let operand = self.operands.iter().nth_back(ahead).and_then(|word| Operand::parse(word));
        operand.map_or(0, |operand| operand.count)
    }

    pub(super) fn operand(&mut self) -> Decoded<Operand> {
        let word = self.operands.pop().ok_or_else(|| self.bad_operands())?;
        // Before gfx12 the trap registers hold nothing that a kernel may read. On gfx11 a trap keeps
        // `m0` in one of them.
        if self.dialect.generation < 12 && word.contains("ttmp") && word != "ttmp2" {
            return Err(self.bad_operand(word));
        }
        Operand::parse(word).ok_or_else(|| self.bad_operand(word))
    }

    /// Takes the next operand if it is `off`.
    pub(super) fn off(&mut self) -> bool {
        self.keyword("off")
    }

    /// Takes the next operand if it is this word.
    pub(super) fn keyword(&mut self, expected: &str) -> bool {
        self.operands.pop_if(|word| *word == expected).is_some()
    }

    /// The first of `count` vector registers, which are recorded as read or as written.
    pub(super) fn vgprs(&mut self, count: u8, halves: Halves, read: bool) -> Decoded<Vgpr> {
        let operand = self.operand()?;
        match operand.kind {
            Kind::Vgpr(first) if operand.count == count && !operand.abs && !operand.neg => {
                self.usage.record(Register::vector(first), count, halves, read);
                Ok(first)
            }
            _ => Err(self.bad_operands()),
        }
    }

    pub(super) fn read_vgprs(&mut self, count: u8) -> Decoded<Vgpr> {
        self.vgprs(count, Halves::Both, true)
    }

    pub(super) fn write_vgprs(&mut self, count: u8) -> Decoded<Vgpr> {
        self.vgprs(count, Halves::Both, false)
    }

    /// A vector register that is read and written.
    pub(super) fn updated_vgpr(&mut self) -> Decoded<Vgpr> {
        let register = self.read_vgprs(1)?;
        self.usage.writes(Register::vector(register), 1);
        Ok(register)
    }

    /// The first of the scalar registers that are written, and how many the text names.
    pub(super) fn write_sgprs(&mut self) -> Decoded<(u8, u8)> {
        let operand = self.operand()?;
        match operand.kind {
            Kind::Sgpr(first) if operand.count <= 16 => {
                self.usage.writes(Register::scalar(first), operand.count);
                Ok((first, operand.count))
            }
            Kind::Null => Ok((NULL, 1)),
            _ => Err(self.bad_operands()),
        }
    }

    /// Where a lane mask is written. The text names one register even where 64 lanes take two.
    pub(super) fn write_mask(&mut self) -> Decoded<u8> {
        let (first, _) = self.write_sgprs()?;
        self.usage.writes(Register::scalar(first), 1 + u8::from(self.dialect.wave64));
        Ok(first)
    }

    pub(super) fn uniform(&mut self, format: Format) -> Decoded<Uniform> {
        let operand = self.operand()?;
        if operand.abs || operand.neg {
            return Err(self.bad_operands());
        }
        self.as_uniform(operand, format)
    }

    pub(super) fn as_uniform(&mut self, operand: Operand, format: Format) -> Decoded<Uniform> {
        if operand.kind == Kind::Scc {
            return Ok(Uniform::Scc);
        }
        let Kind::Sgpr(number) = operand.kind else {
            return operand
                .constant(format)
                .map(Uniform::Constant)
                .ok_or_else(|| self.bad_operands());
        };
        let pair = operand.count == 2 || (format == Format::Mask && self.dialect.wave64);
        self.usage.reads(Register::scalar(number), operand.count.max(1 + u8::from(pair)));
        Ok(Uniform::Sgpr { number, pair })
    }

    pub(super) fn modifier(&mut self, name: &str) -> Option<&'a str> {
        let index = self.modifiers.iter().position(|(key, _)| *key == name)?;
        Some(self.modifiers.remove(index).1)
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    pub(super) fn number(&mut self, name: &str) -> Decoded<Option<i64>> {
        let Some(value) = self.modifier(name) else { return Ok(None) };
        integer(value).map(Some).ok_or_else(|| self.bad_modifier(name, value))
    }

    /// A modifier such as `op_sel:[0,1,0]`.
    pub(super) fn list(&mut self, name: &str) -> Decoded<Option<Vec<u8>>> {
        let Some(value) = self.modifier(name) else { return Ok(None) };
        let items = value.trim_matches(['[', ']']).split(',').map(str::parse);
        items.collect::<Result<_, _>>().map(Some).map_err(|_| self.bad_modifier(name, value))
    }

    /// Such a list as a function from an operand's position to its bit.
    pub(super) fn bits(
        &mut self,
        name: &str,
        default: bool,
    ) -> Decoded<impl Fn(usize) -> bool + use<>> {
        let list = self.list(name)?.unwrap_or_default();
        Ok(move |index| list.get(index).map_or(default, |bit: &u8| *bit != 0))
    }

    pub(super) fn bad_modifier(&self, name: &str, value: &str) -> String {
        format!("`{}` is not modelled with `{name}:{value}`", self.written)
    }
}
