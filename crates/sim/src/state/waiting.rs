//! How a workgroup waits for another, or for the host: by polling memory, or at the grid's barrier.

/// After so many fruitless polls a wave counts as waiting, and others get their turn.
const PATIENCE: u32 = 16;

/// Tells a wave that polls in a loop from one that works.
#[derive(Default)]
pub(crate) struct Polls {
    /// The addresses that were last read past the caches. A loop may poll several.
    recent: [u64; 4],
    fruitless: u32,
    /// Whether global memory has been changed since this was last cleared.
    pub has_written: bool,
}

impl Polls {
    /// Notes a read that can see what others write meanwhile.
    pub(crate) fn read(&mut self, address: u64) {
        if self.recent.contains(&address) {
            self.pause();
        } else {
            self.recent.rotate_right(1);
            self.recent[0] = address;
        }
    }

    /// Notes an instruction whose only use is to wait.
    pub(crate) fn pause(&mut self) {
        self.fruitless = self.fruitless.saturating_add(1);
    }

    pub(crate) fn wrote(&mut self) {
        self.fruitless = 0;
        self.has_written = true;
    }

    /// Whether the wave should give up its turn. The count then starts again.
    #[inline(always)]
    pub(crate) fn gives_way(&mut self) -> bool {
        let is_waiting = self.fruitless >= PATIENCE;
        if is_waiting {
            self.fruitless = 0;
        }
        is_waiting
    }
}

/// The hardware's barrier for a whole grid, before gfx942 and gfx11. One wave of each workgroup
/// goes to it.
#[derive(Default)]
pub(crate) struct GridBarrier {
    arrived: u32,
    /// How often it has opened.
    openings: u64,
}

impl GridBarrier {
    /// Lets a wave that waits for so many `others` go on, or not yet. `ticket` is that wave's own.
    pub(crate) fn admits(&mut self, ticket: &mut Option<u64>, others: u32) -> bool {
        if ticket.is_none() {
            *ticket = Some(self.openings);
            self.arrived += 1;
            if self.arrived > others {
                self.arrived = 0;
                self.openings += 1;
            }
        }
        ticket.take_if(|opening| *opening < self.openings).is_some()
    }
}
