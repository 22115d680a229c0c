//! Which registers a wave may not use: those that a load has yet to fill, and those it never had.
//!
//! A load takes effect at once here. On a GPU it is only known to have done so after an
//! `s_waitcnt` that leaves it no room to be outstanding.

use std::collections::VecDeque;

use super::stop::{Step, Stop};
use crate::dialect::Dialect;
use crate::fault::FaultKind;
use crate::registers::{Footprint, Halves, Register, RegisterSet, Usage, Vgpr};

/// A full counter stalls the wave until the oldest operation is done.
const DEPTH: usize = 63;

/// The queues of outstanding operations. Before gfx12 the last two share `lgkmcnt`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counter {
    /// Vector loads, which return in order.
    Vector,
    /// LDS operations, which finish in order.
    Lds,
    /// Scalar loads, which return in any order.
    Scalar,
}

impl Counter {
    /// The instruction that waits for an operation with so many after it.
    fn wait_for(self, later: usize, dialect: Dialect) -> String {
        let (shared, split, count) = match self {
            Self::Vector => ("vm", "load", later),
            Self::Lds => ("lgkm", "ds", later),
            Self::Scalar => ("lgkm", "km", 0),
        };
        match dialect.generation {
            ..12 => format!("s_waitcnt {shared}cnt({count})"),
            _ => format!("s_wait_{split}cnt {count}"),
        }
    }
}

/// What an operation has yet to write.
#[derive(Clone, Copy)]
pub(crate) struct Outstanding {
    pub first: Register,
    pub count: u8,
    pub halves: Halves,
    pub lanes: u64,
}

#[derive(Clone)]
pub(crate) struct Counters {
    queues: [VecDeque<Outstanding>; 3],
    /// The registers that outstanding operations write.
    pending: RegisterSet,
    /// Whether two of them write the same register.
    has_overlap: bool,
    /// How many ordinary vector registers it was given, and how many accumulation registers.
    given: [Vgpr; 2],
}

impl Counters {
    pub(crate) fn new(given: [Vgpr; 2]) -> Self {
        Self {
            queues: Default::default(),
            pending: RegisterSet::default(),
            has_overlap: false,
            given,
        }
    }

    pub(crate) fn given(&self) -> [Vgpr; 2] {
        self.given
    }

    #[inline(always)]
    pub(crate) fn issue(&mut self, counter: Counter, operation: Outstanding) {
        self.retire(counter, DEPTH - 1);
        self.has_overlap |= self.pending.insert_run(operation.first, operation.count);
        self.queues[counter as usize].push_back(operation);
    }

    /// Waits until at most so many operations are outstanding in each queue.
    #[inline(always)]
    pub(crate) fn wait(&mut self, [vector, lds, scalar]: [u8; 3]) {
        self.retire(Counter::Vector, vector.into());
        self.retire(Counter::Lds, lds.into());
        if scalar == 0 {
            self.retire(Counter::Scalar, 0);
        }
    }

    #[inline(always)]
    fn retire(&mut self, counter: Counter, keep: usize) {
        let queue = &mut self.queues[counter as usize];
        if queue.len() <= keep {
            return;
        }
        while queue.len() > keep
            && let Some(Outstanding { first, count, .. }) = queue.pop_front()
        {
            self.pending.remove_run(first, count);
        }
        if self.has_overlap {
            self.find_pending();
        }
    }

    #[cold]
    fn find_pending(&mut self) {
        self.pending = RegisterSet::default();
        self.has_overlap = false;
        for operation in self.queues.iter().flatten() {
            self.has_overlap |= self.pending.insert_run(operation.first, operation.count);
        }
    }

    /// Whether the checks below have anything to look at.
    #[inline(always)]
    pub(crate) fn needs_check(&self, named: &Footprint) -> bool {
        !self.has_registers_for(named) || named.meets(&self.pending)
    }

    #[inline(always)]
    fn has_registers_for(&self, named: &Footprint) -> bool {
        (named.needs[0] <= self.given[0]) & (named.needs[1] <= self.given[1])
    }

    pub(crate) fn check_allocation(&self, named: &Footprint) -> Step {
        if self.has_registers_for(named) {
            return Ok(());
        }
        let mut detail = format!("its descriptor gives it only {} vector registers", self.given[0]);
        if self.given[1] != 0 {
            detail += &format!(" and {} accumulation registers", self.given[1]);
        }
        Err(Stop::wave(FaultKind::OutOfBounds, detail))
    }

    /// Fails if an instruction that works on `lanes` names a register that a load has yet to fill.
    /// A load may overwrite one from the queues that it is `behind`. Returns whether it uses the
    /// other half of such a register.
    pub(crate) fn check_waits(
        &self,
        usage: &Usage,
        lanes: u64,
        behind: &[Counter],
        dialect: Dialect,
    ) -> Step<bool> {
        let mut other_half = false;
        for counter in [Counter::Vector, Counter::Lds, Counter::Scalar] {
            let barred = if behind.contains(&counter) { &usage.read } else { &usage.named };
            if !self.pending.meets(barred) {
                continue;
            }
            for (later, load) in self.queues[counter as usize].iter().rev().enumerate() {
                let clash = load.first.run(load.count).find(|&register| barred.contains(register));
                let Some(register) = clash else { continue };
                let shared = load.lanes & lanes;
                if register.is_vector() && shared == 0 {
                    continue;
                }
                if !usage.uses(register, load.halves) {
                    other_half = true;
                    continue;
                }
                let wait = counter.wait_for(later, dialect);
                let verb = if usage.read.contains(register) { "read" } else { "overwritten" };
                return Err(Box::new(Stop::Fault {
                    kind: FaultKind::MissingWait,
                    lane: register.is_vector().then_some(shared.trailing_zeros() as usize),
                    detail: format!(
                        "{register} is {verb} while a load into it may be outstanding; \
                         that needs `{wait}` first"
                    ),
                }));
            }
        }
        Ok(other_half)
    }
}
