//! A workgroup's LDS, with a record of which waves have used each byte since the last barrier.

use std::collections::BTreeMap;
use std::ops::Range;

use super::transfer::with_size;
use super::{Step, Stop, Transfer, Update, Wave, World, each_lane};
use crate::{Checks, FaultKind};

/// In `writers`: the byte has never been written.
const NEVER: u8 = 0x80;

/// Hardware drops an access outside LDS, and Tensile's kernels turn lanes off by sending them here.
/// A miscalculated address is nearer, or negative.
const PARKED: Range<u32> = 0xf0_0000..0x4000_0000;

const MOST_UNMARKED: usize = 4096;

/// A mark for each wave: three of the seven low bits. No mark is part of another, so marks can be
/// ORed together and a wave can still tell whether any but its own is among them.
const MARKS: [u8; 32] = {
    let (mut marks, mut found, mut mark) = ([0; 32], 0, 0_u8);
    while found < marks.len() {
        if mark.count_ones() == 3 {
            marks[found] = mark;
            found += 1;
        }
        mark += 1;
    }
    marks
};

/// Has room for any access at a 16-bit address, so that the lane loops need no bounds checks.
type Bytes = Box<[u8; (1 << 16) + 16]>;

#[derive(Clone)]
pub(crate) struct Lds {
    size: usize,
    data: Bytes,
    /// For each byte, [`NEVER`], the mark of the wave that wrote it since the barrier, or zero.
    writers: Bytes,
    /// For each byte, the marks of the waves that read it since the barrier.
    readers: Bytes,
    /// Reads that are not in `readers` yet. Only a store needs them there, and most kernels reach
    /// a barrier first.
    unmarked: Vec<Read>,
    /// The marks of the waves whose atomic operations changed a byte since the barrier.
    updaters: BTreeMap<usize, u8>,
    checks: Checks,
}

#[derive(Clone)]
struct Read {
    addresses: [u16; 64],
    lanes: u64,
    bytes: usize,
    mark: u8,
}

impl Lds {
    /// `size` is at most 64 KiB.
    pub(crate) fn new(size: usize, checks: Checks) -> Self {
        let [data, writers, readers] = [(); 3].map(|()| Box::new([0; _]));
        Self {
            size,
            data,
            writers,
            readers,
            unmarked: Vec::new(),
            updaters: BTreeMap::new(),
            checks,
        }
    }

    pub(crate) fn reset(&mut self) {
        self.data[..self.size].fill(0);
        self.writers[..self.size].fill(NEVER);
        self.barrier();
    }

    /// Everything so far happens before everything from now on.
    pub(crate) fn barrier(&mut self) {
        self.writers[..self.size].iter_mut().for_each(|writer| *writer &= NEVER);
        self.readers[..self.size].fill(0);
        self.unmarked.clear();
        self.updaters.clear();
    }

    /// Gives the bytes never written their other contents.
    pub(crate) fn flip_unwritten(&mut self) {
        for (byte, writer) in self.data[..self.size].iter_mut().zip(&*self.writers) {
            *byte ^= if *writer == NEVER { 0xff } else { 0 };
        }
    }

    /// Fails if a lane is out of bounds, or if it may be, takes it out of the transfer.
    #[inline(always)]
    fn confine(&self, transfer: &mut Transfer, wave: &Wave) -> Step {
        let end = |address: u64| address as u32 as usize + transfer.bytes;
        let highest =
            transfer.addresses[..wave.lanes()].iter().fold(0, |most, it| most.max(*it as u32));
        if end(highest.into()) <= self.size {
            return Ok(());
        }
        for lane in each_lane(transfer.lanes).filter(|&it| end(transfer.addresses[it]) > self.size)
        {
            if self.checks.lds_bounds && !PARKED.contains(&(transfer.addresses[lane] as u32)) {
                let (bytes, at, size) =
                    (transfer.bytes, transfer.addresses[lane] as u32, self.size);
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
    pub(crate) fn load(&mut self, transfer: &mut Transfer, wave: &Wave, world: World) -> Step {
        self.confine(transfer, wave)?;
        let (mark, lanes, bytes) = (MARKS[wave.index], transfer.lanes, transfer.bytes);
        if !self.updaters.is_empty() {
            self.check_updaters(transfer, wave.index, "reads")?;
        }
        if self.unmarked.len() == MOST_UNMARKED {
            self.mark_readers();
        }
        let mut addresses = [0; 64];
        addresses.iter_mut().zip(&transfer.addresses).for_each(|(to, from)| *to = *from as u16);
        self.unmarked.push(Read { addresses, lanes, bytes, mark });
        let seen = with_size!(bytes, N => load::<N>(&self.data, &self.writers, transfer));
        if seen & !mark == 0 { Ok(()) } else { self.examine_load(transfer, wave.index, world) }
    }

    #[inline(never)]
    fn mark_readers(&mut self) {
        let readers = &mut *self.readers;
        for Read { addresses, lanes, bytes, mark } in &self.unmarked {
            with_size!(*bytes, N => for lane in each_lane(*lanes) {
                let marks = &mut readers[addresses[lane].into()..][..N];
                let marked = merged([*mark; N], marks);
                if *marks != marked {
                    marks.copy_from_slice(&marked);
                }
            });
        }
        self.unmarked.clear();
    }

    #[cold]
    fn examine_load(&self, transfer: &Transfer, wave: usize, world: World) -> Step {
        for lane in each_lane(transfer.lanes) {
            for at in place(transfer, lane, transfer.bytes) {
                let writer = self.writers[at];
                if writer == NEVER {
                    unwritten(at, world)?;
                } else {
                    self.race(lane, at, "reads", wave, writer, "wrote")?;
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn store(&mut self, transfer: &mut Transfer, wave: &Wave) -> Step {
        self.confine(transfer, wave)?;
        if !self.updaters.is_empty() {
            self.check_updaters(transfer, wave.index, "writes")?;
        }
        self.mark_readers();
        with_size!(transfer.bytes, N => self.store_sized::<N>(transfer, wave.index))
    }

    #[inline(always)]
    fn store_sized<const N: usize>(&mut self, transfer: &Transfer, wave: usize) -> Step {
        let (mark, others) = (MARKS[wave], number(&[!(MARKS[wave] | NEVER); N]));
        for lane in each_lane(transfer.lanes) {
            let (range, new) = (place(transfer, lane, N), &transfer.data[lane][..N]);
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
            } else {
                self.race(lane, at, "writes", wave, self.writers[at] & !NEVER, "wrote")?;
                self.race(lane, at, "writes", wave, self.readers[at], "used")?;
            }
        }
        Ok(())
    }

    /// Fails if a plain access meets another wave's atomic operation.
    #[cold]
    fn check_updaters(&self, transfer: &Transfer, wave: usize, does: &str) -> Step {
        for lane in each_lane(transfer.lanes) {
            for (at, marks) in self.updaters.range(place(transfer, lane, transfer.bytes)) {
                self.race(lane, *at, does, wave, *marks, "updated")?;
            }
        }
        Ok(())
    }

    /// Atomic operations race with plain accesses, and not with each other.
    pub(crate) fn update(
        &mut self,
        transfer: &mut Transfer,
        wave: &Wave,
        update: Update,
        world: World,
    ) -> Step {
        self.confine(transfer, wave)?;
        let mut bytes =
            each_lane(transfer.lanes).flat_map(|it| place(transfer, it, transfer.bytes));
        bytes.find(|&at| self.writers[at] == NEVER).map_or(Ok(()), |at| unwritten(at, world))?;
        drop(bytes);
        self.mark_readers();
        for lane in each_lane(transfer.lanes) {
            let range = place(transfer, lane, transfer.bytes);
            for at in range.clone() {
                self.writers[at] &= !NEVER;
                self.race(lane, at, "updates", wave.index, self.writers[at], "wrote")?;
                self.race(lane, at, "updates", wave.index, self.readers[at], "used")?;
                *self.updaters.entry(at).or_default() |= MARKS[wave.index];
            }
            transfer.update(lane, &mut self.data[range], update);
        }
        Ok(())
    }

    fn race(&self, lane: usize, at: usize, does: &str, wave: usize, marks: u8, did: &str) -> Step {
        if !self.checks.lds_races || marks & !MARKS[wave] == 0 {
            return Ok(());
        }
        // Several marks ORed together no longer say whose they are.
        let other = MARKS.iter().position(|&mark| mark == marks);
        let other = other.map_or("other waves".to_owned(), |other| format!("wave {other}"));
        let detail =
            format!("it {does} LDS at {at:#x}, which {other} {did} with no barrier between");
        Err(Stop::lane(FaultKind::LdsRace, lane, detail))
    }
}

/// The bytes of a lane that is within bounds.
#[inline(always)]
fn place(transfer: &Transfer, lane: usize, bytes: usize) -> Range<usize> {
    let at = usize::from(transfer.addresses[lane] as u16);
    at..at + bytes
}

/// Returns the `writers` of all the bytes, ORed together.
#[inline(always)]
fn load<const N: usize>(data: &Bytes, writers: &Bytes, transfer: &mut Transfer) -> u8 {
    let (data, writers, mut seen) = (&**data, &**writers, [0; N]);
    for lane in each_lane(transfer.lanes) {
        let range = place(transfer, lane, N);
        transfer.data[lane][..N].copy_from_slice(&data[range.clone()]);
        seen = merged(seen, &writers[range]);
    }
    seen.into_iter().fold(0, |all, byte| all | byte)
}

#[inline(always)]
fn merged<const N: usize>(mut marks: [u8; N], more: &[u8]) -> [u8; N] {
    marks.iter_mut().zip(more).for_each(|(mark, more)| *mark |= more);
    marks
}

/// Up to 16 bytes as one number, so that they are tested in one step.
#[inline(always)]
fn number(bytes: &[u8]) -> u128 {
    let mut all = [0; 16];
    all[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(all)
}

fn unwritten(at: usize, world: World) -> Step {
    match world {
        World::Only => Err(Box::new(Stop::Unwritten(format!("LDS at {at:#x}")))),
        _ => Ok(()),
    }
}
