// Kernels and their launches, as the simulator sees them. Callers hold the lock.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace rocsmith {

// What a code object says of one of its kernels.
struct Resources {
  struct Argument {
    uint64_t offset;
    uint64_t size;
  };

  uint64_t lds_bytes;
  uint64_t scratch_bytes;
  uint64_t argument_bytes;
  uint64_t vgprs;
  uint64_t sgprs;
  uint64_t wave_size;
  uint64_t max_workgroup_size;
  bool needs_whole_workgroups;
  bool spans_two_compute_units;
  bool calls_host;
  bool uses_heap;
  std::vector<Argument> arguments;  // Without the hidden ones.
};

Resources resources_of(uint64_t module, const std::string& kernel);

// Both are in work-items.
struct Grid {
  std::array<uint64_t, 3> size;
  std::array<uint64_t, 3> workgroup;

  uint64_t workgroup_size() const { return workgroup[0] * workgroup[1] * workgroup[2]; }
  uint64_t workgroups() const;
};

struct Launch {
  uint64_t module;
  std::string kernel;
  Grid grid;
  uint64_t dynamic_lds;
  std::string arguments;
  // `Services` in crates/sim/src/launch.rs explains these.
  uint64_t stack_bytes = 0;
  uint64_t hostcall_buffer = 0;
  uint64_t heap = 0;
  uint64_t grid_sync = 0;
  uint64_t argument_block = 0;
  uint64_t scratch = 0;
};

// Runs a kernel to its end.
void run(const Launch& launch);

// A kernel that runs while this process goes on.
class BackgroundLaunch {
 public:
  explicit BackgroundLaunch(const Launch& launch);

  // Waits up to `patience` for its end. It fails if the kernel has faulted.
  [[nodiscard]] bool has_finished(std::chrono::microseconds patience);

 private:
  uint64_t number_;
};

// How long to wait between polls: short at first, then ever longer.
class Backoff {
 public:
  std::chrono::microseconds next();

 private:
  std::chrono::microseconds wait_{20};
};

}  // namespace rocsmith
