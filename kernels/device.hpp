// What the templates need from the GPU and the device libraries.
// No HIP header is included: parsing one costs more than compiling a kernel.
#pragma once

#define ROCSMITH_INLINE __attribute__((device, always_inline)) inline

extern "C" {
__attribute__((device, const)) unsigned long __ockl_get_local_id(unsigned dimension);
__attribute__((device, const)) unsigned long __ockl_get_group_id(unsigned dimension);
using OcklChar4 = signed char __attribute__((ext_vector_type(4)));
__attribute__((device, const)) int __ockl_sdot4(OcklChar4 a, OcklChar4 b, int sum, bool saturate);
}

namespace rocsmith {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using i32 = int;

template <class T, u32 N>
using Vector = T __attribute__((ext_vector_type(N)));

template <class T, u32 N>
struct Array {
  T at[N];
};

template <bool First, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool First, class A, class B>
using Choose = typename Choice<First, A, B>::Type;

// A number that is known when compiling, as a value.
template <u32 Value>
struct Index {
  constexpr operator u32() const { return Value; }  // NOLINT(google-explicit-constructor)
};

template <class Number, Number... Values>
struct Indexes {
  template <class Action>
  ROCSMITH_INLINE static void each(Action action) {
    (action(Index<Values>{}), ...);
  }
};

// An unrolled loop, whose body can use its `Index` as a template's argument.
template <u32 Count, class Action>
ROCSMITH_INLINE void repeat(Action action) {
  __make_integer_seq<Indexes, u32, Count>::each(action);
}

constexpr u32 least(u32 a, u32 b) { return a < b ? a : b; }
constexpr u32 most(u32 a, u32 b) { return a > b ? a : b; }

// The largest power of two that divides `n` and does not exceed `limit`.
constexpr u32 powerOfTwoIn(u32 n, u32 limit) {
  u32 power = 1;
  while (power * 2 <= limit && n % (power * 2) == 0) power *= 2;
  return power;
}

constexpr u32 commonDivisor(u32 a, u32 b) {
  while (b != 0) {
    const u32 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// The widest load or store that one instruction does.
constexpr u32 kWidestBytes = 16;

// Values travel to and from memory as plain bits, so that each access is one instruction.
template <u32 Bytes>
using Bits =
    Choose<Bytes == 1, u8,
           Choose<Bytes == 2, u16, Choose<Bytes == 4, u32, Vector<u32, most(Bytes / 4, 2)>>>>;

using GlobalBytes = __attribute__((address_space(1))) u8*;
using LdsBytes = __attribute__((address_space(3))) u8*;

// Global memory takes any alignment, and a BLAS caller promises no more than one element's.
template <class T>
ROCSMITH_INLINE T load(GlobalBytes address) {
  using Unaligned [[gnu::aligned(1)]] = Bits<sizeof(T)>;
  const Bits<sizeof(T)> bits = *(__attribute__((address_space(1))) Unaligned*)address;
  return __builtin_bit_cast(T, bits);
}

template <class T>
ROCSMITH_INLINE void store(GlobalBytes address, T value) {
  using Unaligned [[gnu::aligned(1)]] = Bits<sizeof(T)>;
  *(__attribute__((address_space(1))) Unaligned*)address =
      __builtin_bit_cast(Bits<sizeof(T)>, value);
}

// LDS accesses are aligned to their size.
template <class T>
ROCSMITH_INLINE T load(LdsBytes address) {
  const Bits<sizeof(T)> bits = *(__attribute__((address_space(3))) Bits<sizeof(T)>*)address;
  return __builtin_bit_cast(T, bits);
}

template <class T>
ROCSMITH_INLINE void store(LdsBytes address, T value) {
  *(__attribute__((address_space(3))) Bits<sizeof(T)>*)address =
      __builtin_bit_cast(Bits<sizeof(T)>, value);
}

// The same value, which the compiler takes for a new one. What is computed from it stays where it
// is written, and holds no register for the length of a loop.
template <class T>
ROCSMITH_INLINE T afresh(T value) {
  auto bits = __builtin_bit_cast(Bits<sizeof(T)>, value);
  asm volatile("" : "+v"(bits));
  return __builtin_bit_cast(T, bits);
}

// Makes the compiler have `value` in registers at this point.
template <class T>
ROCSMITH_INLINE void needNow(T value) {
  asm volatile("" ::"v"(__builtin_bit_cast(Bits<sizeof(T)>, value)));
}

// The compiler's scheduler moves no instruction across this.
ROCSMITH_INLINE void keepOrder() {
#if __has_builtin(__builtin_amdgcn_sched_barrier)
  __builtin_amdgcn_sched_barrier(0);
#endif
}

// Orders LDS, and leaves loads from global memory on their way. The compiler would wait for those
// too: at any barrier up to gfx908, and before clang 19 at any fence.
ROCSMITH_INLINE void ldsBarrier() {
#if defined(__GFX12__) && __clang_major__ < 19
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
#elif defined(__GFX8__) || defined(__GFX9__) || __clang_major__ < 19
  asm volatile("s_waitcnt lgkmcnt(0)\n\ts_barrier" ::: "memory");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#endif
}

}  // namespace rocsmith
