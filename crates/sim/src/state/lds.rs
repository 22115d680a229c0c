//! A workgroup's LDS, with a record of which waves have used each byte since the last barrier.

use super::transfer::with_size;
use super::{Step, Stop, Transfer, Update, World, each_lane};
use crate::{Checks, FaultKind};

/// In `writers`: the byte has never been written.
const NEVER: u8 = 0x80;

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

#[derive(Clone)]
pub(crate) struct Lds {
    data: Vec<u8>,
    /// For each byte, [`NEVER`], the mark of the wave that wrote it since the barrier, or zero.
    writers: Vec<u8>,
    /// For each byte, the marks of the waves that read it since the barrier.
    readers: Vec<u8>,
    checks: Checks,
}

impl Lds {
    pub(crate) fn new(bytes: usize, checks: Checks) -> Self {
        Self { data: vec![0; bytes], writers: vec![NEVER; bytes], readers: vec![0; bytes], checks }
    }

    pub(crate) fn reset(&mut self) {
        self.data.fill(0);
        self.writers.fill(NEVER);
        self.readers.fill(0);
    }

    /// Everything so far happens before everything from now on.
    pub(crate) fn barrier(&mut self) {
        self.writers.iter_mut().for_each(|writer| *writer &= NEVER);
        self.readers.fill(0);
    }

    /// Gives the bytes never written their other contents.
    pub(crate) fn flip_unwritten(&mut self) {
        let unwritten = self.data.iter_mut().zip(&self.writers).filter(|(_, it)| **it == NEVER);
        unwritten.for_each(|(byte, _)| *byte = !*byte);
    }

    #[inline(always)]
    pub(crate) fn load(&mut self, transfer: &mut Transfer, wave: usize, world: World) -> Step {
        let seen = with_size!(transfer.bytes, N => self.load_sized::<N>(transfer, wave)?);
        if seen & !MARKS[wave] == 0 { Ok(()) } else { self.examine_load(transfer, wave, world) }
    }

    /// Returns the `writers` of all the bytes, ORed together.
    #[inline(always)]
    fn load_sized<const N: usize>(&mut self, transfer: &mut Transfer, wave: usize) -> Step<u8> {
        let (mut seen, mark) = (0, number(&[MARKS[wave]; N]));
        let size = self.data.len();
        let (writers, readers) = (&self.writers[..size], &mut self.readers[..size]);
        for lane in each_lane(transfer.lanes) {
            let at = transfer.addresses[lane] as u32 as usize;
            if at + N > size {
                outside(self.checks, size, transfer, lane)?;
                transfer.data[lane] = [0; 16];
                continue;
            }
            transfer.data[lane][..N].copy_from_slice(&self.data[at..at + N]);
            seen |= number(&writers[at..at + N]);
            let marked = number(&readers[at..at + N]) | mark;
            readers[at..at + N].copy_from_slice(&marked.to_le_bytes()[..N]);
        }
        Ok(seen.to_le_bytes().into_iter().fold(0, |all, byte| all | byte))
    }

    #[cold]
    fn examine_load(&self, transfer: &Transfer, wave: usize, world: World) -> Step {
        for lane in each_lane(transfer.lanes) {
            let at = transfer.addresses[lane] as u32 as usize;
            for (at, &writer) in
                (at..).zip(self.writers.get(at..at + transfer.bytes).unwrap_or(&[]))
            {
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
    pub(crate) fn store(&mut self, transfer: &Transfer, wave: usize) -> Step {
        with_size!(transfer.bytes, N => self.store_sized::<N>(transfer, wave))
    }

    #[inline(always)]
    fn store_sized<const N: usize>(&mut self, transfer: &Transfer, wave: usize) -> Step {
        let others = number(&[!(MARKS[wave] | NEVER); N]);
        for lane in each_lane(transfer.lanes) {
            let at = transfer.addresses[lane] as u32 as usize;
            if at + N > self.data.len() {
                outside(self.checks, self.data.len(), transfer, lane)?;
                continue;
            }
            let (range, new) = (at..at + N, &transfer.data[lane][..N]);
            let users = number(&self.writers[range.clone()]) | number(&self.readers[range.clone()]);
            if users & others != 0 {
                self.examine_store(lane, at, new, wave)?;
            }
            self.data[range.clone()].copy_from_slice(new);
            self.writers[range].fill(MARKS[wave]);
        }
        Ok(())
    }

    /// Storing the value that is there already gives the same result in any order.
    #[cold]
    fn examine_store(&self, lane: usize, at: usize, new: &[u8], wave: usize) -> Step {
        for (at, &byte) in (at..).zip(new) {
            if byte != self.data[at] || self.writers[at] == NEVER {
                self.race(lane, at, "writes", wave, self.writers[at] & !NEVER, "wrote")?;
                self.race(lane, at, "writes", wave, self.readers[at], "read")?;
            }
        }
        Ok(())
    }

    /// Atomic operations are how waves share bytes between barriers, so they leave no marks.
    pub(crate) fn update(&mut self, transfer: &mut Transfer, update: Update, world: World) -> Step {
        let mut ranges = Vec::new();
        for lane in each_lane(transfer.lanes) {
            let at = transfer.addresses[lane] as u32 as usize;
            match self.writers.get(at..at + transfer.bytes) {
                None => outside(self.checks, self.data.len(), transfer, lane)?,
                Some(writers) => {
                    if writers.contains(&NEVER) {
                        unwritten(at, world)?;
                    }
                    ranges.push((lane, at..at + transfer.bytes));
                }
            }
        }
        for (lane, range) in ranges {
            self.writers[range.clone()].iter_mut().for_each(|writer| *writer &= !NEVER);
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

/// Up to 16 bytes as one number, so that they are tested and marked in one step.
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

#[cold]
fn outside(checks: Checks, size: usize, transfer: &Transfer, lane: usize) -> Step {
    if !checks.lds_bounds {
        return Ok(());
    }
    let (bytes, at) = (transfer.bytes, transfer.addresses[lane] as u32);
    let detail = format!("it uses {bytes} bytes at {at:#x}, and has {size} bytes of LDS");
    Err(Stop::lane(FaultKind::LdsOutOfBounds, lane, detail))
}
