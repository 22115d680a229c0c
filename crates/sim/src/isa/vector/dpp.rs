//! Data-parallel primitives: the first source comes from another lane.

use crate::isa::text::{Decoded, Text};
use crate::state::{LANES, Lanes};

#[derive(Clone)]
pub(super) struct Dpp {
    /// The lane of the same row of 16 that each lane reads, if there is one.
    from: [Option<u8>; 16],
    /// The lanes that may be written.
    enabled: u64,
    /// Whether inactive lanes can be read.
    any: bool,
    /// Whether a lane with nothing to read gets zero, rather than keeping its old result.
    zero: bool,
}

impl Dpp {
    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Option<Self>> {
        let grouped = |list: Vec<u8>| {
            let size = list.len() as i64;
            Box::new(move |lane: i64| lane / size * size + i64::from(list[(lane % size) as usize]))
        };
        let mut zero = false;
        let from: Box<dyn Fn(i64) -> i64> = if let Some(list) = text.list("dpp8")? {
            zero = true;
            grouped(list)
        } else if let Some(list) = text.list("quad_perm")? {
            grouped(list)
        } else if let Some(by) = text.number("row_shl")? {
            Box::new(move |lane| by.wrapping_add(lane))
        } else if let Some(by) = text.number("row_shr")? {
            Box::new(move |lane| lane.wrapping_sub(by))
        } else if let Some(by) = text.number("row_ror")? {
            Box::new(move |lane| lane.wrapping_sub(by) & 15)
        } else if let Some(one) = text.number("row_share")? {
            Box::new(move |_| one)
        } else if let Some(mask) = text.number("row_xmask")? {
            Box::new(move |lane| lane ^ mask)
        } else if text.flag("row_mirror") {
            Box::new(|lane| lane ^ 15)
        } else if text.flag("row_half_mirror") {
            Box::new(|lane| lane ^ 7)
        } else {
            return Ok(None);
        };
        let rows = text.number("row_mask")?.unwrap_or(15);
        let banks = text.number("bank_mask")?.unwrap_or(15);
        let enabled = |lane: u64| (rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) as u64;
        Ok(Some(Self {
            from: std::array::from_fn(|lane| {
                u8::try_from(from(lane as i64)).ok().filter(|source| *source < 16)
            }),
            enabled: (0..64).fold(0, |mask, lane| mask | enabled(lane) << lane),
            any: text.flag("fi"),
            zero: zero | text.flag("bound_ctrl"),
        }))
    }

    /// Moves the values of one half, and returns the lanes whose result is written.
    pub(super) fn shuffle(&self, values: &mut Lanes, half: usize, exec: u32) -> u32 {
        let old = *values;
        let mut written = exec & (self.enabled >> (LANES * half)) as u32;
        for lane in 0..LANES {
            let from = self.from[lane % 16].map(|from| (lane & 16) + usize::from(from));
            let from = from.filter(|from| self.any || exec >> from & 1 != 0);
            values[lane] = from.map_or(0, |from| old[from]);
            if from.is_none() && !self.zero {
                written &= !(1 << lane);
            }
        }
        written
    }
}
