// Allocating and copying the simulator's memory. Callers hold the lock.
#pragma once

#include <cstdint>
#include <string>

#include "basics.hpp"
#include "transport.hpp"

namespace rocsmith {

// Bytes of a GPU, which count as never written. The label is a noun phrase for reports.
inline uint64_t allocate_on_gpu(uint64_t gpu, uint64_t size, const std::string& label) {
  return ask(Request::kAllocate, {gpu, size, 0}, label)[0];
}

// Zeros that this process can use freely, and that every GPU can reach.
inline uint64_t allocate_on_host(uint64_t size, const std::string& label) {
  return ask(Request::kAllocate, {0, size, 1}, label)[0];
}

// Rows of bytes, in this process's memory or the simulator's. The address alone tells which.
struct Rows {
  uint64_t address;
  uint64_t pitch;

  void* operator[](size_t row) const { return pointer_to(address + (row * pitch)); }

  bool on_device() const { return machine().owns(address); }

  // Has the simulator check the bounds, and note what is about to be written.
  void announce(size_t width, size_t count, bool write) const {
    ask(Request::kAccess, {address, pitch, width, count, write ? 1U : 0U});
  }
};

void copy_rows(Rows to, Rows from, size_t width, size_t count);

}  // namespace rocsmith
