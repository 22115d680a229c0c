#include "bytes.hpp"

#include <cstring>

namespace rocsmith {

void copy_rows(Rows to, Rows from, size_t width, size_t count) {
  if (to.on_device() && from.on_device()) {
    // The simulator does this one, so that bytes never written stay so in the copy.
    ask(Request::kCopy, {to.address, to.pitch, from.address, from.pitch, width, count});
    return;
  }
  if (from.on_device()) from.announce(width, count, false);
  if (to.on_device()) to.announce(width, count, true);
  for (size_t row = 0; row < count; ++row) std::memmove(to[row], from[row], width);
}

}  // namespace rocsmith
