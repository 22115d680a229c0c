#pragma once

#include <cstdint>
#include <vector>

namespace rocsmith {

// Prints what one work-item's `printf` sent, and returns what that call returns.
//
// The first word is 0 for stdout or 1 for stderr. The format and the arguments follow. A number
// takes one word, and a string takes as many as hold it and its terminator.
int print_message(const std::vector<uint64_t>& message);

}  // namespace rocsmith
