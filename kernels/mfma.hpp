// CDNA's matrix instructions of one block, `Side` by `Side` by `K`, for waves of 64. `MatrixCore`
// says what the members mean.
#pragma once

#include "numbers.hpp"

#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__)
#define ROCSMITH_CDNA3
#endif

namespace rocsmith {

template <class In, class Compute, u32 Side, u32 K>
struct Mfma {
  using Value = In;
  using Sum = Compute;
  static constexpr u32 kSide = Side, kLanes = 64, kSums = Side * Side / kLanes;
  static constexpr u32 kShares = kLanes / Side, kValues = K / kShares;
  // No instruction has sums of f16, so those are kept in f32.
  using Sums = Vector<Choose<__is_same(Compute, f16), f32, Compute>, kSums>;

  // The groups of lanes take turns at the lines: four each, or one each for f64.
  static constexpr u32 line(u32 sum, u32 group) {
    constexpr u32 turn = sizeof(Compute) == 8 ? 1 : 4;
    return (((sum / turn * kShares) + group) * turn) + (sum % turn);
  }

  ROCSMITH_INLINE static Compute get(Sums sums, u32 i) { return Compute(sums[i]); }
  ROCSMITH_INLINE static void set(Sums& sums, u32 i, Compute value) { sums[i] = value; }

  ROCSMITH_INLINE static Sums multiply(Array<In, kValues> first, Array<In, kValues> second,
                                       Sums sums) {
#define ROCSMITH_MFMA(Type, side, k, name, ...)                                 \
  if constexpr (__is_same(In, Type) && Side == (side) && K == (k))              \
    return __builtin_amdgcn_mfma_##name(__builtin_bit_cast(__VA_ARGS__, first), \
                                        __builtin_bit_cast(__VA_ARGS__, second), sums, 0, 0, 0);
    ROCSMITH_MFMA(f32, 16, 4, f32_16x16x4f32, f32)
    ROCSMITH_MFMA(f32, 32, 2, f32_32x32x2f32, f32)
    ROCSMITH_MFMA(f64, 16, 4, f64_16x16x4f64, f64)
    ROCSMITH_MFMA(f16, 16, 16, f32_16x16x16f16, Vector<f16, 4>)
    ROCSMITH_MFMA(f16, 32, 8, f32_32x32x8f16, Vector<f16, 4>)
    ROCSMITH_MFMA(bf16, 16, 8, f32_16x16x8bf16, Vector<short, 2>)
    ROCSMITH_MFMA(bf16, 32, 4, f32_32x32x4bf16, Vector<short, 2>)
    ROCSMITH_MFMA(bf16, 16, 16, f32_16x16x16bf16_1k, Vector<short, 4>)
    ROCSMITH_MFMA(bf16, 32, 8, f32_32x32x8bf16_1k, Vector<short, 4>)
    ROCSMITH_MFMA(i8, 16, 16, i32_16x16x16i8, i32)
    ROCSMITH_MFMA(i8, 32, 8, i32_32x32x8i8, i32)
    ROCSMITH_MFMA(i8, 16, 32, i32_16x16x32_i8, long)
    ROCSMITH_MFMA(i8, 32, 16, i32_32x32x16_i8, long)
#ifdef ROCSMITH_CDNA3
    // These are twice as deep as the others for f32, and keep ten bits of each factor's fraction.
    ROCSMITH_MFMA(f32, 16, 8, f32_16x16x8_xf32, Vector<f32, 2>)
    ROCSMITH_MFMA(f32, 32, 4, f32_32x32x4_xf32, Vector<f32, 2>)
#endif
#ifdef __gfx950__
    ROCSMITH_MFMA(f16, 16, 32, f32_16x16x32_f16, Vector<f16, 8>)
    ROCSMITH_MFMA(f16, 32, 16, f32_32x32x16_f16, Vector<f16, 8>)
    ROCSMITH_MFMA(bf16, 16, 32, f32_16x16x32_bf16, Vector<__bf16, 8>)
    ROCSMITH_MFMA(bf16, 32, 16, f32_32x32x16_bf16, Vector<__bf16, 8>)
    ROCSMITH_MFMA(i8, 16, 64, i32_16x16x64_i8, Vector<i32, 4>)
    ROCSMITH_MFMA(i8, 32, 32, i32_32x32x32_i8, Vector<i32, 4>)
#endif
#undef ROCSMITH_MFMA
  }
};

// A complex product is four real ones.
template <class Real, u32 Side, u32 K>
struct Mfma<Complex<Real>, Complex<Real>, Side, K> : Mfma<Real, Real, Side, K> {
  using Part = Mfma<Real, Real, Side, K>;
  using Value = Complex<Real>;
  using Sum = Value;
  using Sums = Complex<typename Part::Sums>;

  ROCSMITH_INLINE static Sum get(const Sums& sums, u32 i) { return {sums.re[i], sums.im[i]}; }
  ROCSMITH_INLINE static void set(Sums& sums, u32 i, Sum value) {
    sums.re[i] = value.re;
    sums.im[i] = value.im;
  }

  ROCSMITH_INLINE static Sums multiply(Array<Value, 1> first, Array<Value, 1> second, Sums sums) {
    const Value x = first.at[0];
    const Value y = second.at[0];
    return {Part::multiply({-x.im}, {y.im}, Part::multiply({x.re}, {y.re}, sums.re)),
            Part::multiply({x.im}, {y.re}, Part::multiply({x.re}, {y.im}, sums.im))};
  }
};

}  // namespace rocsmith
