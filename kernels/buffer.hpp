// A range of global memory that the hardware checks every access against. A load past its end gives
// zero and a store is dropped, so the edges of a matrix cost no instructions.
//
// The check is for each word, and a word that is only partly within the range counts as outside.
#pragma once

#include "device.hpp"

namespace rocsmith {

using Resource = Vector<u32, 4>;

// clang has builtins for these only from version 19.
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses.
#define ROCSMITH_BUFFER_ACCESS(Type, suffix)                                                    \
  __attribute__((device)) Type bufferLoad_##suffix(                                             \
      Resource, u32, u32, u32) __asm("llvm.amdgcn.raw.buffer.load." #suffix);                   \
  __attribute__((device)) void bufferStore(Type, Resource, u32, u32,                            \
                                           u32) __asm("llvm.amdgcn.raw.buffer.store." #suffix); \
  ROCSMITH_INLINE void bufferLoad(Type& bits, Resource resource, u32 offset) {                  \
    bits = bufferLoad_##suffix(resource, offset, 0, 0);                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
ROCSMITH_BUFFER_ACCESS(u8, i8)
ROCSMITH_BUFFER_ACCESS(u16, i16)
ROCSMITH_BUFFER_ACCESS(u32, i32)
ROCSMITH_BUFFER_ACCESS(Bits<8>, v2i32)
ROCSMITH_BUFFER_ACCESS(Bits<16>, v4i32)
#undef ROCSMITH_BUFFER_ACCESS

class Buffer {
 public:
  // Both are the same in every lane.
  ROCSMITH_INLINE Buffer(GlobalBytes start, u32 bytes)
      : resource_{u32(u64(start)), u32(u64(start) >> 32), bytes, kRaw} {}

  template <class T>
  ROCSMITH_INLINE T load(u32 offset) const {
    Bits<sizeof(T)> bits;
    bufferLoad(bits, resource_, offset);
    return __builtin_bit_cast(T, bits);
  }

  template <class T>
  ROCSMITH_INLINE void store(u32 offset, T value) const {
    bufferStore(__builtin_bit_cast(Bits<sizeof(T)>, value), resource_, offset, 0, 0);
  }

 private:
  // The last word of a resource: 32-bit elements, and a check of the offset alone.
#if defined(__GFX8__) || defined(__GFX9__)
  static constexpr u32 kRaw = 0x00020000;
#elif defined(__GFX10__)
  static constexpr u32 kRaw = 0x31014000;
#else
  static constexpr u32 kRaw = 0x31004000;
#endif

  Resource resource_;
};

}  // namespace rocsmith
