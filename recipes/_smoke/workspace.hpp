// The convention by which a library asks for device memory to work in.
#pragma once

#include "smoke.hpp"

namespace smoke {

// Calls `algorithm` with no workspace, which has it say how large one must be, and then with one.
template <class Algorithm>
void withWorkspace(Algorithm algorithm) {
  std::size_t bytes = 0;
  REQUIRE(algorithm(nullptr, bytes));
  const DeviceArray workspace{std::vector<char>(std::max<std::size_t>(bytes, 1))};
  REQUIRE(algorithm(workspace.data(), bytes));
}

}  // namespace smoke
