#include "hip/rtc.hpp"

#include <dlfcn.h>
#include <hip/hip_version.h>

#include <cstdlib>
#include <string>

#include "common/unmodelled.hpp"

namespace rocsmith {

CompilerFunction compiler_function(const char* name) {
  static void* const library =
      dlopen(("libhiprtc.so." + std::to_string(HIP_VERSION_MAJOR)).c_str(), RTLD_NOW);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    report_unmodelled(name);
    std::abort();
  }
  return reinterpret_cast<CompilerFunction>(function);
}

}  // namespace rocsmith
