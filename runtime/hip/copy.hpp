#pragma once

#include "stream.hpp"

namespace rocsmith {

// Checks a copy of `size` bytes, which are at least one, and gives the work that makes it.
Work copy_work(void* to, const void* from, size_t size, hipMemcpyKind direction);

}  // namespace rocsmith
