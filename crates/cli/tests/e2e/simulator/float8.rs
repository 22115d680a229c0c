//! Conversions of 8-bit floats against an independent judge: the integer code in HIP's header.

use super::{Run, compile_hip};
use crate::support::tree;

/// As in the source.
const PAIRS: usize = 12;

#[test]
fn each_format_converts_as_hips_header_does() {
    // Every tie is among the numbers with five bits of fraction. Beside each are its neighbours.
    let exponents = [0, 255].into_iter().chain(105..146);
    let sizes = exponents.flat_map(|exponent| (0..32).map(move |top| exponent << 23 | top << 18));
    let near = |bits: u32| [bits, bits + 1, bits.saturating_sub(1), bits | 0x2_0000];
    let input = Vec::from_iter(sizes.flat_map(near).flat_map(|bits| [bits, bits | 1 << 31]));
    for processor in ["gfx942", "gfx950", "gfx1201"] {
        let code = compile_hip(processor, tree(&[("k.hip", include_bytes!("float8.hip"))]));
        let grid = input.len() as u32;
        let output = 2 * PAIRS * input.len();
        let run = Run { grid, input: input.clone(), output, ..Run::default() };
        let (found, _) = run.of(&code).unwrap_or_else(|fault| panic!("{fault}"));
        for (index, [ours, theirs]) in found.as_chunks().0.iter().enumerate() {
            let (bits, pair) = (input[index / PAIRS], index % PAIRS);
            assert!(ours == theirs, "{processor}, {bits:#x}, pair {pair}: {ours:#x}, {theirs:#x}");
        }
    }
}
