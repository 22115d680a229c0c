//! Register numbers, and sets of registers.

use std::fmt;

pub(crate) const VGPRS: usize = 256;
pub(crate) const VCC: u8 = 106;
pub(crate) const M0: u8 = 125;
pub(crate) const EXEC: u8 = 126;
/// Where writes to `null` go. It is in no set.
pub(crate) const NULL: u8 = 128;

/// A vector or scalar register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(u16);

impl Register {
    pub(crate) const COUNT: usize = VGPRS + NULL as usize;

    pub(crate) fn vector(number: u8) -> Self {
        Self(number.into())
    }

    pub(crate) fn scalar(number: u8) -> Self {
        Self(VGPRS as u16 + u16::from(number))
    }

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    pub(crate) fn is_vector(self) -> bool {
        self.index() < VGPRS
    }

    /// This register and those after it.
    pub(crate) fn run(self, count: u8) -> impl Iterator<Item = Self> {
        (self.0..(self.0 + u16::from(count)).min(Self::COUNT as u16)).map(Self)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index().checked_sub(VGPRS) {
            Some(number) => write!(f, "s{number}"),
            None => write!(f, "v{}", self.0),
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct RegisterSet([u64; Register::COUNT / 64]);

impl RegisterSet {
    pub(crate) fn insert(&mut self, register: Register) {
        self.0[register.index() / 64] |= 1 << (register.0 % 64);
    }

    pub(crate) fn remove(&mut self, register: Register) {
        self.0[register.index() / 64] &= !(1 << (register.0 % 64));
    }

    pub(crate) fn contains(&self, register: Register) -> bool {
        self.0[register.index() / 64] >> (register.0 % 64) & 1 != 0
    }

    #[inline(always)]
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | (a & b)) != 0
    }
}

/// The registers that an instruction names.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub read: RegisterSet,
    /// Those read or written.
    pub named: RegisterSet,
}

impl Usage {
    pub(crate) fn reads(&mut self, first: Register, count: u8) {
        first.run(count).for_each(|register| self.read.insert(register));
        self.writes(first, count);
    }

    pub(crate) fn writes(&mut self, first: Register, count: u8) {
        first.run(count).for_each(|register| self.named.insert(register));
    }
}
