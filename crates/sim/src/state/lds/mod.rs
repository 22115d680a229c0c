//! A workgroup's LDS, with a record of which waves have used each byte since the last barrier.

mod direct;
mod marks;

use std::ops::Range;

use self::marks::{LdsAccess, MARKS, merged, number};
use super::global::Pass;
use super::lanes::each_lane;
use super::stop::{Step, Stop};
use super::transfer::{Transfer, Update, with_size};
use super::wave::Wave;
use crate::config::Checks;
use crate::fault::FaultKind;

/// In `writers`: the byte has never been written.
const NEVER: u8 = 0x80;

/// In `updaters`: an atomic operation other than a compare-and-swap has changed the byte.
const NOT_BY_SWAP: u8 = 0x80;

/// Hardware drops an access outside LDS, and Tensile's kernels turn lanes off by sending them here.
/// A miscalculated address is nearer, or negative.
const DISABLED_LANE_ADDRESSES: Range<u32> = 0xf0_0000..0x4000_0000;

/// Limits on the accesses that are kept, so that a loop with no barrier cannot use up the host's memory.
const MOST_UNMARKED: usize = 4096;
const MOST_STRADDLING: usize = 1 << 16;

#[derive(Clone)]
pub(crate) struct Lds {
    size: usize,
    data: Box<[u8]>,
    /// For each byte, [`NEVER`], the mark of the wave that wrote it since the barrier, or zero.
    writers: Box<[u8]>,
    /// For each byte, the marks of the waves that read it since the barrier.
    readers: Box<[u8]>,
    /// Whether those two hold any wave's mark.
    has_writers: bool,
    has_readers: bool,
    /// Reads that are not in `readers` yet. Only a store needs them there, and most kernels reach
    /// a barrier first.
    unmarked: Vec<LdsAccess>,
    /// For each byte, the marks of the waves whose atomic operations changed it since the barrier, and
    /// perhaps [`NOT_BY_SWAP`]. It is empty until there is one.
    updaters: Vec<u8>,
    /// What waves did between the two parts of a split barrier. That is ordered with nothing on
    /// either side of it.
    straddling: Vec<(Use, LdsAccess)>,
    checks: Checks,
}

#[derive(Clone, Copy)]
enum Use {
    Load,
    Store,
    Update,
}

impl Lds {
    pub(crate) fn new(size: usize, checks: Checks) -> Self {
        let zeros = || vec![0; size].into();
        Self {
            size,
            data: zeros(),
            writers: zeros(),
            readers: zeros(),
            has_writers: false,
            has_readers: false,
            unmarked: Vec::new(),
            updaters: Vec::new(),
            straddling: Vec::new(),
            checks,
        }
    }

    pub(crate) fn reset(&mut self) {
        self.data.fill(0);
        self.writers.fill(NEVER);
        self.straddling.clear();
        self.barrier();
    }

    /// Everything so far happens before everything from now on.
    pub(crate) fn barrier(&mut self) {
        if std::mem::take(&mut self.has_writers) {
            self.writers.iter_mut().for_each(|writer| *writer &= NEVER);
        }
        if std::mem::take(&mut self.has_readers) {
            self.readers.fill(0);
        }
        self.unmarked.clear();
        self.updaters.clear();
        for (kind, access) in self.straddling.drain(..) {
            match kind {
                Use::Load => self.unmarked.push(access),
                Use::Store => {
                    access.mark(&mut self.writers);
                    self.has_writers = true;
                }
                Use::Update => {
                    self.updaters.resize(self.size, 0);
                    access
                        .ranges()
                        .flatten()
                        .for_each(|at| self.updaters[at] |= access.mark | NOT_BY_SWAP);
                }
            }
        }
    }

    /// Gives the bytes never written their other contents.
    pub(crate) fn flip_unwritten(&mut self) {
        for (byte, writer) in self.data.iter_mut().zip(&*self.writers) {
            *byte ^= if *writer == NEVER { 0xff } else { 0 };
        }
    }

    /// Fails at a lane that is out of bounds. Where that is allowed, drops the lane instead.
    #[inline(always)]
    fn confine(&self, transfer: &mut Transfer, wave: &Wave) -> Step {
        let end = |address: u64| address as u32 as usize + transfer.bytes;
        let highest = transfer.addresses[..wave.lanes()]
            .iter()
            .fold(0, |most, address| most.max(*address as u32));
        if end(highest.into()) <= self.size {
            return Ok(());
        }
        for lane in
            each_lane(transfer.lanes).filter(|&lane| end(transfer.addresses[lane]) > self.size)
        {
            if self.checks.lds_bounds
                && !DISABLED_LANE_ADDRESSES.contains(&(transfer.addresses[lane] as u32))
            {
                let bytes = transfer.bytes;
                let at = transfer.addresses[lane] as u32;
                let size = self.size;
                let detail =
                    format!("it uses {bytes} bytes at {at:#x}, and has {size} bytes of LDS");
                return Err(Stop::lane(FaultKind::LdsOutOfBounds, lane, detail));
            }
            transfer.data[lane] = [0; 16];
            transfer.lanes &= !(1 << lane);
        }
        Ok(())
    }

    #[inline(always)]
    fn begin_access(&mut self, kind: Use, transfer: &mut Transfer, wave: &Wave) -> Step {
        self.confine(transfer, wave)?;
        if wave.signalled {
            self.straddle(kind, transfer, wave)?;
        }
        Ok(())
    }

    #[cold]
    fn straddle(&mut self, kind: Use, transfer: &Transfer, wave: &Wave) -> Step {
        if self.straddling.len() >= MOST_STRADDLING {
            let detail = format!("it uses LDS over {MOST_STRADDLING} times within a split barrier");
            return Err(Stop::wave(FaultKind::Unsupported, detail));
        }
        self.straddling.extend(LdsAccess::of(transfer, wave).map(|access| (kind, access)));
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn load(&mut self, transfer: &mut Transfer, wave: &Wave, pass: Pass) -> Step {
        self.begin_access(Use::Load, transfer, wave)?;
        let mark = MARKS[wave.index];
        let bytes = transfer.bytes;
        if !self.updaters.is_empty() {
            self.check_updaters(transfer, wave.index, Use::Load)?;
        }
        if self.unmarked.len() >= MOST_UNMARKED {
            self.mark_readers();
        }
        self.unmarked.extend(LdsAccess::of(transfer, wave));
        let seen = with_size!(bytes, N => load::<N>(&self.data, &self.writers, transfer));
        if seen & !mark == 0 { Ok(()) } else { self.examine_load(transfer, wave.index, pass) }
    }

    #[inline(always)]
    fn mark_readers(&mut self) {
        if !self.unmarked.is_empty() {
            self.unmarked.iter().for_each(|read| read.mark(&mut self.readers));
            self.unmarked.clear();
            self.has_readers = true;
        }
    }

    #[cold]
    fn examine_load(&self, transfer: &Transfer, wave: usize, pass: Pass) -> Step {
        for lane in each_lane(transfer.lanes) {
            for at in place(transfer, lane, transfer.bytes) {
                let writer = self.writers[at];
                if writer == NEVER {
                    unwritten(at, pass)?;
                } else {
                    self.race(lane, at, "reads", wave, writer, "wrote")?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, transfer: &mut Transfer, wave: &Wave) -> Step {
        self.begin_access(Use::Store, transfer, wave)?;
        if !self.updaters.is_empty() {
            self.check_updaters(transfer, wave.index, Use::Store)?;
        }
        self.mark_readers();
        self.has_writers = true;
        with_size!(transfer.bytes, N => self.store_sized::<N>(transfer, wave.index))
    }

    #[inline(always)]
    fn store_sized<const N: usize>(&mut self, transfer: &Transfer, wave: usize) -> Step {
        let mark = MARKS[wave];
        let others = number(&[!(MARKS[wave] | NEVER); N]);
        for lane in each_lane(transfer.lanes) {
            let range = place(transfer, lane, N);
            let new = &transfer.data[lane][..N];
            let users = number(&self.writers[range.clone()]) | number(&self.readers[range.clone()]);
            if users & others != 0 {
                self.store_contested(lane, range.start, new, wave)?;
            }
            self.data[range.clone()].copy_from_slice(new);
            self.writers[range].fill(mark);
        }
        Ok(())
    }

    /// Many waves may store one value, as long as none of them then changes it.
    #[cold]
    fn store_contested(&mut self, lane: usize, at: usize, new: &[u8], wave: usize) -> Step {
        for (at, &byte) in (at..).zip(new) {
            if byte == self.data[at] && self.writers[at] != NEVER {
                self.readers[at] |= self.writers[at];
                self.has_readers = true;
            } else {
                self.race(lane, at, "writes", wave, self.writers[at] & !NEVER, "wrote")?;
                self.race(lane, at, "writes", wave, self.readers[at], "used")?;
            }
        }
        Ok(())
    }

    /// Fails if a plain access meets another wave's atomic operation.
    fn check_updaters(&self, transfer: &Transfer, wave: usize, kind: Use) -> Step {
        let is_load = matches!(kind, Use::Load);
        let does = if is_load { "reads" } else { "writes" };
        for lane in each_lane(transfer.lanes) {
            for at in place(transfer, lane, transfer.bytes) {
                let marks = self.updaters[at];
                if !is_load || marks & NOT_BY_SWAP != 0 {
                    self.race(lane, at, does, wave, marks & !NOT_BY_SWAP, "updated")?;
                }
            }
        }
        Ok(())
    }

    /// Atomic operations race with plain accesses, and not with each other. One that `compares` does
    /// not race with loads either, because a loop of those starts with an ordinary load.
    pub(crate) fn update(
        &mut self,
        transfer: &mut Transfer,
        wave: &Wave,
        update: Update,
        compares: bool,
        pass: Pass,
    ) -> Step {
        self.begin_access(Use::Update, transfer, wave)?;
        for lane in each_lane(transfer.lanes) {
            for at in place(transfer, lane, transfer.bytes) {
                if self.writers[at] == NEVER {
                    unwritten(at, pass)?;
                }
            }
        }
        self.mark_readers();
        self.updaters.resize(self.size, 0);
        let mark = MARKS[wave.index] | if compares { 0 } else { NOT_BY_SWAP };
        for lane in each_lane(transfer.lanes) {
            let range = place(transfer, lane, transfer.bytes);
            for at in range.clone() {
                self.writers[at] &= !NEVER;
                self.race(lane, at, "updates", wave.index, self.writers[at], "wrote")?;
                if !compares {
                    self.race(lane, at, "updates", wave.index, self.readers[at], "used")?;
                }
                self.updaters[at] |= mark;
            }
            transfer.update(lane, &mut self.data[range], update);
        }
        Ok(())
    }

    #[inline(always)]
    fn race(&self, lane: usize, at: usize, does: &str, wave: usize, marks: u8, did: &str) -> Step {
        if !self.checks.lds_races || marks & !MARKS[wave] == 0 {
            return Ok(());
        }
        Err(race_fault(lane, at, does, marks, did))
    }
}

#[cold]
fn race_fault(lane: usize, at: usize, does: &str, marks: u8, did: &str) -> Box<Stop> {
    // Several marks ORed together no longer say whose they are.
    let other = MARKS.iter().position(|&mark| mark == marks);
    let other = other.map_or("other waves".to_owned(), |other| format!("wave {other}"));
    let detail = format!("it {does} LDS at {at:#x}, which {other} {did} with no barrier between");
    Stop::lane(FaultKind::LdsRace, lane, detail)
}

/// The bytes of a lane that is within bounds.
#[inline(always)]
fn place(transfer: &Transfer, lane: usize, bytes: usize) -> Range<usize> {
    let at = transfer.addresses[lane] as u32 as usize;
    at..at + bytes
}

/// Returns the `writers` of all the bytes, ORed together.
#[inline(always)]
fn load<const N: usize>(data: &[u8], writers: &[u8], transfer: &mut Transfer) -> u8 {
    // One bounds check then serves both.
    let writers = &writers[..data.len()];
    let mut seen = [0; N];
    for lane in each_lane(transfer.lanes) {
        let range = place(transfer, lane, N);
        transfer.data[lane][..N].copy_from_slice(&data[range.clone()]);
        seen = merged(seen, &writers[range]);
    }
    seen.into_iter().fold(0, |all, byte| all | byte)
}

fn unwritten(at: usize, pass: Pass) -> Step {
    match pass {
        Pass::Only => Err(Box::new(Stop::Unwritten(format!("LDS at {at:#x}")))),
        _ => Ok(()),
    }
}
