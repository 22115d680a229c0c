//! Loads through a buffer resource that has a stride and a format, which is how a texture of
//! linear memory is fetched.

use crate::fault::FaultKind;
use crate::state::{Step, Stop, Transfer, Wave, each_lane};

/// How the resource says that the channels go to registers in their own order.
const CHANNELS_IN_ORDER: u32 = 4 | 5 << 3 | 6 << 6 | 7 << 9;

/// The size of a texel in bytes, and whether it is a signed integer. Only those are known that reach
/// registers with no conversion: one channel of 8 or 16 bits, or channels of 32.
fn format(generation: u8, flags: u32) -> Option<(u8, bool)> {
    const UNSIGNED: u32 = 4;
    const SIGNED: u32 = 5;
    const FLOAT: u32 = 7;
    Some(match generation {
        ..=9 => match (flags >> 15 & 15, flags >> 12 & 7) {
            (bytes @ (1 | 2), kind @ (UNSIGNED | SIGNED)) => (bytes as u8, kind == SIGNED),
            (4, UNSIGNED | SIGNED | FLOAT) => (4, false),
            (11, UNSIGNED | SIGNED | FLOAT) => (8, false),
            (14, UNSIGNED | SIGNED | FLOAT) => (16, false),
            _ => return None,
        },
        // RDNA has one number for both, and gfx11 closed the gaps between those.
        _ => match (generation, flags >> 12 & if generation == 10 { 0x7f } else { 0x3f }) {
            (_, number @ (5 | 6)) => (1, number == 6),
            (_, number @ (11 | 12)) => (2, number == 12),
            (_, 20..=22) => (4, false),
            (10, 62..=64) | (11.., 48..=50) => (8, false),
            (10, 75..=77) | (11.., 61..=63) => (16, false),
            _ => return None,
        },
    })
}

/// The size and sign of what a load into so many `registers` reads.
pub(super) fn shape(wave: &Wave, resource: u8, registers: u8) -> Step<(u8, bool)> {
    let flags = wave.sgpr(resource + 3);
    let is_in_order = (flags ^ CHANNELS_IN_ORDER) & ((1 << (3 * registers)) - 1) == 0;
    match format(wave.dialect.generation, flags) {
        Some((bytes, signed)) if is_in_order && registers <= bytes.div_ceil(4) => {
            Ok((bytes.min(4 * registers), signed))
        }
        _ => {
            let detail =
                format!("its resource's format is not modelled; the last word is {flags:#x}");
            Err(Stop::wave(FaultKind::Unsupported, detail))
        }
    }
}

/// Turns indexes into addresses. A lane whose index is out of range reads zeros.
pub(super) fn locate(wave: &Wave, resource: u8, transfer: &mut Transfer) {
    let base = wave.scalar(resource, true) & ((1 << 48) - 1);
    let stride = u64::from(wave.sgpr(resource + 1) >> 16 & 0x3fff);
    let count = u64::from(wave.sgpr(resource + 2));
    for lane in each_lane(transfer.lanes) {
        let index = transfer.addresses[lane];
        transfer.addresses[lane] = base + index * stride;
        if index >= count {
            transfer.data[lane] = [0; 16];
            transfer.lanes &= !(1 << lane);
        }
    }
}
