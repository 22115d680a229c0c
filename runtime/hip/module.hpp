// Code objects that a program loads, or that are embedded in it.
#pragma once

#include <optional>
#include <vector>

#include "api.hpp"

namespace rocsmith {

struct Variable {
  uint64_t address;
  uint64_t size;
};

struct Kernel {
  struct Argument {
    uint64_t offset;
    uint64_t size;
  };

  uint64_t module;
  std::string name;
  uint64_t lds_bytes;
  uint64_t scratch_bytes;
  uint64_t vgprs;
  uint64_t max_workgroup_size;
  bool needs_whole_workgroups;
  std::vector<Argument> arguments;  // Without the hidden ones.
  // What the program has set. HIP reports it, and does not hold launches to it.
  std::optional<int> max_dynamic_lds = std::nullopt;
};

using Kernels = Handles<hipFunction_t, Kernel>;

// The image's own headers give its length, which must be within `limit`.
hipModule_t load_module(const void* image, size_t limit = SIZE_MAX);
void unload_module(hipModule_t handle);
hipFunction_t find_kernel(hipModule_t handle, const char* name);
Variable find_variable(hipModule_t handle, const char* name);

// Whether a pointer is into a variable that `find_variable` has given out.
bool is_module_variable(const void* pointer);

// What the compiler registered for a host stub or shadow variable. Both load its code object.
hipFunction_t registered_kernel(const void* stub);
Variable registered_variable(const void* shadow);

}  // namespace rocsmith
