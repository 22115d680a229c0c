// Modules and their launches: `modules GOOD... -- OTHER_TARGET...`, each an image of this file.
#include <hip/hip_ext.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <string>

#include "check.hpp"

extern "C" {
__device__ int answer = 42;
}

void launches(hipModule_t module) {
  hipFunction_t function;
  FAILS(hipErrorNotFound, hipModuleGetFunction(&function, module, "absent"));
  OK(hipModuleGetFunction(&function, module, "add"));
  int* values = upload({1, 2, 3, 4});
  struct {
    int *to, *from, amount;
  } block = {values, values, 10};
  void* separate[] = {&block.to, &block.from, &block.amount};
  size_t size = 20;
  void* packed[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &block, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                    HIP_LAUNCH_PARAM_END};
  // The first takes its grid in workgroups, and the second in work-items.
  OK(hipModuleLaunchKernel(function, 2, 1, 1, 2, 1, 1, 0, nullptr, separate, nullptr));
  OK(hipExtModuleLaunchKernel(function, 2, 1, 1, 2, 1, 1, 0, nullptr, nullptr, packed));
  CHECK(download(values, 4) == Ints{21, 22, 13, 14});
  FAILS(hipErrorInvalidValue,
        hipModuleLaunchKernel(function, 1, 1, 1, 2048, 1, 1, 0, nullptr, separate, nullptr));

  hipDeviceptr_t variable;
  OK(hipModuleGetGlobal(&variable, &size, module, "answer"));
  CHECK(size == 4 && download(static_cast<int*>(variable), 1)[0] == 42);
  OK(hipModuleUnload(module));
  FAILS(hipErrorInvalidHandle,
        hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, separate, nullptr));
}

// A copy that ends where readable memory does.
const void* at_the_edge(const std::string& image) {
  const size_t room = 1 << 20;
  auto* start = static_cast<char*>(mmap(nullptr, 2 * room, 0, MAP_PRIVATE | MAP_ANON, -1, 0));
  CHECK(image.size() < room && mprotect(start, room, PROT_READ | PROT_WRITE) == 0);
  return std::memcpy(start + room - image.size(), image.data(), image.size());
}

int main(int /*count*/, char** paths) {
  hipModule_t module;
  FAILS(hipErrorFileNotFound, hipModuleLoad(&module, "absent"));
  while (std::strcmp(*++paths, "--") != 0) {
    OK(hipModuleLoad(&module, *paths));
    launches(module);
    std::ifstream file(*paths, std::ios::binary);
    const std::string image(std::istreambuf_iterator<char>(file), {});
    OK(hipModuleLoadData(&module, at_the_edge(image)));
    launches(module);
    FAILS(hipErrorInvalidImage, hipModuleLoadData(&module, at_the_edge(image.substr(0, 300))));
  }
  while (*++paths != nullptr) FAILS(hipErrorNoBinaryForGpu, hipModuleLoad(&module, *paths));
}
