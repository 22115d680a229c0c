// Requests to the rocsmith process. The other end is crates/hip-sim/src/server/protocol.rs.
//
// The caller of each function here holds the stand-in's lock, `the<std::recursive_mutex>()`.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rocsmith {

// Each comment gives a request's words and bytes, then its reply's.
enum class Request : uint64_t {
  // Protocol version -> the numbers of `Machine`, count of GPUs. The memory's descriptor follows,
  // then a message for each GPU: its numbers; target ID, a line break, name.
  kDescribe = 1,
  kAllocate,  // GPU, size, whether it is the host's; label -> address
  kFree,      // address
  kForget,    // GPU, address, size: the bytes count as never written
  kUsed,      // GPU -> bytes allocated
  kAccess,    // address, pitch, width, rows, whether it is a write
  kCopy,      // to, its pitch, from, its pitch, width, rows
  kLoad,      // GPU, address of the image in this process, most bytes that it can have -> module
  kUnload,    // module
  kKernel,    // module; name -> the numbers of `Resources`, then each argument's offset and size
  kVariable,  // module; name -> address, size
  // Module, whether to reply at once, length of name, the numbers of `Launch`; name, arguments
  // -> the launch's number, or 0 if it has finished.
  kLaunch,
  kAwait,     // launch, microseconds -> the same
  kAlias,     // address in this process, size, device address of its bytes; label. kFree undoes it
  kPeer,      // GPU, another, whether the first's kernels can reach the second's memory
  kSymbols,   // module -> the names that kVariable knows, each ended by a null byte
  kLoadFile,  // GPU, offset of the image in a file that will not change -> module
};

// Why a request failed. The values are those of hipError_t.
enum class Status : uint64_t {
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNoDevice = 100,
  kInvalidImage = 200,
  kNoBinaryForGpu = 209,
  kOperatingSystem = 304,
  kNotFound = 500,
  kIllegalAddress = 700,
  kLaunchTimeOut = 702,
  kLaunchFailure = 719,
};

// Whether the GPUs cannot be used after it: they are out of reach, or a kernel has faulted.
inline bool is_fatal(Status status) {
  return status == Status::kNoDevice || status >= Status::kIllegalAddress;
}

// Ends the entry point whose request failed, by throwing. The reason is for the user, and is empty
// where programs provoke the failure as a matter of course. Each stand-in defines this.
[[noreturn]] void refused(Status status, const std::string& reason);

// One simulated GPU.
struct Gpu {
  uint64_t memory_bytes;
  uint64_t generation;
  uint64_t compute_units;
  uint64_t multiprocessors;  // From generation 10 on, each is a pair of compute units.
  uint64_t lds_bytes;
  uint64_t wave_size;
  bool integrated;
  bool coherent_with_host;
  // What one SIMD holds. A count of registers is 0 if it sets no limit that is known.
  uint64_t simd_waves;
  uint64_t simd_vgprs;
  uint64_t vgpr_granule;
  uint64_t simd_sgprs;
  std::string target_id;
  std::string name;
};

// `exec` allows no more.
constexpr size_t kMostGpus = 16;

// The simulated GPUs, which share one range of addresses.
struct Machine {
  uint64_t base;  // The lowest device address. Those that are allocated are pointers here too.
  uint64_t address_space;
  std::vector<Gpu> gpus;

  bool owns(uint64_t address) const { return address - base < address_space; }
};

// Both connect on first use.
const Machine& machine();
std::vector<uint64_t> ask(Request request, const std::vector<uint64_t>& words,
                          const std::string& bytes = {});

// Makes the request kLoadFile, and passes `file` with it.
uint64_t load_file(uint64_t gpu, int file, uint64_t offset);

// The names of a module's variables and kernel descriptors.
std::vector<std::string> symbol_names(uint64_t module);

}  // namespace rocsmith
