// The element types, and arithmetic on them.
#pragma once

#include "device.hpp"

namespace rocsmith {

using i8 = signed char;
using f16 = _Float16;
using f32 = float;
using f64 = double;

struct bf16 {
  u16 bits;
};

// Four values of k, which rocBLAS 5 takes as one element.
struct i8x4 {
  u32 bits;
};

template <class Real>
struct Complex {
  Real re, im;
};
using c32 = Complex<f32>;
using c64 = Complex<f64>;

// `Count` values that go through one dot product.
template <class T, u32 Count>
struct Packed {
  using Type = Vector<T, Count>;
};
template <class T>
struct Packed<T, 1> {
  using Type = T;
};

template <class To, class From>
ROCSMITH_INLINE To convert(From value) {
  if constexpr (__is_same(To, From)) {
    return value;
  } else if constexpr (__is_same(From, bf16)) {
    return __builtin_bit_cast(f32, u32(value.bits) << 16);
  } else if constexpr (__is_same(To, bf16)) {
    // To nearest, ties to even. A NaN is not rounded: the carry could make it a number.
    const u32 bits = __builtin_bit_cast(u32, f32(value));
    const u32 rounded = bits + 0x7fff + ((bits >> 16) & 1);
    const u32 quiet = bits | 0x400000;
    // A choice between two values that are at hand compiles to no branch.
    return {u16((__builtin_isnan(value) ? quiet : rounded) >> 16)};
  } else {
    return To(value);
  }
}

// What is done to a value of A or B on its way into LDS.
enum class Change : u8 {
  None,
  Conjugate,
  // rocBLAS's alternate implementations of f16, which multiply in bf16. It has the range to keep
  // f16's subnormal numbers, which some matrix units flush to zero.
  Truncate,
  RoundTiesToZero,
};

template <class To, Change How, class From>
ROCSMITH_INLINE To changed(From value) {
  if constexpr (How == Change::None) {
    return convert<To>(value);
  } else if constexpr (How == Change::Conjugate) {
    return {value.re, -value.im};
  } else {
    const bool rounds = How == Change::RoundTiesToZero && !__builtin_isnan(value);
    const u32 bits = __builtin_bit_cast(u32, f32(value)) + (rounds ? 0x7fff : 0);
    return {u16(bits >> 16)};
  }
}

template <class T>
ROCSMITH_INLINE bool isZero(T value) {
  return value == 0;
}
template <class Real>
ROCSMITH_INLINE bool isZero(Complex<Real> value) {
  return value.re == 0 && value.im == 0;
}

template <class T>
ROCSMITH_INLINE T plus(T a, T b) {
  return a + b;
}
template <class T>
ROCSMITH_INLINE T times(T a, T b) {
  return a * b;
}
template <class T>
ROCSMITH_INLINE T multiplyAdd(T a, T b, T sum) {
  return (a * b) + sum;
}

// Integers wrap, as the GPU's dot and matrix instructions do.
ROCSMITH_INLINE i32 plus(i32 a, i32 b) { return i32(u32(a) + u32(b)); }
ROCSMITH_INLINE i32 times(i32 a, i32 b) { return i32(u32(a) * u32(b)); }
ROCSMITH_INLINE i32 multiplyAdd(i32 a, i32 b, i32 sum) { return i32((u32(a) * u32(b)) + u32(sum)); }

ROCSMITH_INLINE i32 multiplyAdd(Vector<i8, 4> a, Vector<i8, 4> b, i32 sum) {
#if __has_builtin(__builtin_amdgcn_sdot4) || __has_builtin(__builtin_amdgcn_sudot4)
  return __ockl_sdot4(a, b, sum, false);
#else
  // The device libraries take gfx90c and gfx1013 to have the instruction, and give nonsense there.
  return plus(sum, (a.x * b.x) + (a.y * b.y) + (a.z * b.z) + (a.w * b.w));
#endif
}

ROCSMITH_INLINE i32 multiplyAdd(i8x4 a, i8x4 b, i32 sum) {
  using Four = Vector<i8, 4>;
  return multiplyAdd(__builtin_bit_cast(Four, a), __builtin_bit_cast(Four, b), sum);
}

// `__ockl_fdot2` would clamp the sum.
ROCSMITH_INLINE f32 multiplyAdd(Vector<f16, 2> a, Vector<f16, 2> b, f32 sum) {
#if __has_builtin(__builtin_amdgcn_fdot2)
  return __builtin_amdgcn_fdot2(a, b, sum, false);
#else
  return multiplyAdd(f32(a.y), f32(b.y), multiplyAdd(f32(a.x), f32(b.x), sum));
#endif
}

template <class Real>
ROCSMITH_INLINE Complex<Real> plus(Complex<Real> a, Complex<Real> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class Real>
ROCSMITH_INLINE Complex<Real> times(Complex<Real> a, Complex<Real> b) {
  return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
}
template <class Real>
ROCSMITH_INLINE Complex<Real> multiplyAdd(Complex<Real> a, Complex<Real> b, Complex<Real> sum) {
  return {(a.re * b.re) + sum.re - (a.im * b.im), (a.re * b.im) + sum.im + (a.im * b.re)};
}

}  // namespace rocsmith
