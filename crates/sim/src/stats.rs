//! What a launch executed.

use std::collections::{BTreeMap, BTreeSet};

/// Counts from one launch. They say nothing about time on a GPU.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stats {
    /// Wave instructions executed. A dual-issue pair is one.
    pub instructions: u64,
    /// Workgroups run.
    pub workgroups: u64,
    /// How often vector arithmetic used one half of a register while a load into the other half
    /// could be outstanding. The instruction set allows that, but on gfx11 the two can interfere,
    /// and LLVM after 21 waits first.
    pub half_hazards: u64,
    /// Executions of each mnemonic, without encoding suffixes such as `_e32`; both halves of a
    /// dual-issue pair count. Empty unless [`Config::count_mnemonics`](crate::Config) is set.
    pub mnemonics: BTreeMap<String, u64>,
    /// The matrix instructions among those whose lane layout is not among the
    /// [`CONFIRMATIONS`](crate::CONFIRMATIONS). A right result then shows only that the kernel and
    /// the simulator agree.
    pub unconfirmed: BTreeSet<String>,
    /// Bytes that active lanes, and scalar loads of anything but the kernel's arguments, read from
    /// global memory. What a buffer's range check drops is left out, and an atomic operation both
    /// reads and writes. This and the counts below are 0 unless
    /// [`Config::count_traffic`](crate::Config) is set.
    pub global_bytes_read: u64,
    /// Bytes written to global memory.
    pub global_bytes_written: u64,
    /// Bytes read from and written to LDS.
    pub lds_bytes: u64,
    /// The extra cycles that LDS accesses take because lanes served together need different words
    /// of one bank.
    pub lds_bank_conflicts: u64,
}

/// The unit that executes an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// Scalar arithmetic, branches and waits.
    Scalar,
    /// Scalar loads.
    ScalarMemory,
    /// Vector arithmetic.
    Vector,
    /// Matrix multiplication.
    Matrix,
    /// LDS accesses.
    Lds,
    /// Global, buffer, flat and scratch accesses.
    VectorMemory,
}

impl Class {
    /// The class of a mnemonic.
    pub fn of(mnemonic: &str) -> Self {
        let mut words = mnemonic.split('_');
        match (words.next(), words.next()) {
            (Some("s"), Some("load" | "buffer" | "store" | "atomic")) => Self::ScalarMemory,
            (Some("s"), _) => Self::Scalar,
            (Some("v"), Some("wmma" | "swmmac" | "mfma" | "smfmac")) => Self::Matrix,
            (Some("v"), _) => Self::Vector,
            (Some("ds"), _) => Self::Lds,
            _ => Self::VectorMemory,
        }
    }
}

impl Stats {
    /// Adds another launch's counts to these.
    pub fn add(&mut self, other: Self) {
        self.instructions += other.instructions;
        self.workgroups += other.workgroups;
        self.half_hazards += other.half_hazards;
        self.global_bytes_read += other.global_bytes_read;
        self.global_bytes_written += other.global_bytes_written;
        self.lds_bytes += other.lds_bytes;
        self.lds_bank_conflicts += other.lds_bank_conflicts;
        self.unconfirmed.extend(other.unconfirmed);
        for (mnemonic, count) in other.mnemonics {
            *self.mnemonics.entry(mnemonic).or_default() += count;
        }
    }

    /// The counts by mnemonic, summed by class.
    pub fn classes(&self) -> BTreeMap<Class, u64> {
        let mut classes = BTreeMap::new();
        for (mnemonic, count) in &self.mnemonics {
            *classes.entry(Class::of(mnemonic)).or_default() += count;
        }
        classes
    }
}
