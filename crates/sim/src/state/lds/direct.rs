//! The usual access to LDS: within bounds, to bytes that have been written, and that no other wave has
//! touched since the barrier.

use super::marks::{LdsAccess, MARKS};
use super::{Lds, MOST_UNMARKED, NEVER};
use crate::host::Host;
use crate::scattered::Scattered;
use crate::state::direct::{DirectMemory, Places};
use crate::state::lanes::Lanes;

impl Lds {
    /// Whether all the places are within bounds, with no atomic operation to race with.
    #[inline(always)]
    fn has_room_for<const WORDS: usize>(&self, places: &Places) -> bool {
        let last = self.size.checked_sub(4 * WORDS);
        last.is_some_and(|last| places.offsets.are_within(0, last as u32))
            && self.updaters.is_empty()
    }
}

/// Whether any byte at the places has a bit in `marks` beside the `allowed` ones.
#[inline(always)]
fn has_other_marks<const WORDS: usize>(
    marks: &mut [u8],
    places: &Places,
    allowed: u8,
    host: Host,
) -> bool {
    let all = Scattered::<WORDS>::in_slice(marks, &places.offsets)
        .with(places.pattern)
        .differences_from(0, host);
    all & u32::from_le_bytes([!allowed; 4]) != 0
}

impl DirectMemory for Lds {
    #[inline(always)]
    fn accepts_load<const WORDS: usize>(&mut self, places: &Places, host: Host) -> bool {
        self.has_room_for::<WORDS>(places)
            && self.unmarked.len() < MOST_UNMARKED
            && !has_other_marks::<WORDS>(&mut self.writers, places, MARKS[places.wave], host)
    }

    #[inline(always)]
    fn accepts_store<const WORDS: usize>(&mut self, places: &Places, host: Host) -> bool {
        self.mark_readers();
        let allowed = MARKS[places.wave] | NEVER;
        self.has_room_for::<WORDS>(places)
            && !(self.has_writers
                && has_other_marks::<WORDS>(&mut self.writers, places, allowed, host))
            && !(self.has_readers
                && has_other_marks::<WORDS>(&mut self.readers, places, allowed, host))
    }

    #[inline(always)]
    fn load<const WORDS: usize>(&mut self, places: &Places, to: &mut [Lanes; WORDS], host: Host) {
        Scattered::in_slice(&mut self.data, &places.offsets).with(places.pattern).read(to, host);
        self.unmarked.push(LdsAccess::new(&places.offsets, places.lanes, 4 * WORDS, places.wave));
    }

    #[inline(always)]
    fn store<const WORDS: usize>(&mut self, places: &Places, from: &[Lanes; WORDS], host: Host) {
        Scattered::in_slice(&mut self.data, &places.offsets).write(from, places.lanes, host);
        Scattered::<WORDS>::in_slice(&mut self.writers, &places.offsets).fill(MARKS[places.wave]);
        self.has_writers = true;
    }
}
