// Code objects that a program loads, or that are embedded in it.
#pragma once

#include <optional>

#include "../common/kernel.hpp"
#include "api.hpp"
#include "image_file.hpp"

namespace rocsmith {

struct Variable {
  uint64_t address;
  uint64_t size;
};

struct Kernel : Resources {
  int device;
  uint64_t module;
  std::string name;
  // What the program has set. HIP reports it, and does not hold launches to it.
  std::optional<int> max_dynamic_lds = std::nullopt;
};

using Kernels = Handles<hipFunction_t, Kernel>;

// The image's own headers give its length, which must be within `limit`.
hipModule_t load_module(int device, const void* image, size_t limit = SIZE_MAX);
hipModule_t load_module(int device, const ImageFile& file);
void unload_module(hipModule_t handle);
hipFunction_t find_kernel(hipModule_t handle, const char* name);
Variable find_variable(hipModule_t handle, const char* name);

// The device of the variable that a pointer is into, if `find_variable` has given that out.
std::optional<int> device_of_variable(const void* pointer);

// What the compiler registered for a host stub or shadow variable. Both load its code object.
hipFunction_t registered_kernel(const void* stub, int device = current_device());
Variable registered_variable(const void* shadow);

// For the calls that take a module's kernel as well as a host stub.
Kernel& stub_or_kernel(const void* function);

}  // namespace rocsmith
