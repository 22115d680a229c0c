// Requests to the rocsmith process. The other end is crates/hip-sim/src/server/protocol.rs.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rocsmith {

// Each comment gives a request's words and bytes, then its reply's.
enum class Request : uint64_t {
  kDescribe = 1,  // protocol version -> the numbers of `Gpu`; target ID, a line break, name
  kAllocate,      // size, whether the host may write it; label -> address
  kFree,          // address
  kForget,        // address, size: the bytes count as never written
  kUsed,          // -> bytes allocated
  kAccess,        // address, pitch, width, rows, whether it is a write
  kCopy,          // to, its pitch, from, its pitch, width, rows
  kLoad,          // address of the image in this process, most bytes that it can have -> module
  kUnload,        // module
  kKernel,        // module; name -> the numbers of `Kernel`, then each argument's offset and size
  kVariable,      // module; name -> address, size
  kLaunch,        // module, grid, workgroup, dynamic LDS, length of name; name, arguments
  kTraits,        // -> whether it is an APU, whether it is coherent with the host, waves of a SIMD
};

// The simulated GPU.
struct Gpu {
  uint64_t base;  // The lowest device address. Those that are allocated are pointers here too.
  uint64_t address_space;
  uint64_t memory_bytes;
  uint64_t multiprocessors;
  uint64_t lds_bytes;
  uint64_t wave_size;
  std::string target_id;
  std::string name;

  bool owns(uint64_t address) const { return address - base < address_space; }
};

// Both connect on first use, and throw `Failure`. The caller holds the lock.
const Gpu& gpu();
std::vector<uint64_t> ask(Request request, const std::vector<uint64_t>& words,
                          const std::string& bytes = {});

}  // namespace rocsmith
