//! Plain vector instructions in a row, which are checked once and run as one. A GEMM spends most
//! of its time in such stretches.

use std::sync::Arc;

use super::control::Control;
use super::instruction::{Instruction, Op};
use super::unit::Unit;
use super::vector::Plain;
use crate::registers::RegisterSet;
use crate::state::Wave;

/// A shorter stretch saves less than it costs.
const LEAST_LENGTH: usize = 3;

#[derive(Default)]
pub(crate) struct Stretch {
    /// How many instructions it stands for.
    pub length: usize,
    named: RegisterSet,
    steps: Vec<Plain>,
}

impl Stretch {
    /// For each instruction, the stretch that starts there.
    pub(crate) fn find_all(instructions: &[Arc<Instruction>]) -> Vec<Option<Box<Self>>> {
        let mut all = Vec::with_capacity(instructions.len());
        while all.len() < instructions.len() {
            let stretch = Self::at_start_of(&instructions[all.len()..]);
            let end = all.len() + stretch.length.max(1);
            all.push((stretch.length >= LEAST_LENGTH).then(|| Box::new(stretch)));
            all.resize_with(end, || None);
        }
        all
    }

    /// The last instruction is left out, so that there is always one after a stretch.
    fn at_start_of(instructions: &[Arc<Instruction>]) -> Self {
        let mut stretch = Self::default();
        for instruction in &instructions[..instructions.len() - 1] {
            match &instruction.op {
                Op::Control(Control::Nothing) => {}
                Op::Vector(vector) if vector.plain => stretch.steps.extend(vector.steps()),
                _ => break,
            }
            stretch.named.extend(&instruction.usage.named);
            stretch.length += 1;
        }
        stretch
    }

    /// Whether its instructions would pass their checks, and need no lane masked or value flushed.
    #[inline(always)]
    pub(crate) fn suits(&self, wave: &Wave) -> bool {
        wave.all_active() && wave.mode.keeps_denormals() && !wave.counters.needs_check(&self.named)
    }

    pub(crate) fn execute(&self, wave: &mut Wave, unit: &Unit<'_>) {
        for half in 0..wave.halves {
            let file = wave.file(half);
            self.steps.iter().for_each(|step| step.execute(file, unit.host));
        }
    }
}
