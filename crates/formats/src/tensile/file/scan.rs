//! One quick pass over MessagePack, so that nothing is allocated for a file that is past a limit.

use std::ops::Range;

use rmp::Marker;

use crate::tensile::library::MAX_DEPTH;

/// Debian's one file for ten GPUs has a quarter of this.
const MAX_VALUES: u64 = 64_000_000;

/// The key of a decision tree's nodes.
const TREE: &[u8] = b"tree";
const EMPTY_LIST: u8 = 0x90;

/// Fails unless `bytes` start with one whole map, within the limits. Gives the places of the lists
/// of decision trees' nodes.
pub(super) fn check(bytes: &[u8]) -> Result<Vec<Range<usize>>, String> {
    match bytes.first().map(|&byte| Marker::from_u8(byte)) {
        None => return Err("it is empty".into()),
        Some(Marker::FixMap(_) | Marker::Map16 | Marker::Map32) => {}
        Some(_) => return Err("it does not start as a MessagePack map does".into()),
    }
    let cut_off = || format!("it is cut off after {} bytes", bytes.len());
    let mut at = 0;
    let mut values = 0;
    // How many values the innermost list or map has left, and the same for each that is around it.
    let mut left = 1_u64;
    let mut above = Vec::new();
    // The lists of nodes so far; and the start and depth of the one that is being passed.
    let mut trees = Vec::new();
    let mut tree = None;
    // Where the last `TREE` ended.
    let mut after_key = usize::MAX;
    loop {
        while left == 0 {
            match above.pop() {
                Some(rest) => left = rest,
                None => return if at <= bytes.len() { Ok(trees) } else { Err(cut_off()) },
            }
            trees.extend(
                tree.take_if(|(_, depth)| *depth == above.len()).map(|(start, _)| start..at),
            );
        }
        left -= 1;
        let start = at;
        let marker = Marker::from_u8(*bytes.get(at).ok_or_else(cut_off)?);
        at += 1;
        let mut length = |width: usize| {
            let field = bytes.get(at..at + width).ok_or_else(cut_off)?;
            at += width;
            Ok::<_, String>(field.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
        };
        // The bytes of its own that follow, and the values in it.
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
        if skipped == TREE.len() && bytes.get(at..at + skipped) == Some(TREE) {
            after_key = at + skipped;
        } else if inner > 0 && start == after_key && tree.is_none() {
            tree = Some((start, above.len()));
        }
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

/// `bytes`, with an empty list in each of the `places` that [`check`] gave.
pub(super) fn emptied(bytes: &[u8], places: &[Range<usize>]) -> Vec<u8> {
    let mut rest = Vec::new();
    let mut done = 0;
    for place in places {
        rest.extend(bytes[done..place.start].iter().chain(&[EMPTY_LIST]));
        done = place.end;
    }
    rest.extend(&bytes[done..]);
    rest
}
