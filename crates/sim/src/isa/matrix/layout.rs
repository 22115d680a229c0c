//! Which lanes and registers hold which elements.
//!
//! Every instruction has square results. A lane holds part of a row of A and of a column of B, with
//! K running through its registers, and some items of that column of C and D. Since A and B order
//! K alike, that order changes nothing but the rounding.

use super::element::Element;
use crate::dialect::Dialect;

/// What a mnemonic says.
pub(super) struct Shape {
    pub result: Element,
    /// Those of A and of B, which differ only as two kinds of 8-bit float.
    pub inputs: [Element; 2],
    /// M and N.
    size: usize,
    k: usize,
}

impl Shape {
    /// As in `v_mfma_f32_16x16x4bf16_1k`, `v_mfma_f32_16x16x4_4b_bf16` or `v_wmma_i32_16x16x16_iu8`.
    pub(super) fn parse(mnemonic: &str, dialect: Dialect) -> Option<Self> {
        let rest = mnemonic.strip_prefix("v_mfma_").or_else(|| mnemonic.strip_prefix("v_wmma_"))?;
        let (result, rest) = rest.trim_end_matches("_1k").split_once('_')?;
        let [m, n, rest] = rest.splitn(3, 'x').collect::<Vec<_>>()[..] else { return None };
        let (k, rest) = rest.split_at(rest.find(|character: char| !character.is_ascii_digit())?);
        let result = Element::parse(result, dialect)?;
        let mut named = rest.rsplit('_').map_while(|name| Element::parse(name, dialect));
        let b = named.next()?;
        let inputs = [named.next().unwrap_or(b), b];
        let size = m.parse().ok()?;
        let k = k.parse().ok()?;
        let known = m == n && [4, 16, 32].contains(&size) && result != Element::Bf16;
        (known && (1..=64).contains(&k)).then_some(Self { result, inputs, size, k })
    }
}

/// Up to four items of D in a run of lanes, which share a block and so their columns of B.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub item: u8,
    pub lane: u8,
    /// The lane that has the start of the first item's row of A.
    pub a: u8,
    /// The lane that has the start of the first lane's column of B.
    pub b: u8,
}

pub(super) struct Layout {
    /// How many elements of A, and of B, a lane has.
    pub depth: usize,
    /// How many elements of D a lane has.
    pub items: usize,
    /// How many lanes share a row of A between them, and how far apart they are.
    pub groups: usize,
    pub stride: usize,
    /// How many rows lie between one item and the next.
    pub step: usize,
    /// The lanes of a tile.
    pub width: usize,
    pub tiles: Vec<Tile>,
}

impl Layout {
    /// `words` is how many registers the text gives A.
    pub(super) fn of(shape: &Shape, dialect: Dialect, words: usize) -> Option<Self> {
        let &Shape { size, k, inputs: [input, _], .. } = shape;
        let lanes = if dialect.wave64 { 64 } else { 32 };
        let depth = words * 32 / input.bits();
        let groups = k.checked_div(depth).filter(|groups| groups * depth == k && depth <= 16)?;
        let stride = lanes / groups;
        let double = input == Element::F64;
        // On gfx11 what would be blocks are copies.
        let blocks = if dialect.generation == 11 { 1 } else { stride / size };
        let items = blocks * size * size / lanes;
        let runs = lanes / size;
        let width = size.min(if double { 8 } else { 16 });
        let step = if double || dialect.generation == 11 { runs } else { 1 };

        // The first lane of the block's A and B, and the row, of an item in a run of `size` lanes.
        let place = |item: usize, run: usize| match (dialect.generation, size) {
            (11, _) => (run * size, item * runs + run),
            (12, _) => (0, run * items + item),
            (_, 4) if double => (run % 4 * size, run / 4),
            (_, 4) => (run * size, item),
            _ if double => (0, item * runs + run),
            _ => {
                let each = items / blocks;
                (item / each * size, item % each * runs + 4 * run)
            }
        };
        let mut tiles = Vec::new();
        for item in (0..items).step_by(4) {
            for lane in (0..lanes).step_by(width) {
                let (block, row) = place(item, lane / size);
                let [item, lane, a, b] =
                    [item, lane, block + row, block + lane % size].map(|number| number as u8);
                tiles.push(Tile { item, lane, a, b });
            }
        }
        (items != 0).then_some(Self { depth, items, groups, stride, step, width, tiles })
    }
}
