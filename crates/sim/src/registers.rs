//! Register numbers, and sets of registers.

use std::fmt;

/// A vector register's number. CDNA's accumulation registers count from [`ACCUMULATORS`].
pub(crate) type Vgpr = u16;

pub(crate) const ACCUMULATORS: Vgpr = 256;
pub(crate) const VGPRS: usize = 2 * ACCUMULATORS as usize;
pub(crate) const VCC: u8 = 106;
pub(crate) const TTMP: u8 = 108;
pub(crate) const M0: u8 = 125;
pub(crate) const EXEC: u8 = 126;
/// Where writes to `null` go. It is in no set.
pub(crate) const NULL: u8 = 128;

/// A vector or scalar register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Register(u16);

impl Register {
    pub(crate) const COUNT: usize = VGPRS + NULL as usize;

    pub(crate) fn vector(number: Vgpr) -> Self {
        Self(number)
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
        let file = ["v", "a", "s"][usize::from(self.0 / ACCUMULATORS)];
        write!(f, "{file}{}", self.0 % ACCUMULATORS)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RegisterSet([u64; Register::COUNT / 64]);

impl RegisterSet {
    pub(crate) fn insert(&mut self, register: Register) {
        self.0[register.index() / 64] |= 1 << (register.0 % 64);
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, more)| *word |= more);
    }

    pub(crate) fn subtract(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, fewer)| *word &= !fewer);
    }

    /// Its scalar registers.
    pub(crate) fn scalars(mut self) -> Self {
        self.0[..VGPRS / 64].fill(0);
        self
    }

    /// The [`Register::index`] of each member.
    pub(crate) fn indexes(&self) -> impl Iterator<Item = u16> {
        let members = |(number, &word): (usize, &u64)| {
            each_bit(word).map(move |bit| (64 * number + bit) as u16)
        };
        self.0.iter().enumerate().flat_map(members)
    }

    /// Adds up to 63 registers from `first` on, and returns whether it had any of them already.
    #[inline(always)]
    pub(crate) fn insert_run(&mut self, first: Register, count: u8) -> bool {
        let mut common = 0;
        self.change_run(first, count, |word, bits| {
            common |= *word & bits;
            *word |= bits;
        });
        common != 0
    }

    #[inline(always)]
    pub(crate) fn remove_run(&mut self, first: Register, count: u8) {
        self.change_run(first, count, |word, bits| *word &= !bits);
    }

    #[inline(always)]
    fn change_run(&mut self, first: Register, count: u8, mut change: impl FnMut(&mut u64, u64)) {
        let run = (1_u64 << count) - 1;
        let (word, shift) = (first.index() / 64, first.0 % 64);
        change(&mut self.0[word], run << shift);
        if shift + u16::from(count) > 64 {
            change(&mut self.0[word + 1], run >> (64 - shift));
        }
    }

    pub(crate) fn contains(&self, register: Register) -> bool {
        self.0[register.index() / 64] >> (register.0 % 64) & 1 != 0
    }

    #[inline(always)]
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | (a & b)) != 0
    }
}

/// A set in the form that is quickest to test, since that is done before every instruction.
#[derive(Debug, Default)]
pub(crate) struct Footprint {
    /// How many ordinary vector registers a wave must have for it, and how many accumulation registers.
    pub needs: [Vgpr; 2],
    /// The first words of the set that are not empty, and their indexes.
    words: [u64; 3],
    indexes: [u8; 3],
    /// The whole set, if it has more.
    all: Option<Box<RegisterSet>>,
}

impl Footprint {
    pub(crate) fn of(set: &RegisterSet) -> Self {
        let mut footprint = Self::default();
        let used = set.0.into_iter().enumerate().filter(|(_, word)| *word != 0);
        for (place, (index, word)) in used.enumerate() {
            let end = 64 * index as Vgpr + word.ilog2() as Vgpr;
            if let Some(needed) = footprint.needs.get_mut(usize::from(end / ACCUMULATORS)) {
                *needed = end % ACCUMULATORS + 1;
            }
            if place < footprint.words.len() {
                footprint.words[place] = word;
                footprint.indexes[place] = index as u8;
            } else {
                footprint.all = Some(Box::new(*set));
            }
        }
        footprint
    }

    #[inline(always)]
    pub(crate) fn meets(&self, other: &RegisterSet) -> bool {
        if let Some(all) = &self.all {
            return all.meets(other);
        }
        let common = |place: usize| self.words[place] & other.0[usize::from(self.indexes[place])];
        common(0) | common(1) | common(2) != 0
    }
}

fn each_bit(word: u64) -> impl Iterator<Item = usize> {
    let without_lowest = |rest: &u64| Some(rest & rest.wrapping_sub(1));
    let remainders = std::iter::successors(Some(word), without_lowest);
    remainders.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Which 16-bit halves of a register.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Halves {
    Low,
    High,
    Both,
}

impl Halves {
    /// Those that a value of so many bits takes.
    pub(crate) fn of(bits: u32, high: bool) -> Self {
        match (bits, high) {
            (17.., _) => Self::Both,
            (_, false) => Self::Low,
            (_, true) => Self::High,
        }
    }

    #[inline(always)]
    pub(crate) fn mask(self) -> u32 {
        match self {
            Self::Low => 0xffff,
            Self::High => 0xffff_0000,
            Self::Both => u32::MAX,
        }
    }
}

/// The registers that an instruction names.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub read: RegisterSet,
    pub written: RegisterSet,
    /// Those read or written.
    pub named: RegisterSet,
    low: RegisterSet,
    high: RegisterSet,
}

impl Usage {
    pub(crate) fn reads(&mut self, first: Register, count: u8) {
        self.record(first, count, Halves::Both, true);
    }

    pub(crate) fn writes(&mut self, first: Register, count: u8) {
        self.record(first, count, Halves::Both, false);
    }

    /// Adds registers of which it reads some, and it is not known which.
    pub(crate) fn may_read(&mut self, first: Register, count: u8) {
        first.run(count).for_each(|register| self.read.insert(register));
    }

    /// The same for registers that are written.
    pub(crate) fn may_write(&mut self, first: Register, count: u8) {
        first.run(count).for_each(|register| self.written.insert(register));
    }

    pub(crate) fn record(&mut self, first: Register, count: u8, halves: Halves, read: bool) {
        let sets = [
            (&mut self.read, read),
            (&mut self.written, !read),
            (&mut self.named, true),
            (&mut self.low, halves != Halves::High),
            (&mut self.high, halves != Halves::Low),
        ];
        for (set, _) in sets.into_iter().filter(|(_, belongs)| *belongs) {
            first.run(count).for_each(|register| set.insert(register));
        }
    }

    /// The registers of which nothing old is left afterwards. Lanes that are off keep their values.
    pub(crate) fn replaced(&self, has_all_lanes: bool) -> RegisterSet {
        let words = |word: usize| self.written.0[word] & self.low.0[word] & self.high.0[word];
        let whole = RegisterSet(std::array::from_fn(words));
        if has_all_lanes { whole } else { whole.scalars() }
    }

    /// Whether it uses any of these halves of a register.
    pub(crate) fn uses(&self, register: Register, halves: Halves) -> bool {
        halves != Halves::High && self.low.contains(register)
            || halves != Halves::Low && self.high.contains(register)
    }
}
