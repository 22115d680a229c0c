//! Turns a function of scalar values into an operation on a wave's registers.

use std::sync::Arc;

use super::table::Values;
use crate::isa::operand::Uniform;
use crate::registers::EXEC;
use crate::state::Wave;

pub(super) type Compute = Arc<dyn Fn(&Operands, &mut Wave) + Send + Sync>;
pub(super) type Bound = (Shape, Compute);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// SCC is left to the computation.
    Plain,
    /// The same, and `b` is the destination's old value.
    InPlace,
    /// SCC says whether the result is not zero.
    NonZero,
    /// The same, with no destination.
    Compare,
    /// The same, but `b` is EXEC, which goes to the destination and is replaced by the result.
    SaveExec,
}

#[derive(Clone)]
pub(super) struct Operands {
    pub dest: u8,
    pub dest_pair: bool,
    pub sources: [Uniform; 2],
}

/// The type of an instruction's sources.
#[derive(Clone, Copy)]
pub(super) struct Width {
    /// Whether they have 64 bits.
    pub wide: bool,
    pub signed: bool,
}

/// Its result is cut to the instruction's width afterwards.
pub(super) trait Formula: Fn(&mut Values) -> u64 + Send + Sync + 'static {}

impl<F: Fn(&mut Values) -> u64 + Send + Sync + 'static> Formula for F {}

impl Width {
    pub(super) fn plain(self, formula: impl Formula) -> Bound {
        self.bind(Shape::Plain, formula)
    }

    pub(super) fn in_place(self, formula: impl Formula) -> Bound {
        self.bind(Shape::InPlace, formula)
    }

    pub(super) fn non_zero(self, formula: impl Formula) -> Bound {
        self.bind(Shape::NonZero, formula)
    }

    pub(super) fn compare(self, formula: impl Formula) -> Bound {
        self.bind(Shape::Compare, formula)
    }

    /// The formula is compiled for each type, so that none of this is looked at as it runs.
    pub(super) fn bind(self, shape: Shape, formula: impl Formula) -> Bound {
        let compute = match (self.wide, self.signed) {
            (false, false) => operation::<32, false>(shape, formula),
            (false, true) => operation::<32, true>(shape, formula),
            (true, false) => operation::<64, false>(shape, formula),
            (true, true) => operation::<64, true>(shape, formula),
        };
        (shape, compute)
    }
}

fn operation<const BITS: u32, const SIGNED: bool>(shape: Shape, formula: impl Formula) -> Compute {
    Arc::new(move |operands, wave| {
        let [a, b] = [operands.sources[0].read(wave), operands.sources[1].read(wave)];
        let mut values = Values { a, b, bits: BITS, signed: SIGNED, scc: wave.scc };
        let result = formula(&mut values) & (u64::MAX >> (64 - BITS));
        wave.scc = match shape {
            Shape::Plain | Shape::InPlace => values.scc,
            Shape::NonZero | Shape::Compare | Shape::SaveExec => result != 0,
        };
        if shape == Shape::SaveExec {
            wave.set_scalar(operands.dest, BITS == 64, b);
            wave.set_scalar(EXEC, BITS == 64, result);
        } else {
            wave.set_scalar(operands.dest, operands.dest_pair, result);
        }
    })
}
