//! Each work-item's private memory.

use std::ops::Range;

use super::global::Pass;
use super::lanes::each_lane;
use super::stop::{Step, Stop};
use super::transfer::Transfer;
use crate::fault::FaultKind;

#[derive(Clone)]
pub(crate) struct Scratch {
    bytes_per_lane: usize,
    data: Vec<u8>,
    written: Vec<bool>,
}

impl Scratch {
    pub(crate) fn new(bytes_per_lane: usize, lanes: usize) -> Self {
        let size = bytes_per_lane * lanes;
        Self { bytes_per_lane, data: vec![0; size], written: vec![false; size] }
    }

    pub(crate) fn reset(&mut self) {
        self.data.fill(0);
        self.written.fill(false);
    }

    /// Gives the bytes never written their other contents.
    pub(crate) fn flip_unwritten(&mut self) {
        let unwritten = self.data.iter_mut().zip(&self.written).filter(|(_, written)| !**written);
        unwritten.for_each(|(byte, _)| *byte = !*byte);
    }

    pub(crate) fn load(&self, transfer: &mut Transfer, pass: Pass) -> Step {
        for lane in each_lane(transfer.lanes) {
            let range = self.range(transfer, lane)?;
            if pass == Pass::Only && self.written[range.clone()].contains(&false) {
                let offset = transfer.addresses[lane] as u32;
                return Err(Box::new(Stop::Unwritten(format!("scratch memory at {offset:#x}"))));
            }
            transfer.data[lane][..range.len()].copy_from_slice(&self.data[range]);
        }
        Ok(())
    }

    pub(crate) fn store(&mut self, transfer: &Transfer) -> Step {
        for lane in each_lane(transfer.lanes) {
            let range = self.range(transfer, lane)?;
            self.written[range.clone()].fill(true);
            self.data[range].copy_from_slice(&transfer.data[lane][..transfer.bytes]);
        }
        Ok(())
    }

    fn range(&self, transfer: &Transfer, lane: usize) -> Step<Range<usize>> {
        let offset = transfer.addresses[lane] as u32 as usize;
        let bytes = transfer.bytes;
        let size = self.bytes_per_lane;
        if offset + bytes > size {
            let detail = format!("it uses {bytes} bytes at {offset:#x} of {size} bytes of scratch");
            return Err(Stop::lane(FaultKind::OutOfBounds, lane, detail));
        }
        Ok(lane * size + offset..lane * size + offset + bytes)
    }
}
