// The device, allocations, copies, fills and variables.
#include <string>

#include "check.hpp"

__device__ int table[4] = {1, 2, 3, 4};
__managed__ int counter = 40;

__global__ void use_variables() {
  table[0] = table[1] + table[3];
  counter += 2;
}

void device() {
  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  CHECK(std::string(properties.gcnArchName) == "gfx1100" && properties.major == 11);
  int value = 0;
  OK(hipDeviceGetAttribute(&value, hipDeviceAttributeWarpSize, 0));
  CHECK(value == 32);
  FAILS(hipErrorInvalidDevice, hipSetDevice(1));
  CHECK(std::string(hipGetErrorName(hipErrorOutOfMemory)) == "hipErrorOutOfMemory");
  CHECK(std::string(hipGetErrorString(hipErrorInvalidValue)) == "invalid value");
}

void bounds() {
  size_t before = 0, after = 0, total = 0;
  OK(hipMemGetInfo(&before, &total));
  int* small = upload({1, 2, 3});
  OK(hipMemGetInfo(&after, &total));
  CHECK(after < before);
  Ints host(4);
  FAILS(hipErrorInvalidValue, hipMemcpy(host.data(), small, 16, hipMemcpyDeviceToHost));
  FAILS(hipErrorInvalidValue, hipMemcpy(small + 1, host.data(), 12, hipMemcpyDefault));
  FAILS(hipErrorInvalidValue, hipMemcpy(small + 1, small, 12, hipMemcpyDefault));
  FAILS(hipErrorInvalidValue, hipMemset2D(small, 8, 0, 8, 2));
  FAILS(hipErrorInvalidValue, hipMemset(host.data(), 0, 4));
  FAILS(hipErrorInvalidPitchValue, hipMemcpy2D(small, 2, host.data(), 4, 4, 1, hipMemcpyDefault));
  CHECK(download(small, 3) == Ints{1, 2, 3});
  FAILS(hipErrorInvalidValue, hipFree(small + 1));
  FAILS(hipErrorInvalidValue, hipHostFree(small));
  OK(hipFree(small));
  FAILS(hipErrorInvalidValue, hipFree(small));
  FAILS(hipErrorInvalidValue, hipMemcpy(host.data(), small, 4, hipMemcpyDeviceToHost));
  FAILS(hipErrorOutOfMemory, hipMalloc(&small, total + 1));
}

void copies_and_fills() {
  int* box = upload(Ints(8));
  const Ints rows = {1, 2, 9, 3, 4, 9};
  OK(hipMemcpy2D(box + 1, 16, rows.data(), 12, 8, 2, hipMemcpyHostToDevice));
  CHECK(download(box, 8) == Ints{0, 1, 2, 0, 0, 3, 4, 0});
  OK(hipMemset2D(box + 3, 16, 0xff, 4, 2));
  OK(hipMemsetD32(box, 7, 1));
  OK(hipMemsetD16(box + 4, 1, 2));
  CHECK(download(box, 8) == Ints{7, 1, 2, -1, 0x10001, 3, 4, -1});

  // As two slices of two rows of two, copy the first column of the last row of each slice.
  int* column = upload({0, 0});
  hipMemcpy3DParms copy{};
  copy.srcPtr = make_hipPitchedPtr(box, 8, 8, 2);
  copy.srcPos = make_hipPos(0, 1, 0);
  copy.dstPtr = make_hipPitchedPtr(column, 4, 4, 1);
  copy.extent = make_hipExtent(4, 1, 2);
  copy.kind = hipMemcpyDeviceToDevice;
  OK(hipMemcpy3D(&copy));
  CHECK(download(column, 2) == Ints{2, 4});
}

// Copying bytes that were never written is no fault; only a kernel's use of them is.
void unwritten_bytes_may_be_copied() {
  int *half_written = nullptr, *copy = upload({0, 0});
  OK(hipMalloc(&half_written, 8));
  OK(hipMemset(half_written, 0, 4));
  OK(hipMemcpy(copy, half_written, 8, hipMemcpyDeviceToDevice));
  add<<<1, 1>>>(copy, copy, 5);
  CHECK(download(copy, 2)[0] == 5);
}

void host_visible() {
  int *pinned = nullptr, *managed = nullptr;
  OK(hipHostMalloc(&pinned, 4));
  OK(hipMallocManaged(&managed, 4));
  *pinned = 20;
  add<<<1, 1>>>(managed, pinned, 1);
  OK(hipDeviceSynchronize());
  CHECK(*managed == 21);
  const auto type_of = [](const void* pointer) {
    hipPointerAttribute_t attributes;
    OK(hipPointerGetAttributes(&attributes, pointer));
    return attributes.type;
  };
  CHECK(type_of(pinned) == hipMemoryTypeHost && type_of(managed) == hipMemoryTypeManaged);
  CHECK(type_of(upload({1, 2}) + 1) == hipMemoryTypeDevice);
  CHECK(type_of(&pinned) == hipMemoryTypeUnregistered);
  OK(hipHostFree(pinned));
}

void variables() {
  int value = 10;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(table), &value, 4, 4));
  use_variables<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(table), 4));
  CHECK(value == 14 && counter == 42);
  FAILS(hipErrorInvalidValue, hipMemcpyToSymbol(HIP_SYMBOL(table), &value, 4, 13));
  FAILS(hipErrorInvalidSymbol, hipMemcpyToSymbol(HIP_SYMBOL(value), &value, 4));
}

int main() {
  device();
  bounds();
  copies_and_fills();
  unwritten_bytes_may_be_copied();
  host_visible();
  variables();
}
