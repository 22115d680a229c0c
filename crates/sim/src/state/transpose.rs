//! Memory has each lane's words side by side, and a register has each lane's copy of one word. Every
//! load and store turns the one into the other.

use super::lanes::{LANES, Lanes};
use crate::host::Host;

/// Up to four words of one lane.
pub(crate) type Row = [u32; 4];

/// Register `n` gets word `n` of each lane's row. The first `DISTINCT` rows repeat.
#[inline(always)]
pub(crate) fn to_registers<const WORDS: usize, const DISTINCT: usize>(
    host: Host,
    mut row: impl FnMut(usize) -> Row,
    registers: &mut [Lanes; WORDS],
) {
    #[cfg(target_arch = "x86_64")]
    if host.is_extended() {
        // SAFETY: such a host has AVX2.
        return unsafe { avx2::to_registers::<WORDS, DISTINCT>(row, registers) };
    }
    for lane in 0..LANES {
        for (register, word) in registers.iter_mut().zip(row(lane % DISTINCT)) {
            register[lane] = word;
        }
    }
}

/// The reverse. `put` gets each lane's number and row, lowest lane first.
#[inline(always)]
pub(crate) fn to_rows<const WORDS: usize>(
    host: Host,
    registers: &[Lanes; WORDS],
    mut put: impl FnMut(usize, Row),
) {
    #[cfg(target_arch = "x86_64")]
    if host.is_extended() {
        // SAFETY: such a host has AVX2.
        return unsafe { avx2::to_rows(registers, put) };
    }
    for lane in 0..LANES {
        let mut row = [0; 4];
        for (word, register) in row.iter_mut().zip(registers) {
            *word = register[lane];
        }
        put(lane, row);
    }
}

/// For each word, the bits in which that of any of the first `COUNT` rows differs from `usual`.
#[inline(always)]
pub(crate) fn differences<const COUNT: usize>(
    host: Host,
    row: impl Fn(usize) -> Row,
    usual: u32,
) -> Row {
    #[cfg(target_arch = "x86_64")]
    if host.is_extended() {
        // SAFETY: such a host has AVX2.
        return unsafe { avx2::differences::<COUNT>(row, usual) };
    }
    (0..COUNT)
        .map(row)
        .fold([0; 4], |all, row| std::array::from_fn(|word| all[word] | row[word] ^ usual))
}

/// The compiler turns the loops above into single moves, which take four times as long as this.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{Lanes, Row};

    /// Transposes the four by four words in the low halves, and those in the high halves.
    #[inline(always)]
    unsafe fn transposed([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
        // SAFETY: the caller has AVX2.
        unsafe {
            let [ab_low, ab_high] = [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)];
            let [cd_low, cd_high] = [_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d)];
            [
                _mm256_unpacklo_epi64(ab_low, cd_low),
                _mm256_unpackhi_epi64(ab_low, cd_low),
                _mm256_unpacklo_epi64(ab_high, cd_high),
                _mm256_unpackhi_epi64(ab_high, cd_high),
            ]
        }
    }

    #[inline(always)]
    pub(super) unsafe fn to_registers<const WORDS: usize, const DISTINCT: usize>(
        mut row: impl FnMut(usize) -> Row,
        registers: &mut [Lanes; WORDS],
    ) {
        for group in 0..DISTINCT / 8 {
            // SAFETY: the caller has AVX2, and any bits are valid for these types.
            unsafe {
                let mut pairs = [_mm256_setzero_si256(); 4];
                for (lane, pair) in (8 * group..).zip(&mut pairs) {
                    let low = transmute::<Row, __m128i>(row(lane));
                    *pair = _mm256_set_m128i(transmute::<Row, __m128i>(row(lane + 4)), low);
                }
                for (register, words) in registers.iter_mut().zip(transposed(pairs)) {
                    for copy in register.as_chunks_mut::<DISTINCT>().0 {
                        copy.as_chunks_mut().0[group] = transmute::<__m256i, [u32; 8]>(words);
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub(super) unsafe fn differences<const COUNT: usize>(
        row: impl Fn(usize) -> Row,
        usual: u32,
    ) -> Row {
        // SAFETY: as above.
        unsafe {
            let usual = _mm_set1_epi32(usual as i32);
            let mut all = _mm_setzero_si128();
            for lane in 0..COUNT {
                all = _mm_or_si128(all, _mm_xor_si128(transmute::<Row, __m128i>(row(lane)), usual));
            }
            transmute::<__m128i, Row>(all)
        }
    }

    #[inline(always)]
    pub(super) unsafe fn to_rows<const WORDS: usize>(
        registers: &[Lanes; WORDS],
        mut put: impl FnMut(usize, Row),
    ) {
        for group in 0..4 {
            // SAFETY: as above.
            let pairs = unsafe {
                let mut words = [_mm256_setzero_si256(); 4];
                for (words, register) in words.iter_mut().zip(registers) {
                    *words = transmute::<[u32; 8], __m256i>(register.as_chunks().0[group]);
                }
                transmute::<[__m256i; 4], [[Row; 2]; 4]>(transposed(words))
            };
            for lane in 0..8 {
                put(8 * group + lane, pairs[lane % 4][lane / 4]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_undoes_the_other_with_and_without_the_hosts_extensions() {
        let row = |lane: usize| std::array::from_fn(|word| (lane * 4 + word) as u32);
        for host in [true, false].map(Host::detect) {
            let mut registers = [Lanes::default(); 4];
            to_registers::<4, LANES>(host, row, &mut registers);
            assert_eq!(registers[2][13], 13 * 4 + 2);
            let mut rows = Vec::new();
            to_rows(host, &registers, |lane, row| rows.push((lane, row)));
            assert_eq!(rows, Vec::from_iter((0..LANES).map(|lane| (lane, row(lane)))));
        }
    }
}
