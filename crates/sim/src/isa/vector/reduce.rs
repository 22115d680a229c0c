//! `v_trig_preop_f64`, with which sine and cosine reduce a large angle.

/// The 1,201 bits of 2/π after the point that the hardware has.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// Piece number `segment`, of 53 bits, of the part of 2/π that matters when multiplied by `angle`.
pub(super) fn piece(angle: f64, segment: u32) -> f64 {
    let exponent = (angle.to_bits() >> 52 & 0x7ff) as u32;
    let skipped = 53 * (segment & 31) + exponent.saturating_sub(1077);
    let word = |index: u32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let pair = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (pair << (skipped % 64) >> (128 - 53)) as u64;
    // The largest angles would make it subnormal, so the caller scales those down in turn.
    let raised = if exponent >= 1968 { 128 } else { 0 };
    libm::scalbn(bits as f64, raised - 53 - skipped.cast_signed())
}
