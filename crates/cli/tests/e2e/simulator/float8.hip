// The instructions for 8-bit floats, beside the integer code with which HIP's header converts them
// on a host. Each work-item writes pairs of words that must be equal.

#include <hip/hip_fp8.h>

namespace {

#ifdef __gfx942__
constexpr bool kIsFnuz = true;
#else
constexpr bool kIsFnuz = false;
#endif

template <int kFractionBits>
struct Format {
  static __device__ unsigned encode(float value) {
    return internal::cast_to_f8<float, kIsFnuz>(value, kFractionBits, 7 - kFractionBits);
  }

  static __device__ float decode(unsigned bits) {
    return internal::cast_from_f8<float, kIsFnuz>(bits & 0xff, kFractionBits, 7 - kFractionBits);
  }

  // The header takes whatever is above the largest number for an overflow, where the instruction
  // rounds first. HIP itself clamps before it uses the instruction.
  static __device__ float outside_the_gap(float value) {
    const float largest = decode(kIsFnuz ? 0x7f : 0x7e - (3 * (3 - kFractionBits)));
    const float size = __builtin_fabsf(value);
    return size > largest && size < 1.125F * largest ? largest : value;
  }

  // Whether no number lies strictly between `value` and what it was rounded to.
  static __device__ bool is_neighbour(unsigned bits, float value) {
    const float size = __builtin_fabsf(value);
    const unsigned magnitude = bits & 0x7f;
    if (!(size < decode(0x78))) return true;
    return (magnitude == 0 || decode(magnitude - 1) < size) && size < decode(magnitude + 1);
  }
};

using Fp8 = Format<3>;
using Bf8 = Format<2>;

// Which NaN comes out is the machine's own business.
__device__ unsigned bits_of(float value) {
  return __builtin_isnan(value) ? ~0U : __builtin_bit_cast(unsigned, value);
}

}  // namespace

extern "C" __global__ void k(const unsigned* inputs, unsigned* outputs) {
  const unsigned row = (__builtin_amdgcn_workgroup_id_x() * 64) + __builtin_amdgcn_workitem_id_x();
  const unsigned word = inputs[row];
  const auto value = __builtin_bit_cast(float, word);
  const float for_fp8 = Fp8::outside_the_gap(value);
  const float for_bf8 = Bf8::outside_the_gap(value);
  const unsigned random = row * 2654435761U;
  // The builtins take their words as `int`.
  const int bytes = int(random);
  const auto fp8_pair = __builtin_amdgcn_cvt_pk_f32_fp8(bytes, true);
  const auto bf8_pair = __builtin_amdgcn_cvt_pk_f32_bf8(bytes, false);
  const unsigned fp8_rounded = __builtin_amdgcn_cvt_sr_fp8_f32(value, bytes, int(word), 1);
  const unsigned bf8_rounded = __builtin_amdgcn_cvt_sr_bf8_f32(value, bytes, int(word), 2);
  const unsigned pairs[][2] = {
      {bits_of(__builtin_amdgcn_cvt_f32_fp8(bytes, 0)), bits_of(Fp8::decode(random))},
      {bits_of(__builtin_amdgcn_cvt_f32_fp8(bytes, 1)), bits_of(Fp8::decode(random >> 8))},
      {bits_of(__builtin_amdgcn_cvt_f32_bf8(bytes, 3)), bits_of(Bf8::decode(random >> 24))},
      {bits_of(fp8_pair[0]), bits_of(Fp8::decode(random >> 16))},
      {bits_of(fp8_pair[1]), bits_of(Fp8::decode(random >> 24))},
      {bits_of(bf8_pair[1]), bits_of(Bf8::decode(random >> 8))},
      {unsigned(__builtin_amdgcn_cvt_pk_fp8_f32(for_fp8, 1, bytes, false)),
       (random & 0xffff0000) | (Fp8::encode(1) << 8) | Fp8::encode(for_fp8)},
      {unsigned(__builtin_amdgcn_cvt_pk_bf8_f32(1, for_bf8, bytes, true)),
       (Bf8::encode(for_bf8) << 24) | (Bf8::encode(1) << 16) | (random & 0xffff)},
      {Fp8::is_neighbour(fp8_rounded >> 8, value), 1},
      {Bf8::is_neighbour(bf8_rounded >> 16, value), 1},
      {fp8_rounded & 0xffff00ff, word & 0xffff00ff},
      {bf8_rounded & 0xff00ffff, word & 0xff00ffff},
  };
  __builtin_memcpy(outputs + (size_t(row) * sizeof(pairs) / sizeof(unsigned)), pairs,
                   sizeof(pairs));
}
