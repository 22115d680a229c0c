//! Instructions in a row that are checked once and run as one: perhaps a wait, and then plain vector
//! instructions, scalar ones and direct accesses to memory. A kernel's loops spend most of their time in
//! such stretches.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::access::Direct;
use super::control::Control;
use super::instruction::{Instruction, Op};
use super::scalar::Scalar;
use super::unit::Unit;
use super::vector::Plain;
use crate::registers::{Footprint, RegisterSet};
use crate::state::{Lds, Wave};

/// A shorter stretch saves less than it costs.
const LEAST_LENGTH: usize = 2;

#[derive(Default)]
pub(crate) struct Stretch {
    /// How many instructions it stands for.
    pub length: usize,
    wait: Option<[u8; 3]>,
    named: Footprint,
    steps: Vec<Step>,
}

enum Step {
    Vector(Plain),
    Scalar(Scalar),
    /// With how many instructions come before it.
    Access(Direct, usize),
}

impl Stretch {
    /// For each instruction, the stretch that starts there. One starts again at each index that a
    /// branch goes to.
    pub(crate) fn find_all(
        instructions: &[Arc<Instruction>],
        targets: &[usize],
    ) -> Vec<Option<Box<Self>>> {
        // The last instruction is left out, so that there is always one after a stretch.
        let last = instructions.len().saturating_sub(1);
        let mut ends = BTreeSet::from_iter(targets.iter().copied().filter(|target| *target < last));
        ends.insert(last);
        let mut all = Vec::with_capacity(instructions.len());
        for end in ends {
            while all.len() < end {
                let stretch = Self::at_start_of(&instructions[all.len()..end]);
                let next = all.len() + stretch.length.max(1);
                all.push((stretch.length >= LEAST_LENGTH).then(|| Box::new(stretch)));
                all.resize_with(next, || None);
            }
        }
        all.resize_with(instructions.len(), || None);
        all
    }

    fn at_start_of(instructions: &[Arc<Instruction>]) -> Self {
        let mut stretch = Self::default();
        let mut named = RegisterSet::default();
        let mut loaded = RegisterSet::default();
        for instruction in instructions {
            // One check at the start cannot stand for a check after a load.
            if instruction.usage.named.meets(&loaded) || instruction.may_change_lanes() {
                break;
            }
            match &instruction.op {
                Op::Control(Control::Nothing) => {}
                Op::Control(Control::Wait(most)) if stretch.length == 0 => {
                    stretch.wait = Some(*most)
                }
                Op::Vector(vector) if vector.plain => {
                    vector.steps().into_iter().for_each(|step| stretch.push(step))
                }
                Op::Scalar(scalar) => stretch.steps.push(Step::Scalar(scalar.clone())),
                Op::Access(access) if let Some(direct) = access.direct() => {
                    loaded.extend(&instruction.usage.written);
                    stretch.steps.push(Step::Access(direct, stretch.length));
                }
                _ => break,
            }
            named.extend(&instruction.usage.named);
            stretch.length += 1;
        }
        Self { named: Footprint::of(&named), ..stretch }
    }

    fn push(&mut self, next: Plain) {
        if let Some(Step::Vector(last)) = self.steps.last_mut()
            && last.absorb(&next)
        {
            return;
        }
        self.steps.push(Step::Vector(next));
    }

    /// Runs as many of its instructions as need no check of their own, no lane masked and no value
    /// flushed, and returns how many that was.
    #[inline(always)]
    pub(crate) fn execute(&self, wave: &mut Wave, lds: &mut Lds, unit: &mut Unit<'_>) -> usize {
        if !(wave.all_active() && wave.mode.keeps_denormals()) {
            return 0;
        }
        if let Some(most) = self.wait {
            wave.counters.wait(most);
        }
        if wave.counters.needs_check(&self.named) {
            return 0;
        }
        for step in &self.steps {
            match step {
                Step::Vector(plain) => plain.execute(wave, unit.host),
                Step::Scalar(scalar) => scalar.execute(wave),
                Step::Access(direct, before) => {
                    if !direct.execute(wave, lds, unit) {
                        return *before;
                    }
                }
            }
        }
        self.length
    }
}
