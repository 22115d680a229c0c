// Host memory that kernels use at its own address. With an argument, a kernel goes past its end.
#include <sys/mman.h>

#include "check.hpp"

int main(int count, char** /*arguments*/) {
  // Only the middle two are registered.
  Ints values = {1, 2, 3, 4};
  int* middle = &values[1];
  OK(hipHostRegister(middle, 2 * sizeof(int), hipHostRegisterMapped));
  int* device = nullptr;
  OK(hipHostGetDevicePointer(reinterpret_cast<void**>(&device), middle, 0));
  if (count > 1) {
    add<<<1, 3>>>(device, device, 10);
    CHECK(hipDeviceSynchronize() == hipErrorIllegalAddress);
    return 0;
  }

  add<<<1, 2>>>(device, device, 10);
  OK(hipDeviceSynchronize());
  values[2] = 100;
  add<<<1, 2>>>(device, device, 10);
  OK(hipDeviceSynchronize());
  CHECK(values == Ints{1, 22, 110, 4});

  // A kernel can read pages that nothing may write.
  void* zeros = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(hipHostRegister(zeros, 4096, hipHostRegisterDefault));
  add<<<1, 2>>>(device, static_cast<const int*>(zeros), 7);
  CHECK(download(device, 2) == Ints{7, 7});
  OK(hipHostUnregister(zeros));
  munmap(zeros, 4096);
  FAILS(hipErrorInvalidValue, hipHostRegister(zeros, 4096, hipHostRegisterDefault));

  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, middle + 1));
  CHECK(attributes.type == hipMemoryTypeHost && attributes.hostPointer == middle + 1);
  FAILS(hipErrorInvalidValue, hipHostFree(middle));
  FAILS(hipErrorInvalidValue, hipHostRegister(values.data(), 0, 0));
  FAILS(hipErrorInvalidValue, hipHostRegister(values.data(), 4, 16));
  OK(hipHostUnregister(middle));
  FAILS(hipErrorHostMemoryNotRegistered, hipHostUnregister(middle));
}
