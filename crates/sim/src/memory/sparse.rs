//! Allocations of which only a few pieces have memory behind them.

use std::io;
use std::ops::Range;

use super::mapping::Mapping;

/// The pieces of one allocation, packed one after another.
pub(super) struct Sparse {
    /// In order of address. No two touch.
    pieces: Vec<Piece>,
    data: Mapping,
    /// What every byte between the pieces reads as.
    filler: u8,
}

struct Piece {
    range: Range<u64>,
    /// Where it starts in `data`.
    offset: u64,
}

impl Sparse {
    /// `ranges` are device addresses in any order, and may overlap. Every byte starts as `filler`.
    pub(super) fn new(mut ranges: Vec<Range<u64>>, filler: u8) -> io::Result<Self> {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_unstable_by_key(|range| range.start);
        let mut pieces: Vec<Piece> = Vec::new();
        for range in ranges {
            match pieces.last_mut() {
                Some(last) if range.start <= last.range.end => {
                    last.range.end = last.range.end.max(range.end);
                }
                _ => pieces.push(Piece { range, offset: 0 }),
            }
        }
        let mut bytes = 0;
        for piece in &mut pieces {
            piece.offset = bytes;
            bytes += piece.range.end - piece.range.start;
        }
        let data = Mapping::private(bytes.max(1))?;
        // SAFETY: the mapping has that many bytes.
        unsafe { data.at(0).write_bytes(filler, bytes as usize) };
        Ok(Self { pieces, data, filler })
    }

    /// The piece that holds all of `len` bytes at `address`, and a pointer to its first byte.
    pub(super) fn piece(&self, address: u64, len: u64) -> Option<(Range<u64>, *mut u8)> {
        let piece = self.pieces_from(address).first()?;
        let holds = piece.range.start <= address && address + len <= piece.range.end;
        holds.then(|| (piece.range.clone(), self.data.at(piece.offset)))
    }

    /// Copies bytes out, whether or not they are in a piece.
    pub(super) fn read(&self, address: u64, to: &mut [u8]) {
        to.fill(self.filler);
        let end = address + to.len() as u64;
        for piece in self.pieces_from(address).iter().take_while(|piece| piece.range.start < end) {
            let overlap = piece.range.start.max(address)..piece.range.end.min(end);
            let from = self.data.at(piece.offset + overlap.start - piece.range.start);
            let to = &mut to[(overlap.start - address) as usize..(overlap.end - address) as usize];
            // SAFETY: the overlap lies within the piece, and the piece within the mapping.
            unsafe { from.copy_to_nonoverlapping(to.as_mut_ptr(), to.len()) };
        }
    }

    /// The pieces that end after `address`.
    fn pieces_from(&self, address: u64) -> &[Piece] {
        &self.pieces[self.pieces.partition_point(|piece| piece.range.end <= address)..]
    }
}
