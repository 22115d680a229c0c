//! The decoded code of one kernel or function.

use std::ops::Range;

use crate::isa::{Dialect, Instruction, Line, Stretch};

pub(crate) struct Function {
    pub range: Range<u64>,
    pub dialect: Dialect,
    pub instructions: Vec<Instruction>,
    /// For each instruction, the stretch that starts there.
    pub stretches: Vec<Option<Box<Stretch>>>,
    /// Whether its workgroups must run one at a time, in order, to give the same result each time.
    pub ordered: bool,
    addresses: Vec<u64>,
    /// For each branch, the index that it goes to; past the end if that is no instruction here.
    targets: Vec<usize>,
    /// All the instructions' text, and where each ends.
    text: String,
    ends: Vec<usize>,
}

impl Function {
    pub(crate) fn decode<'a>(
        range: Range<u64>,
        lines: impl Iterator<Item = Line<'a>>,
        dialect: Dialect,
    ) -> Self {
        let (mut instructions, mut addresses) = (Vec::new(), Vec::new());
        let (mut text, mut ends) = (String::new(), Vec::new());
        // That is padding, after the last function.
        let lines = lines.take_while(|line| line.text != "s_code_end");
        // Bytes that the text leaves out must fault if they are reached, and not be stepped over.
        let mut next = range.start;
        let lines = lines.flat_map(|line| {
            let address = std::mem::replace(&mut next, line.address.saturating_add(line.bytes));
            let gap = Line { address, text: "(undecodable)", word: 0, bytes: 0 };
            (address < line.address).then_some(gap).into_iter().chain([line])
        });
        for line in lines {
            instructions.push(Instruction::decode(line, dialect));
            addresses.push(line.address);
            text.push_str(line.text);
            ends.push(text.len());
        }
        let index = |it: &Instruction| addresses.binary_search(&it.target()?).ok();
        let targets = instructions.iter().map(|it| index(it).unwrap_or(usize::MAX)).collect();
        let ordered = instructions.iter().any(Instruction::orders_workgroups);
        let stretches = Stretch::find_all(&instructions);
        Self { range, dialect, instructions, stretches, ordered, addresses, targets, text, ends }
    }

    pub(crate) fn index_of(&self, address: u64) -> Option<usize> {
        self.addresses.binary_search(&address).ok()
    }

    #[inline(always)]
    pub(crate) fn target(&self, index: usize) -> usize {
        self.targets[index]
    }

    pub(crate) fn address(&self, index: usize) -> u64 {
        self.addresses[index]
    }

    pub(crate) fn text(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[index]]
    }
}
