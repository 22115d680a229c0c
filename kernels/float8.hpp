// 8-bit floats, and their matrix instructions.
//
// A result that is too large for such a type becomes its largest number.
#pragma once

#include "mfma.hpp"
#include "wmma.hpp"

namespace rocsmith {

#if defined(__GFX12__) || defined(ROCSMITH_CDNA3) || defined(__gfx950__)

// A float with three bits of fraction, or with two. CDNA 3 has formats of its own, and the others
// have the Open Compute Project's.
template <u32 FractionBits>
class Float8 {
#ifdef ROCSMITH_CDNA3
  static constexpr f32 kLargest = FractionBits == 3 ? 240 : 57344;
#else
  static constexpr f32 kLargest = FractionBits == 3 ? 448 : 57344;
#endif

 public:
  Float8() = default;
  ROCSMITH_INLINE explicit Float8(f32 value) {
    const f32 kept = clipped(value);
    bits_ = u8(FractionBits == 3 ? __builtin_amdgcn_cvt_pk_fp8_f32(kept, kept, 0, false)
                                 : __builtin_amdgcn_cvt_pk_bf8_f32(kept, kept, 0, false));
  }
  // The neighbour of `value` that `chance` picks. The nearer one is the likelier.
  ROCSMITH_INLINE Float8(f32 value, u32 chance) {
    const f32 kept = clipped(value);
    bits_ = u8(FractionBits == 3 ? __builtin_amdgcn_cvt_sr_fp8_f32(kept, i32(chance), 0, 0)
                                 : __builtin_amdgcn_cvt_sr_bf8_f32(kept, i32(chance), 0, 0));
  }
  ROCSMITH_INLINE explicit operator f32() const {
    return FractionBits == 3 ? __builtin_amdgcn_cvt_f32_fp8(bits_, 0)
                             : __builtin_amdgcn_cvt_f32_bf8(bits_, 0);
  }

 private:
  ROCSMITH_INLINE static f32 clipped(f32 value) {
    const f32 clamped = __builtin_amdgcn_fmed3f(value, -kLargest, kLargest);
    return __builtin_isfinite(value) ? clamped : value;
  }

  u8 bits_;
};
using fp8 = Float8<3>;
using bf8 = Float8<2>;

// Returns the product by the instruction for the types of B and A, which come in that order.
#define ROCSMITH_FLOAT8(start, end, ...)                        \
  if constexpr (__is_same(B, fp8) && __is_same(A, fp8))         \
    return __builtin_amdgcn_##start##fp8_fp8##end(__VA_ARGS__); \
  else if constexpr (__is_same(B, fp8))                         \
    return __builtin_amdgcn_##start##fp8_bf8##end(__VA_ARGS__); \
  else if constexpr (__is_same(A, fp8))                         \
    return __builtin_amdgcn_##start##bf8_fp8##end(__VA_ARGS__); \
  else                                                          \
    return __builtin_amdgcn_##start##bf8_bf8##end(__VA_ARGS__)

// 8-bit floats pass through LDS as plain bytes, and lie in the lanes as int8 does.
#ifdef __GFX12__
template <class A, class B>
struct WmmaFloat8 : Wmma<i8, f32> {
  ROCSMITH_INLINE static Sums multiply(Array<i8, kValues> first, Array<i8, kValues> second,
                                       Sums sums) {
    using Words = Vector<i32, 2>;
    ROCSMITH_FLOAT8(wmma_f32_16x16x16_, _w32_gfx12, __builtin_bit_cast(Words, first),
                    __builtin_bit_cast(Words, second), sums);
  }
};
#else
template <class A, class B, u32 Side, u32 K>
struct MfmaFloat8 : Mfma<i8, f32, Side, K> {
  using Sums = typename Mfma<i8, f32, Side, K>::Sums;
  static constexpr u32 kValues = Mfma<i8, f32, Side, K>::kValues;

  // An instruction takes eight values from each lane, where gfx950's for int8 take sixteen.
  ROCSMITH_INLINE static Sums multiply(Array<i8, kValues> first, Array<i8, kValues> second,
                                       Sums sums) {
    using Eights = Array<long, kValues / 8>;
    const auto x = __builtin_bit_cast(Eights, first);
    const auto y = __builtin_bit_cast(Eights, second);
#pragma unroll
    for (u32 i = 0; i < kValues / 8; ++i) sums = product(x.at[i], y.at[i], sums);
    return sums;
  }

 private:
  ROCSMITH_INLINE static Sums product(long x, long y, Sums sums) {
    if constexpr (Side == 16) {
      ROCSMITH_FLOAT8(mfma_f32_16x16x32_, , x, y, sums, 0, 0, 0);
    } else {
      ROCSMITH_FLOAT8(mfma_f32_32x32x16_, , x, y, sums, 0, 0, 0);
    }
  }
};
#endif
#undef ROCSMITH_FLOAT8

#endif

}  // namespace rocsmith
