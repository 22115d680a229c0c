//! Plain vector instructions in a row. Neighbours that compute the same thing become one call.

use super::Vector;
use super::operation::{Compute, Slots};
use super::part::Part;
use crate::host::Host;
use crate::state::Wave;

pub(crate) struct Plain(Kind);

enum Kind {
    /// One operation, on registers as they are.
    Direct(Compute, Vec<Slots>),
    /// A part with a source that has to be prepared first.
    Staged(Box<Part>),
}

impl Vector {
    /// What it does, if it is plain.
    pub(in crate::isa) fn steps(&self) -> impl Iterator<Item = Plain> {
        self.parts.iter().map(|part| match part.is_direct() {
            true => Plain(Kind::Direct(part.compute.clone(), vec![part.slots])),
            false => Plain(Kind::Staged(Box::new(part.clone()))),
        })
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
            Kind::Staged(part) => part.execute_plainly(wave, host),
        }
    }
}
