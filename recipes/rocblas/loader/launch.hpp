// The kernels, grids and argument blocks that compute a call with a solution.
#pragma once

#include "tables.hpp"

namespace rocsmith::loader {

struct Launch {
  std::string codeObject, kernel;
  std::array<std::uint64_t, 3> groups;
  std::uint32_t threads;
  std::vector<std::byte> arguments;
};

// In the order that they must run. `workspace` is the address of what the solution asked for.
std::vector<Launch> launches(const Solution& solution, const Call& call, const Gpu& gpu,
                             std::uint64_t workspace);

}  // namespace rocsmith::loader
