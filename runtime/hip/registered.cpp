#include "registered.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "../common/bytes.hpp"
#include "memory.hpp"

namespace rocsmith {
namespace {

// The copy is aligned as the original is, up to this.
constexpr uint64_t kCopyAlignment = 256;
constexpr size_t kComparedBytes = 4096;

struct Registration {
  char* host;
  size_t size;
  uint64_t allocation;
  char* copy;
  // The copy as the kernel got it. Other threads may write the original meanwhile, so only the
  // bytes that differ from these are written back.
  std::vector<char> before = {};
};

using Registrations = std::map<uint64_t, Registration>;

// A program can unmap memory that is still registered.
bool is_mapped(const void* start, size_t size) {
  const uint64_t slack = address_of(start) % getpagesize();
  return msync(pointer_to(address_of(start) - slack), size + slack, MS_ASYNC) == 0;
}

void register_memory(char* host, size_t size, unsigned flags) {
  const uint64_t address = address_of(host);
  require(host != nullptr && size != 0 && size <= UINT64_MAX - address && flags <= 15);
  require(is_mapped(host, size));
  const auto after = the<Allocations>().lower_bound(address + size);
  if (after != the<Allocations>().begin() &&
      std::prev(after)->first + std::prev(after)->second.size > address) {
    unmodelled("memory that HIP already knows");
  }

  const uint64_t offset = address % kCopyAlignment;
  const uint64_t allocation = allocate_on_host(offset + size, "a copy of registered host memory");
  try {
    ask(Request::kAlias, {address, size, allocation + offset}, "registered host memory");
  } catch (const Failure&) {
    ask(Request::kFree, {allocation});
    throw;
  }
  char* copy = static_cast<char*>(pointer_to(allocation + offset));
  the<Registrations>().emplace(address, Registration{host, size, allocation, copy});
  Allocation known{hipMemoryTypeHost, size, flags};
  known.registered = true;
  the<Allocations>().emplace(address, known);
}

void write_back(const Registration& range, size_t start, size_t end) {
  if (std::memcmp(range.copy + start, &range.before[start], end - start) == 0) return;
  for (size_t i = start; i < end; ++i) {
    if (range.copy[i] != range.before[i]) range.host[i] = range.copy[i];
  }
}

}  // namespace

void copy_registered_memory_in() {
  for (auto& [_, range] : the<Registrations>()) {
    if (!is_mapped(range.host, range.size)) continue;
    range.before.assign(range.host, range.host + range.size);
    std::memcpy(range.copy, range.before.data(), range.size);
  }
}

void copy_registered_memory_out() {
  for (const auto& [_, range] : the<Registrations>()) {
    if (!is_mapped(range.host, range.size)) continue;
    for (size_t start = 0; start < range.before.size(); start += kComparedBytes) {
      write_back(range, start, std::min(start + kComparedBytes, range.size));
    }
  }
}

void unregister_memory(uint64_t address) {
  ask(Request::kFree, {address});
  ask(Request::kFree, {the<Registrations>().at(address).allocation});
  the<Registrations>().erase(address);
  the<Allocations>().erase(address);
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipHostRegister(void* host, size_t size, unsigned flags) {
  return api([&] { register_memory(static_cast<char*>(host), size, flags); });
}

hipError_t hipHostUnregister(void* host) {
  return api([&] {
    require(host != nullptr);
    require(the<Registrations>().count(address_of(host)) == 1, hipErrorHostMemoryNotRegistered);
    unregister_memory(address_of(host));
  });
}
