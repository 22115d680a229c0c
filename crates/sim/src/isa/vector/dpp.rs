//! Data-parallel primitives: the first source comes from another lane.

use super::staging::{Place, Source};
use crate::isa::text::{Decoded, Text};
use crate::registers::{VGPRS, Vgpr};
use crate::state::{LANES, Wave};

/// The spare pair of registers that holds the moved values.
pub(super) const MOVED: Vgpr = VGPRS as Vgpr + 14;

/// The lane that a lane reads, if there is one.
type Pattern = Box<dyn Fn(i64) -> Option<i64>>;

#[derive(Clone)]
pub(super) struct Dpp {
    /// The first register of the source, and how many it has.
    source: (Vgpr, Vgpr),
    /// The lane that each lane reads, if there is one.
    from: [Option<u8>; 64],
    /// The lanes that may be written.
    enabled: u64,
    /// Whether inactive lanes can be read.
    any: bool,
    /// Whether a lane with nothing to read gets zero, rather than keeping its old result.
    zero: bool,
}

impl Dpp {
    pub(super) fn decode(text: &mut Text<'_>, first: Option<&Source>) -> Decoded<Option<Self>> {
        let in_eights = text.list("dpp8")?;
        let zero = in_eights.is_some();
        let pattern = match in_eights {
            Some(list) => Some(in_groups(list)),
            None => pattern(text)?,
        };
        let Some(pattern) = pattern else { return Ok(None) };
        let Some(&Source { place: Place::Vgpr(register), format, .. }) = first else {
            return Err(text.bad_operands());
        };
        let rows = text.number("row_mask")?.unwrap_or(15);
        let banks = text.number("bank_mask")?.unwrap_or(15);
        let enabled = |lane: u64| (rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) as u64;
        Ok(Some(Self {
            source: (register, format.bits().div_ceil(32) as Vgpr),
            from: std::array::from_fn(|lane| pattern(lane as i64).map(|from| from as u8 % 64)),
            enabled: (0..64).fold(0, |mask, lane| mask | enabled(lane) << lane),
            any: text.flag("fi"),
            zero: zero | text.flag("bound_ctrl"),
        }))
    }

    /// Puts the moved values in [`MOVED`], and returns the lanes whose result is written.
    pub(super) fn shuffle(&self, wave: &mut Wave) -> u64 {
        let exec = wave.exec();
        let readable = if self.any { u64::MAX } else { exec };
        let (first, words) = self.source;
        let mut found = 0;
        for word in 0..words {
            let mut old = [0; 64];
            for (half, values) in old.chunks_mut(LANES).take(wave.halves).enumerate() {
                values.copy_from_slice(&**wave.vgpr(half, first + word));
            }
            for half in 0..wave.halves {
                for (lane, value) in (half * LANES..).zip(&mut **wave.vgpr_mut(half, MOVED + word))
                {
                    let from = self.from[lane % 64].filter(|from| readable >> from & 1 != 0);
                    *value = from.map_or(0, |from| old[usize::from(from) % 64]);
                    found |= u64::from(from.is_some()) << lane;
                }
            }
        }
        exec & self.enabled & if self.zero { u64::MAX } else { found }
    }
}

/// `list` says which lane of its own group each lane of a group reads.
fn in_groups(list: Vec<u8>) -> Pattern {
    let size = list.len() as i64;
    Box::new(move |lane| Some(lane / size * size + i64::from(list[(lane % size) as usize])))
}

/// `from` works on the places in a row of 16 lanes. A place outside the row has nothing to read.
fn in_rows(from: impl Fn(i64) -> i64 + 'static) -> Pattern {
    Box::new(move |lane| {
        let place = from(lane % 16);
        (0..16).contains(&place).then(|| lane / 16 * 16 + place)
    })
}

fn pattern(text: &mut Text<'_>) -> Decoded<Option<Pattern>> {
    if let Some(list) = text.list("quad_perm")? {
        return Ok(Some(in_groups(list)));
    }
    const CONTROLS: [&str; 13] = [
        "row_shl",
        "row_shr",
        "row_ror",
        "row_share",
        "row_newbcast",
        "row_xmask",
        "row_mirror",
        "row_half_mirror",
        "row_bcast",
        "wave_shl",
        "wave_shr",
        "wave_rol",
        "wave_ror",
    ];
    let named = CONTROLS.into_iter().find_map(|name| Some((name, text.modifier(name)?)));
    let Some((name, value)) = named else { return Ok(None) };
    let number = i64::from(value.parse::<u8>().unwrap_or(0));
    Ok(Some(match (name, number) {
        ("row_shl", by) => in_rows(move |place| place + by),
        ("row_shr", by) => in_rows(move |place| place - by),
        ("row_ror", by) => in_rows(move |place| (place - by) & 15),
        ("row_share" | "row_newbcast", one) => in_rows(move |_| one),
        ("row_xmask", mask) => in_rows(move |place| place ^ mask),
        ("row_mirror", _) => in_rows(|place| place ^ 15),
        ("row_half_mirror", _) => in_rows(|place| place ^ 7),
        // The rest cross rows, and only GCN has them.
        ("row_bcast", 15) => Box::new(|lane| (lane >= 16).then(|| lane / 16 * 16 - 1)),
        ("row_bcast", 31) => Box::new(|lane| (lane >= 32).then_some(31)),
        ("wave_shl", 1) => Box::new(|lane| (lane < 63).then_some(lane + 1)),
        ("wave_shr", 1) => Box::new(|lane| (lane > 0).then_some(lane - 1)),
        ("wave_rol", 1) => Box::new(|lane| Some((lane + 1) % 64)),
        ("wave_ror", 1) => Box::new(|lane| Some((lane + 63) % 64)),
        _ => return Err(text.bad_modifier(name, value)),
    }))
}
