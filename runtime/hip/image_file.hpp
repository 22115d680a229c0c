// Finds the file that holds an image, so that the simulator can map it and need not copy it.
// A library's code object has up to 30 MB, of which a program launches a few kernels.
#pragma once

#include <cstdint>

namespace rocsmith {

// An open file that will not change, and a place in it. It is empty where there is no such file.
class ImageFile {
 public:
  // For an image in a read-only segment of the program, or of one of its libraries.
  static ImageFile holding(const void* image);
  // For a file on a read-only mount. A program may overwrite any other once it has loaded it.
  static ImageFile named(const char* path);

  ImageFile(const ImageFile&) = delete;
  ImageFile& operator=(const ImageFile&) = delete;
  ~ImageFile();

  explicit operator bool() const { return descriptor >= 0; }

  const int descriptor;
  const uint64_t offset;

 private:
  explicit ImageFile(int file = -1, uint64_t place = 0) : descriptor(file), offset(place) {}
};

}  // namespace rocsmith
