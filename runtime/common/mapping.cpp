#include "mapping.hpp"

#include <sys/mman.h>

#include "basics.hpp"

namespace rocsmith {
namespace {

// Small allocations share a chunk, since a process can have only so many mappings.
constexpr uint64_t kChunkBytes = uint64_t{16} << 20;

}  // namespace

void DeviceMapping::open(int file, uint64_t base) {
  file_ = file;
  base_ = base;
}

bool DeviceMapping::add(uint64_t address, uint64_t size, uint64_t module) {
  const uint64_t offset = address - base_;
  Range range{offset / kChunkBytes, ((offset + size) / kChunkBytes) + 1, module};
  for (uint64_t chunk = range.first_chunk; chunk < range.end_chunk; ++chunk) {
    if (hold(chunk)) continue;
    let_go(range.first_chunk, chunk);
    return false;
  }
  // A variable can be asked for again, and two can start at one address. The longer range stays.
  const auto [known, is_new] = ranges_.try_emplace(address, range);
  if (!is_new) {
    if (known->second.end_chunk < range.end_chunk) std::swap(known->second, range);
    let_go(range.first_chunk, range.end_chunk);
  }
  return true;
}

void DeviceMapping::remove(uint64_t address) {
  const auto removed = ranges_.extract(address);
  if (removed) let_go(removed.mapped().first_chunk, removed.mapped().end_chunk);
}

void DeviceMapping::remove_variables(uint64_t module) {
  for (auto next = ranges_.begin(); next != ranges_.end();) {
    const auto [address, range] = *next++;
    if (range.module == module) remove(address);
  }
}

bool DeviceMapping::hold(uint64_t chunk) {
  if (users_.count(chunk) == 0) {
    const uint64_t offset = chunk * kChunkBytes;
    void* wanted = pointer_to(base_ + offset);
    void* mapped = mmap(wanted, kChunkBytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_FIXED_NOREPLACE, file_, static_cast<off_t>(offset));
    if (mapped != wanted) {
      // Linux before 4.17 takes the address for a hint.
      if (mapped != MAP_FAILED) munmap(mapped, kChunkBytes);
      return false;
    }
    // A core dump would touch every page of it.
    madvise(mapped, kChunkBytes, MADV_DONTDUMP);
  }
  ++users_[chunk];
  return true;
}

void DeviceMapping::let_go(uint64_t first_chunk, uint64_t end_chunk) {
  for (uint64_t chunk = first_chunk; chunk < end_chunk; ++chunk) {
    if (--users_[chunk] != 0) continue;
    users_.erase(chunk);
    munmap(pointer_to(base_ + (chunk * kChunkBytes)), kChunkBytes);
  }
}

}  // namespace rocsmith
