//! A workgroup's way to global memory.

mod direct;

use std::ops::Range;
use std::sync::atomic::{Ordering, fence};

use super::lanes::each_lane;
use super::stop::{Step, Stop};
use super::transfer::{Transfer, Update, with_size};
use super::waiting::{GridBarrier, Polls};
use crate::fault::FaultKind;
use crate::memory::{Saved, Span, View};

/// Which contents of never-written memory an instruction sees. After the first read of such
/// memory a workgroup runs twice in step, with opposite contents, and the two runs must agree on
/// all that they ask of global memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pass {
    /// No such memory has been read; a read stops with [`Stop::Unwritten`].
    Only,
    /// The run that counts.
    First,
    /// The run that follows it. It never touches global memory, which others may be changing.
    Second,
}

pub(crate) struct Global<'a> {
    view: View<'a>,
    pub pass: Pass,
    /// The first run's latest transfer, with the data that the second is to get or must match.
    first_transfer: Transfer,
    /// The old values that the second run is to get from an atomic operation.
    returned: [[u8; 16]; 64],
    /// Whether reads of never-written memory are followed at all.
    checked: bool,
    /// What stores have replaced, oldest first, if they are to be undone.
    replaced: Option<Vec<Saved<'a>>>,
    pub polls: Polls,
    /// A kernel that uses it runs on one thread, so one barrier serves all its workgroups.
    grid_barrier: GridBarrier,
    /// Whether that let the first run go on.
    was_admitted: bool,
}

impl<'a> Global<'a> {
    pub(crate) fn new(view: View<'a>, checked: bool) -> Self {
        Self {
            view,
            pass: Pass::First,
            first_transfer: Transfer::default(),
            returned: [[0; 16]; 64],
            checked,
            replaced: None,
            polls: Polls::default(),
            grid_barrier: GridBarrier::default(),
            was_admitted: false,
        }
    }

    /// A way to memory that checks nothing, and whose stores can be taken back.
    pub(crate) fn undoable(view: View<'a>) -> Self {
        Self { replaced: Some(Vec::new()), ..Self::new(view, false) }
    }

    pub(crate) fn stores_to_undo(&self) -> usize {
        self.replaced.as_ref().map_or(0, Vec::len)
    }

    /// Takes back the stores since the last call.
    pub(crate) fn undo(&mut self) {
        while let Some(saved) = self.replaced.as_mut().and_then(Vec::pop) {
            saved.restore();
        }
    }

    /// The addresses of the allocation that holds `address`.
    pub(crate) fn allocation(&self, address: u64) -> Option<Range<u64>> {
        self.view.allocation(address)
    }

    /// Saves what a transfer is about to replace, if stores are to be undone.
    #[inline(always)]
    fn save(&mut self, transfer: &Transfer) {
        let Some(replaced) = &mut self.replaced else { return };
        for lane in each_lane(transfer.lanes) {
            let span = self.view.span(transfer.addresses[lane], transfer.length(lane));
            replaced.extend(span.map(Span::save));
        }
    }

    /// Gets ready for a new workgroup.
    pub(crate) fn reset(&mut self) {
        self.pass = if self.checked { Pass::Only } else { Pass::First };
    }

    /// Notes that a transfer has read past the caches, as one does to see another's progress.
    pub(crate) fn polled(&mut self, transfer: &Transfer) {
        fence(Ordering::Acquire);
        if let Some(lane) = each_lane(transfer.lanes).next() {
            self.polls.read(transfer.addresses[lane]);
        }
    }

    /// Whether a wave with this `ticket`, which waits for so many `others`, may go on.
    pub(crate) fn passes_grid_barrier(&mut self, ticket: &mut Option<u64>, others: u32) -> bool {
        if self.pass != Pass::Second {
            let is_new = ticket.is_none();
            self.was_admitted = self.grid_barrier.admits(ticket, others);
            if is_new { self.polls.wrote() } else { self.polls.pause() }
        }
        self.was_admitted
    }

    pub(crate) fn load(&mut self, transfer: &mut Transfer) -> Step {
        if self.pass == Pass::Second {
            self.compare_addresses(transfer)?;
            each_lane(transfer.lanes)
                .for_each(|lane| transfer.data[lane] = self.first_transfer.data[lane]);
            return Ok(());
        }
        let unwritten = with_size!(transfer.bytes, N => self.load_sized::<N>(transfer)?);
        self.keep(transfer);
        for lane in each_lane(unwritten) {
            let span = self.span(transfer, lane, "reads")?;
            if self.pass == Pass::Only {
                return Err(Box::new(Stop::Unwritten(self.view.name(transfer.addresses[lane]))));
            }
            span.flip_unwritten(&mut self.first_transfer.data[lane][..transfer.length(lane)]);
        }
        Ok(())
    }

    /// Returns the lanes that got bytes which were never written.
    fn load_sized<const N: usize>(&mut self, transfer: &mut Transfer) -> Step<u64> {
        let mut unwritten = 0;
        for lane in each_lane(transfer.lanes) {
            let address = transfer.addresses[lane];
            let length = transfer.length(lane);
            let data = &mut transfer.data[lane];
            let Some(span) = self.view.span(address, length) else {
                if self.view.read_sparse(address, &mut data[..length]) {
                    continue;
                }
                return Err(self.stray(transfer, lane, "reads"));
            };
            let written = if length == N {
                span.read(&mut data[..N])
            } else {
                span.read(&mut data[..length])
            };
            unwritten |= u64::from(!written) << lane;
        }
        Ok(unwritten)
    }

    pub(crate) fn store(&mut self, transfer: &Transfer) -> Step {
        if self.pass == Pass::Second {
            self.compare_addresses(transfer)?;
            return self.compare_data(transfer, |lane| transfer.length(lane));
        }
        self.keep(transfer);
        self.save(transfer);
        self.polls.wrote();
        // A thread that sees this store must see those before it.
        fence(Ordering::Release);
        with_size!(transfer.bytes, N => {
            for lane in each_lane(transfer.lanes) {
                let span = self.span(transfer, lane, "writes")?;
                let length = transfer.length(lane);
                let data = &transfer.data[lane];
                if length == N { span.write(&data[..N]) } else { span.write(&data[..length]) }
            }
        });
        Ok(())
    }

    pub(crate) fn update(&mut self, transfer: &mut Transfer, update: Update) -> Step {
        if self.pass == Pass::Second {
            self.compare_addresses(transfer)?;
            self.compare_data(transfer, |_| 16)?;
            each_lane(transfer.lanes).for_each(|lane| transfer.data[lane] = self.returned[lane]);
            return Ok(());
        }
        self.keep(transfer);
        self.save(transfer);
        each_lane(transfer.lanes).try_for_each(|lane| self.update_lane(transfer, lane, update))
    }

    /// Other threads and the host may change the same bytes meanwhile. It then starts again.
    fn update_lane(&mut self, transfer: &mut Transfer, lane: usize, update: Update) -> Step {
        let bytes = transfer.bytes;
        let address = transfer.addresses[lane];
        let span = self.span(transfer, lane, "updates")?;
        if !address.is_multiple_of(bytes as u64) {
            let detail = format!("it updates {bytes} bytes at {address:#x}, which is misaligned");
            return Err(Stop::lane(FaultKind::OutOfBounds, lane, detail));
        }
        let operands = transfer.data[lane];
        loop {
            let mut old = [0; 8];
            let written = span.read(&mut old[..bytes]);
            let mut new = old;
            let mut other = old;
            span.flip_unwritten(&mut other[..bytes]);
            transfer.data[lane] = operands;
            transfer.update(lane, &mut other[..bytes], update);
            self.returned[lane] = std::mem::replace(&mut transfer.data[lane], operands);
            transfer.update(lane, &mut new[..bytes], update);
            if !written && self.checked && new != other {
                let place = self.view.name(address);
                let detail = format!("it updates {place}, which was never written");
                return Err(Stop::lane(FaultKind::Uninitialized, lane, detail));
            }
            if span.replace(u64::from_le_bytes(old), u64::from_le_bytes(new)) {
                if new != old {
                    self.polls.wrote();
                }
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn span(&mut self, transfer: &Transfer, lane: usize, verb: &str) -> Step<Span<'a>> {
        let address = transfer.addresses[lane];
        let length = transfer.length(lane);
        self.view.span(address, length).ok_or_else(|| self.stray(transfer, lane, verb))
    }

    #[cold]
    fn stray(&self, transfer: &Transfer, lane: usize, verb: &str) -> Box<Stop> {
        let address = transfer.addresses[lane];
        let length = transfer.length(lane);
        let place = self.view.describe_stray(address, length);
        let detail = format!("it {verb} {length} bytes at {address:#x}; the range {place}");
        Stop::lane(FaultKind::OutOfBounds, lane, detail)
    }

    #[inline(always)]
    fn keep(&mut self, transfer: &Transfer) {
        if self.pass == Pass::First && self.checked {
            self.first_transfer.clone_from(transfer);
        }
    }

    fn compare_addresses(&self, transfer: &Transfer) -> Step {
        let place = |transfer: &Transfer, lane: usize| {
            (transfer.lanes >> lane & 1 != 0)
                .then(|| (transfer.addresses[lane], transfer.length(lane)))
        };
        let mut lanes = each_lane(transfer.lanes | self.first_transfer.lanes);
        match lanes.find(|&lane| place(transfer, lane) != place(&self.first_transfer, lane)) {
            Some(lane) => {
                let detail = "whether or where it accesses memory depends on such bytes";
                Err(Stop::lane(FaultKind::Uninitialized, lane, detail))
            }
            None => Ok(()),
        }
    }

    fn compare_data(&self, transfer: &Transfer, length: impl Fn(usize) -> usize) -> Step {
        let differs = |&lane: &usize| {
            transfer.data[lane][..length(lane)] != self.first_transfer.data[lane][..length(lane)]
        };
        let Some(lane) = each_lane(transfer.lanes).find(differs) else { return Ok(()) };
        let place = self.view.name(transfer.addresses[lane]);
        let detail = format!("the value that it stores to {place} depends on such bytes");
        Err(Stop::lane(FaultKind::Uninitialized, lane, detail))
    }
}
