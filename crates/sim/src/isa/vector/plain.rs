//! Plain vector instructions in a row. Neighbours that compute the same thing become one call.

use super::Vector;
use super::operation::{Compute, Slots};
use super::part::Part;
use crate::host::Host;
use crate::isa::operand::Uniform;
use crate::state::{Lanes, Slot, Wave};

pub(crate) struct Plain(Kind);

enum Kind {
    /// One operation, on registers as they are.
    Direct(Compute, Vec<Slots>),
    /// Gives every lane of a spare register one value.
    Spread(Uniform, Slot),
    /// A part with a source that has to be converted first.
    Staged(Box<Part>),
}

impl Vector {
    /// What it does, if it is plain.
    pub(in crate::isa) fn steps(&self) -> Vec<Plain> {
        let mut steps = Vec::new();
        for part in &self.parts {
            match part.without_conversions() {
                Some((uniforms, slots)) => {
                    steps.extend(
                        uniforms.into_iter().map(|(value, slot)| Kind::Spread(value, slot)),
                    );
                    steps.push(Kind::Direct(part.compute.clone(), vec![slots]));
                }
                None => steps.push(Kind::Staged(Box::new(part.clone()))),
            }
        }
        steps.into_iter().map(Plain).collect()
    }
}

impl Plain {
    /// Takes over the work of the `next` step if it can, and returns whether it has.
    pub(in crate::isa) fn absorb(&mut self, next: &Self) -> bool {
        match (&mut self.0, &next.0) {
            (Kind::Direct(own, all), Kind::Direct(other, more)) if own.is_same_as(other) => {
                all.extend(more);
                true
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub(in crate::isa) fn execute(&self, wave: &mut Wave, host: Host) {
        match &self.0 {
            Kind::Direct(compute, all) => {
                for half in 0..wave.halves {
                    compute.run(host, wave.file(half), all);
                }
            }
            Kind::Spread(value, slot) => host.run(
                #[inline(always)]
                move || {
                    let lanes = Lanes::splat(value.read(wave) as u32);
                    (0..wave.halves).for_each(|half| *slot.of_mut(wave.file(half)) = lanes);
                },
            ),
            Kind::Staged(part) => part.execute_plainly(wave, host),
        }
    }
}
