//! Loads and stores of whole words, which are most of the accesses that kernels make. They need no
//! [`Transfer`](crate::state::Transfer), as long as the memory finds nothing to examine in them.

use super::address::{Address, Space};
use crate::host::Host;
use crate::isa::unit::Unit;
use crate::registers::{Halves, Register, Vgpr};
use crate::state::{Counter, DirectMemory, LANES, Lanes, Lds, Outstanding, Places, Wave};

#[derive(Clone, Copy)]
pub(crate) struct Direct {
    pub(super) is_load: bool,
    /// The size of each piece: 1, 2 or 4.
    pub(super) words: u8,
    pub(super) address: Address,
    /// The offset and the first data register of each piece, and how many there are.
    pub(super) pieces: [(i32, Vgpr); 2],
    pub(super) count: u8,
}

impl Direct {
    /// Returns whether it was done. If not, nothing has changed.
    #[inline(always)]
    pub(in crate::isa) fn execute(
        &self,
        wave: &mut Wave,
        lds: &mut Lds,
        unit: &mut Unit<'_>,
    ) -> bool {
        let is_lds = self.address.space == Space::Lds;
        let is_done = match is_lds {
            _ if unit.traffic.is_some() || wave.signalled || wave.exec() == 0 => false,
            true => self.of_any_size::<true>(wave, lds, unit.host),
            false => self.of_any_size::<false>(wave, &mut unit.global, unit.host),
        };
        // On RDNA stores to global memory have a counter of their own, on which no register depends.
        if is_done && (is_lds || self.is_load || wave.dialect.is_gcn()) {
            let first = Register::vector(self.pieces[0].1);
            let count = if self.is_load { self.count * self.words } else { 0 };
            let result = Outstanding { first, count, halves: Halves::Both, lanes: wave.exec() };
            wave.counters.issue(if is_lds { Counter::Lds } else { Counter::Vector }, result);
        }
        is_done
    }

    #[inline(always)]
    fn of_any_size<const IS_LDS: bool>(
        &self,
        wave: &mut Wave,
        memory: &mut impl DirectMemory,
        host: Host,
    ) -> bool {
        match self.words {
            1 => self.of_size::<IS_LDS, 1>(wave, memory, host),
            2 => self.of_size::<IS_LDS, 2>(wave, memory, host),
            _ => self.of_size::<IS_LDS, 4>(wave, memory, host),
        }
    }

    /// An instruction has a part for each piece and each half of the wave. Most have one part, and all
    /// lanes, and that case is compiled apart.
    #[inline(always)]
    fn of_size<const IS_LDS: bool, const WORDS: usize>(
        &self,
        wave: &mut Wave,
        memory: &mut impl DirectMemory,
        host: Host,
    ) -> bool {
        if wave.halves == 1 && self.count == 1 && wave.all_active() {
            host.run(
                #[inline(always)]
                move || self.in_one_part::<IS_LDS, WORDS>(wave, memory, host),
            )
        } else {
            host.run(
                #[inline(always)]
                move || self.in_parts::<IS_LDS, WORDS>(wave, memory, host),
            )
        }
    }

    #[inline(always)]
    fn in_one_part<const IS_LDS: bool, const WORDS: usize>(
        &self,
        wave: &mut Wave,
        memory: &mut impl DirectMemory,
        host: Host,
    ) -> bool {
        let (offset, first) = self.pieces[0];
        let places = self.address.places::<IS_LDS>(wave, 0, u32::MAX, offset, 4 * WORDS);
        let Some(places) = &places else { return false };
        if !self.is_accepted::<WORDS>(memory, places, host) {
            return false;
        }
        self.move_part::<WORDS>(&mut wave.file(0)[first.into()..], memory, places, host);
        true
    }

    /// All the parts are tested before any is done.
    #[inline(always)]
    fn in_parts<const IS_LDS: bool, const WORDS: usize>(
        &self,
        wave: &mut Wave,
        memory: &mut impl DirectMemory,
        host: Host,
    ) -> bool {
        let pieces = &self.pieces[..self.count.into()];
        let mut parts = [const { [None, None] }; 2];
        for (half, parts) in parts.iter_mut().enumerate().take(wave.halves) {
            let lanes = (wave.exec() >> (LANES * half)) as u32;
            if lanes == 0 {
                continue;
            }
            for (part, &(offset, _)) in parts.iter_mut().zip(pieces) {
                *part = self.address.places::<IS_LDS>(wave, half, lanes, offset, 4 * WORDS);
                let Some(places) = part else { return false };
                if !self.is_accepted::<WORDS>(memory, places, host) {
                    return false;
                }
            }
        }
        for (piece, &(_, first)) in pieces.iter().enumerate() {
            for (half, parts) in parts.iter().enumerate() {
                if let Some(places) = &parts[piece] {
                    self.move_part::<WORDS>(
                        &mut wave.file(half)[first.into()..],
                        memory,
                        places,
                        host,
                    );
                }
            }
        }
        true
    }

    #[inline(always)]
    fn is_accepted<const WORDS: usize>(
        &self,
        memory: &mut impl DirectMemory,
        places: &Places,
        host: Host,
    ) -> bool {
        match self.is_load {
            true => memory.accepts_load::<WORDS>(places, host),
            false => memory.accepts_store::<WORDS>(places, host),
        }
    }

    /// `registers` starts with those of the data.
    #[inline(always)]
    fn move_part<const WORDS: usize>(
        &self,
        registers: &mut [Lanes],
        memory: &mut impl DirectMemory,
        places: &Places,
        host: Host,
    ) {
        let registers = &mut registers.as_chunks_mut::<WORDS>().0[0];
        if !self.is_load {
            memory.store(places, registers, host);
        } else if places.lanes == u32::MAX {
            memory.load(places, registers, host);
        } else {
            let mut loaded = [Lanes::splat(0); WORDS];
            memory.load(places, &mut loaded, host);
            for (register, words) in registers.iter_mut().zip(&loaded) {
                register.blend(words, places.lanes, u32::MAX);
            }
        }
    }
}
