// Executables, and the symbols that the program has looked up in them.
#pragma once

#include <optional>

#include "../common/kernel.hpp"

namespace rocsmith {

struct Symbol {
  uint64_t gpu;
  uint64_t module;
  std::string name;
  uint64_t address;
  uint64_t size;
  // For the descriptor of a kernel, whose symbol is the kernel's name and `.kd`.
  std::optional<Resources> kernel;

  std::string kernel_name() const { return name.substr(0, name.rfind(".kd")); }
};

// The symbol of the kernel that a dispatch packet names, or null.
const Symbol* find_kernel(uint64_t kernel_object);

}  // namespace rocsmith
