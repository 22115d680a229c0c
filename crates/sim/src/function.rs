//! The decoded code of one kernel or function.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use crate::dialect::Dialect;
use crate::isa::{Instruction, Sharing, Stretch, apply_index_mode};
use crate::state::{Step, Stop};

pub(crate) struct Function {
    pub range: Range<u64>,
    pub dialect: Dialect,
    pub instructions: Vec<Arc<Instruction>>,
    /// For each instruction, the stretch that starts there.
    pub stretches: Vec<Option<Box<Stretch>>>,
    /// Whether its workgroups must run on one thread, to give the same result each time.
    pub ordered: bool,
    addresses: Vec<u64>,
    /// For each branch, the index that it goes to; past the end if that is no instruction here.
    targets: Vec<usize>,
}

impl Function {
    /// `addresses` has the address of each instruction.
    pub(crate) fn new(
        range: Range<u64>,
        dialect: Dialect,
        mut instructions: Vec<Arc<Instruction>>,
        addresses: Vec<u64>,
    ) -> Self {
        apply_index_mode(&mut instructions, dialect);
        let target = |instruction: &Arc<Instruction>| {
            let index =
                instruction.target().and_then(|address| addresses.binary_search(&address).ok());
            index.unwrap_or(usize::MAX)
        };
        let targets: Vec<_> = instructions.iter().map(target).collect();
        let ordered = Sharing::needs_order(instructions.iter().filter_map(|each| each.sharing()));
        let stretches = Stretch::find_all(&instructions, &targets);
        Self { range, dialect, instructions, stretches, ordered, addresses, targets }
    }

    pub(crate) fn index_of(&self, address: u64) -> Option<usize> {
        self.addresses.binary_search(&address).ok()
    }

    /// The index of the instruction at an `address` that a wave jumps to.
    pub(crate) fn jump_target(&self, address: u64) -> Step<usize> {
        self.index_of(address).ok_or_else(|| Stop::stray_jump(address))
    }

    /// The indexes of the instructions that its branches go to.
    pub(crate) fn branch_targets(&self) -> BTreeSet<usize> {
        self.targets.iter().copied().filter(|&index| index < self.instructions.len()).collect()
    }

    #[inline(always)]
    pub(crate) fn target(&self, index: usize) -> usize {
        self.targets[index]
    }

    pub(crate) fn address(&self, index: usize) -> u64 {
        self.addresses[index]
    }

    pub(crate) fn text(&self, index: usize) -> &str {
        self.instructions[index].text()
    }
}
