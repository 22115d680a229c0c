//! Adds the products, a tile at a time, so that the sums stay in the host's registers.

use super::element::Element;
use super::layout::Layout;
use crate::host::Host;
use crate::state::{LANES, Lanes, Wave};

/// A and B: each of a lane's elements as an f32 or as two words of an f64, for each half.
#[derive(Default)]
pub(crate) struct Factors(pub(super) [[[Lanes; 2]; 16]; 2]);

/// What products are summed in.
trait Number: Copy {
    const WORDS: usize;
    const ZERO: Self;

    fn from_words(low: u32, high: u32) -> Self;
    fn to_words(self) -> [u32; 2];
    fn add_product(self, a: Self, b: Self) -> Self;
}

macro_rules! number {
    ($float:ident, $bits:ident) => {
        impl Number for $float {
            const WORDS: usize = size_of::<Self>() / 4;
            const ZERO: Self = 0.0;

            #[inline(always)]
            fn from_words(low: u32, high: u32) -> Self {
                Self::from_bits((u64::from(high) << 32 | u64::from(low)) as $bits)
            }

            #[inline(always)]
            fn to_words(self) -> [u32; 2] {
                let bits: u64 = self.to_bits() as _;
                [bits as u32, (bits >> 32) as u32]
            }

            #[inline(always)]
            fn add_product(self, a: Self, b: Self) -> Self {
                a.mul_add(b, self)
            }
        }
    };
}
number!(f32, u32);
number!(f64, u64);

/// Adds A B to the registers from `sums` on.
pub(super) fn add(
    layout: &Layout,
    result: Element,
    saturates: bool,
    factors: &Factors,
    wave: &mut Wave,
    sums: usize,
    host: Host,
) {
    let tiles = match (result, layout.width) {
        (Element::F64, 4) => tiles::<f64, 1, 4, false>,
        (Element::F64, _) => tiles::<f64, 4, 8, false>,
        (Element::I32, 4) => tiles::<f32, 4, 4, true>,
        (Element::I32, _) => tiles::<f32, 4, 16, true>,
        (_, 4) => tiles::<f32, 4, 4, false>,
        _ => tiles::<f32, 4, 16, false>,
    };
    tiles(layout, saturates, factors, wave, sums, host);
}

/// A sum of up to 64 products of bytes is exact in f32, so an `INTEGER` one is made there, and then
/// added to its register.
fn tiles<T: Number, const ITEMS: usize, const WIDTH: usize, const INTEGER: bool>(
    layout: &Layout,
    saturates: bool,
    Factors([a, b]): &Factors,
    wave: &mut Wave,
    first: usize,
    host: Host,
) {
    host.run(
        #[inline(always)]
        move || {
            for tile in &layout.tiles {
                let half = usize::from(tile.lane) / LANES;
                let lane = usize::from(tile.lane) % LANES;
                let first = first + usize::from(tile.item) * T::WORDS;
                let registers = &mut wave.file(half)[first..][..ITEMS * T::WORDS];
                let mut sums = [[T::ZERO; WIDTH]; ITEMS];
                if !INTEGER {
                    for (sums, words) in sums.iter_mut().zip(registers.chunks_exact(T::WORDS)) {
                        *sums = run(&words[0], &words[T::WORDS - 1], lane);
                    }
                }
                for group in 0..layout.groups {
                    let [row, column] =
                        [tile.a, tile.b].map(|start| usize::from(start) + group * layout.stride);
                    let depth = layout.depth * T::WORDS;
                    let a = a[..depth].chunks_exact(T::WORDS);
                    let b = b.chunks_exact(T::WORDS);
                    for (a, b) in a.zip(b) {
                        let columns: [T; WIDTH] = element(b, column);
                        for (item, sums) in sums.iter_mut().enumerate() {
                            let [a]: [T; 1] = element(a, row + item * layout.step);
                            for lane in 0..WIDTH {
                                sums[lane] = sums[lane].add_product(a, columns[lane]);
                            }
                        }
                    }
                }
                for (sums, words) in sums.iter().zip(registers.chunks_exact_mut(T::WORDS)) {
                    for (word, register) in words.iter_mut().enumerate() {
                        let slots = &mut register.as_chunks_mut::<WIDTH>().0[lane / WIDTH];
                        for (slot, sum) in slots.iter_mut().zip(sums) {
                            let bits = sum.to_words()[word];
                            *slot = match (INTEGER, saturates) {
                                (false, _) => bits,
                                (true, false) => slot.wrapping_add(integer(bits)),
                                (true, true) => {
                                    (*slot as i32).saturating_add(integer(bits) as i32) as u32
                                }
                            };
                        }
                    }
                }
            }
        },
    );
}

/// The whole number, of a size below 2^22, that an f32 holds. Unlike a cast, this vectorises.
#[inline(always)]
fn integer(bits: u32) -> u32 {
    const BIAS: f32 = (3 << 22) as f32;
    (f32::from_bits(bits) + BIAS).to_bits().wrapping_sub(BIAS.to_bits())
}

/// One element of a factor, in `N` lanes of the wave from `lane` on.
#[inline(always)]
fn element<T: Number, const N: usize>(words: &[[Lanes; 2]], lane: usize) -> [T; N] {
    let half = lane / LANES % 2;
    run(&words[0][half], &words[T::WORDS - 1][half], lane % LANES)
}

/// `lane` is a multiple of `N`.
#[inline(always)]
fn run<T: Number, const N: usize>(low: &Lanes, high: &Lanes, lane: usize) -> [T; N] {
    let low = &low.as_chunks::<N>().0[lane / N];
    let high = &high.as_chunks::<N>().0[lane / N];
    let mut values = [T::ZERO; N];
    for lane in 0..N {
        values[lane] = T::from_words(low[lane], high[lane]);
    }
    values
}
