//! One quick pass over MessagePack, so that nothing is allocated for a file that is past a limit.

use rmp::Marker;

use crate::tensile::library::MAX_DEPTH;

/// Debian's one file for ten GPUs has a quarter of this.
const MAX_VALUES: u64 = 64_000_000;

/// Fails unless `bytes` start with one whole map, within the limits.
pub(super) fn check(bytes: &[u8]) -> Result<(), String> {
    match bytes.first().map(|&byte| Marker::from_u8(byte)) {
        None => return Err("it is empty".into()),
        Some(Marker::FixMap(_) | Marker::Map16 | Marker::Map32) => {}
        Some(_) => return Err("it does not start as a MessagePack map does".into()),
    }
    let cut_off = || format!("it is cut off after {} bytes", bytes.len());
    let (mut at, mut values, mut left, mut above) = (0, 0, 1_u64, Vec::new());
    loop {
        while left == 0 {
            match above.pop() {
                Some(rest) => left = rest,
                None => return if at <= bytes.len() { Ok(()) } else { Err(cut_off()) },
            }
        }
        left -= 1;
        let marker = Marker::from_u8(*bytes.get(at).ok_or_else(cut_off)?);
        at += 1;
        let mut length = |width: usize| {
            let field = bytes.get(at..at + width).ok_or_else(cut_off)?;
            at += width;
            Ok::<_, String>(field.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
        };
        let (skipped, inner) = match marker {
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => {
                continue;
            }
            Marker::FixStr(len) => (len.into(), 0),
            Marker::U8 | Marker::I8 => (1, 0),
            Marker::U16 | Marker::I16 => (2, 0),
            Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
            Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
            Marker::Str8 | Marker::Bin8 => (length(1)?, 0),
            Marker::Str16 | Marker::Bin16 => (length(2)?, 0),
            Marker::Str32 | Marker::Bin32 => (length(4)?, 0),
            Marker::FixArray(len) => (0, len.into()),
            Marker::Array16 => (0, length(2)?),
            Marker::Array32 => (0, length(4)?),
            Marker::FixMap(len) => (0, 2 * usize::from(len)),
            Marker::Map16 => (0, 2 * length(2)?),
            Marker::Map32 => (0, 2 * length(4)?),
            _ => return Err(format!("byte {} starts no value that a library has", at - 1)),
        };
        at += skipped;
        if inner > 0 {
            values += inner as u64;
            if values > MAX_VALUES {
                return Err(format!("it has more than the limit of {MAX_VALUES} values"));
            }
            above.push(std::mem::replace(&mut left, inner as u64));
            if above.len() > MAX_DEPTH {
                return Err(format!("its values are nested more than {MAX_DEPTH} deep"));
            }
        }
    }
}
