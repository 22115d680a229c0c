#include "unmodelled.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace rocsmith {

int inherited_socket() {
  // "DESCRIPTOR:INODE". The inode tells whether the number has been closed and given out again.
  const char* text = secure_getenv("ROCSMITH_SOCKET");
  if (text == nullptr) return -1;
  char* colon = nullptr;  // NOLINT(misc-const-correctness): strtol wants it so.
  const auto fd = static_cast<int>(std::strtol(text, &colon, 10));
  struct stat status{};
  const bool ours = *colon == ':' && fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) &&
                    status.st_ino == std::strtoull(colon + 1, nullptr, 10);
  return ours ? fd : -1;
}

void say(const char* message) { std::fprintf(stderr, "rocsmith: %s\n", message); }

void report_unmodelled(const char* what) {
  say((std::string(what) + " is not modelled by the simulator").c_str());
  const int fd = inherited_socket();
  if (fd >= 0) send(fd, what, std::strlen(what), MSG_NOSIGNAL);
}

}  // namespace rocsmith
