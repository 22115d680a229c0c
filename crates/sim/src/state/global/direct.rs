//! The usual access to global memory: within one allocation, to bytes that have been written, while
//! the workgroup has only one run.

use std::sync::atomic::{Ordering, fence};

use super::{Global, Pass};
use crate::host::Host;
use crate::memory::{WRITTEN, Window};
use crate::state::direct::{DirectMemory, Places};
use crate::state::lanes::Lanes;

impl<'a> Global<'a> {
    #[inline(always)]
    fn window(&mut self, places: &Places) -> Window<'a> {
        self.view.window(places.base.wrapping_add(places.offsets[0].into()))
    }

    #[inline(always)]
    fn has_one_run(&self) -> bool {
        self.pass == Pass::Only || self.pass == Pass::First && !self.checked
    }
}

impl DirectMemory for Global<'_> {
    #[inline(always)]
    fn accepts_load<const WORDS: usize>(&mut self, places: &Places, host: Host) -> bool {
        let found = self.window(places).scattered::<WORDS>(places.base, &places.offsets);
        let Some((_, record)) = found else { return false };
        let written = u32::from_le_bytes([WRITTEN; 4]);
        let is_written = match record {
            Some(record) => record.differences_from(written, host) == 0,
            None => true,
        };
        is_written && self.has_one_run()
    }

    #[inline(always)]
    fn accepts_store<const WORDS: usize>(&mut self, places: &Places, _: Host) -> bool {
        self.has_one_run()
            && self.replaced.is_none()
            && self.window(places).scattered::<WORDS>(places.base, &places.offsets).is_some()
    }

    #[inline(always)]
    fn load<const WORDS: usize>(&mut self, places: &Places, to: &mut [Lanes; WORDS], host: Host) {
        if let Some((data, _)) = self.window(places).scattered(places.base, &places.offsets) {
            data.read(to, host);
        }
    }

    #[inline(always)]
    fn store<const WORDS: usize>(&mut self, places: &Places, from: &[Lanes; WORDS], host: Host) {
        let found = self.window(places).scattered(places.base, &places.offsets);
        let Some((data, record)) = found else { return };
        self.polls.wrote();
        // A thread that sees this store must see those before it.
        fence(Ordering::Release);
        data.write(from, places.lanes, host);
        if let Some(record) = record {
            record.fill(WRITTEN);
        }
    }
}
