// Small things that every stand-in uses.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>

namespace rocsmith {

// The process's one `T`. It is never destroyed: other libraries call us from their destructors.
template <typename T>
T& the() {
  static T& instance = *new T;
  return instance;
}

// A number that no handle of any kind has had, so that a stale or foreign handle is never valid.
// The caller holds the lock.
inline uintptr_t fresh_id() {
  // The lowest numbers are HIP's own names for the default streams.
  static uintptr_t last = 0x1000;
  return ++last;
}

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

inline void* pointer_to(uint64_t address) { return reinterpret_cast<void*>(address); }

inline uint64_t round_up(uint64_t number, uint64_t step) {
  return (number + step - 1) / step * step;
}

inline std::string hex(uint64_t number) {
  std::ostringstream text;
  text << "0x" << std::hex << number;
  return text.str();
}

}  // namespace rocsmith
