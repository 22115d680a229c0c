//! One vector register of 32 lanes. A wave of 64 has two halves, as it does on RDNA.

use std::ops::{Deref, DerefMut};

use half::f16;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

pub(crate) const LANES: usize = 32;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(align(64))]
pub(crate) struct Lanes([u32; LANES]);

/// Each lane's bit in a mask. Unlike a shift by the lane's number, a table always vectorises.
const BITS: [u32; LANES] = {
    let mut bits = [0; LANES];
    let mut lane = 0;
    while lane < LANES {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

impl Lanes {
    #[inline(always)]
    pub(crate) const fn splat(value: u32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub(crate) fn from_fn(mut value: impl FnMut(usize) -> u32) -> Self {
        let mut lanes = Self::splat(0);
        for (lane, slot) in lanes.iter_mut().enumerate() {
            *slot = value(lane);
        }
        lanes
    }

    /// All ones in the lanes of `mask`, and zero in the others.
    #[inline(always)]
    pub(crate) fn from_mask(mask: u32) -> Self {
        Self::from_fn(|lane| if mask & BITS[lane] != 0 { u32::MAX } else { 0 })
    }

    /// The inverse of [`from_mask`](Self::from_mask).
    #[inline(always)]
    pub(crate) fn to_mask(self) -> u32 {
        (0..LANES).fold(0, |mask, lane| mask | (self[lane] & BITS[lane]))
    }

    #[inline(always)]
    pub(crate) fn apply(&mut self, change: impl Fn(u32) -> u32) {
        for slot in self.iter_mut() {
            *slot = change(*slot);
        }
    }

    /// Whether every lane is from `least` to `most`.
    #[inline(always)]
    pub(crate) fn are_within(&self, least: u32, most: u32) -> bool {
        self.iter().fold(0, |any, value| any | value ^ (*value).max(least).min(most)) == 0
    }

    /// Takes the bits in `field` from `new`, in the lanes of `mask`.
    #[inline(always)]
    pub(crate) fn blend(&mut self, new: &Self, mask: u32, field: u32) {
        if mask & field == u32::MAX {
            *self = *new;
            return;
        }
        let chosen = Self::from_mask(mask);
        for lane in 0..LANES {
            self[lane] ^= (self[lane] ^ new[lane]) & chosen[lane] & field;
        }
    }

    /// Turns the f16 in each lane's low half into an f32.
    #[inline(always)]
    pub(crate) fn widen_f16(&mut self) {
        let mut narrow = [0_u16; LANES];
        let mut wide = [0.0; LANES];
        for lane in 0..LANES {
            narrow[lane] = self[lane] as u16;
        }
        narrow.reinterpret_cast::<f16>().convert_to_f32_slice(&mut wide);
        *self = Self::from_fn(|lane| wide[lane].to_bits());
    }

    /// Rounds each lane's f32 to an f16 in its low half.
    #[inline(always)]
    pub(crate) fn narrow_to_f16(&mut self) {
        let mut narrow = [f16::ZERO; LANES];
        let mut wide = [0.0; LANES];
        for lane in 0..LANES {
            wide[lane] = f32::from_bits(self[lane]);
        }
        narrow.convert_from_f32_slice(&wide);
        *self = Self::from_fn(|lane| narrow[lane].to_bits().into());
    }
}

impl Deref for Lanes {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Lanes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The numbers of the lanes in `mask`, lowest first.
#[inline(always)]
pub(crate) fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
