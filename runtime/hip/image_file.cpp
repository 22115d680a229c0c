#include "image_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <string>

#include "../common/basics.hpp"

namespace rocsmith {
namespace {

// A line of /proc/self/maps.
struct MappedRange {
  uint64_t start = 0, end = 0;
  std::string access;
  uint64_t offset = 0, inode = 0;
  std::string path;
};

MappedRange range_holding(uint64_t address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    MappedRange range;
    char dash = 0;
    fields >> std::hex >> range.start >> dash >> range.end;
    if (address < range.start || address >= range.end) continue;
    std::string device;
    fields >> range.access >> range.offset >> device >> std::dec >> range.inode >> std::ws;
    std::getline(fields, range.path);
    return range;
  }
  return {};
}

}  // namespace

ImageFile ImageFile::holding(const void* image) {
  const MappedRange range = range_holding(address_of(image));
  if (range.inode == 0 || range.access.find('w') != std::string::npos) return ImageFile();
  // Another file may have taken the name since.
  struct stat status{};
  if (stat(range.path.c_str(), &status) != 0 || status.st_ino != range.inode) return ImageFile();
  return ImageFile(open(range.path.c_str(), O_RDONLY | O_CLOEXEC),
                   range.offset + (address_of(image) - range.start));
}

ImageFile ImageFile::named(const char* path) {
  struct stat status{};
  struct statvfs mount{};
  const bool is_fixed = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                        statvfs(path, &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
  return is_fixed ? ImageFile(open(path, O_RDONLY | O_CLOEXEC)) : ImageFile();
}

ImageFile::~ImageFile() {
  if (descriptor >= 0) close(descriptor);
}

}  // namespace rocsmith
