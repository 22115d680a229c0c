#pragma once

#include "stream.hpp"

namespace rocsmith {

// Checks a launch and copies its arguments, and gives the work that runs it.
Work launch_work(const hipKernelNodeParams& parameters);

}  // namespace rocsmith
