// Uses each GPU, then the first two together. With an argument, it leaves out peer access.
#include "check.hpp"

namespace {

__device__ int counter = 5;

__global__ void report(int* out) {
  out[0] = warpSize;
  out[1] = counter++;
}

void use_alone(int device) {
  OK(hipSetDevice(device));
  hipDeviceProp_t properties;
  char address[13];
  int found = -1;
  OK(hipGetDeviceProperties(&properties, device));
  OK(hipDeviceGetPCIBusId(address, sizeof address, device));
  OK(hipDeviceGetByPCIBusId(&found, address));
  FAILS(hipErrorInvalidValue, hipDeviceGetPCIBusId(address, 12, device));
  CHECK(found == device);

  // Each has its own memory, its own code and its own copy of a variable.
  size_t free = 0, total = 0;
  OK(hipMemGetInfo(&free, &total));
  CHECK(free == total);
  int* out = upload({0, 0});
  report<<<1, 1>>>(out);
  CHECK(download(out, 2) == Ints{properties.warpSize, 5});
  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, out));
  CHECK(attributes.device == device);
  std::printf("%s has waves of %d\n", properties.gcnArchName, properties.warpSize);
}

void use_together(bool with_access) {
  hipStream_t stream;
  hipEvent_t event;
  OK(hipSetDevice(1));
  int* second = upload({20});
  OK(hipStreamCreate(&stream));
  OK(hipSetDevice(0));
  int* first = upload({10});
  OK(hipEventCreate(&event));
  FAILS(hipErrorInvalidHandle, hipEventRecord(event, stream));

  // A launch goes to its stream's device, and a copy needs no peer access.
  CHECK(hipGetStreamDeviceId(stream) == 1 && hipGetStreamDeviceId(nullptr) == 0);
  add<<<1, 1, 0, stream>>>(second, second, 1);
  OK(hipStreamSynchronize(stream));
  OK(hipMemcpyPeer(first, 0, second, 1, sizeof(int)));
  CHECK(download(first, 1)[0] == 21);

  int can = 0;
  OK(hipDeviceCanAccessPeer(&can, 0, 1));
  CHECK(can == 1);
  FAILS(hipErrorInvalidDevice, hipDeviceEnablePeerAccess(0, 0));
  FAILS(hipErrorPeerAccessNotEnabled, hipDeviceDisablePeerAccess(1));
  OK(hipDeviceEnablePeerAccess(1, 0));
  FAILS(hipErrorPeerAccessAlreadyEnabled, hipDeviceEnablePeerAccess(1, 0));
  if (!with_access) OK(hipDeviceDisablePeerAccess(1));
  add<<<1, 1>>>(second, first, 100);
  CHECK(hipDeviceSynchronize() == (with_access ? hipSuccess : hipErrorIllegalAddress));
  if (!with_access) return;

  // A reset spares the other device.
  OK(hipDeviceReset());
  CHECK(download(second, 1)[0] == 121);
  FAILS(hipErrorInvalidValue, hipFree(first));
}

}  // namespace

int main(int count, char** /*arguments*/) {
  int devices = 0;
  OK(hipGetDeviceCount(&devices));
  for (int device = 0; device < devices; ++device) use_alone(device);
  FAILS(hipErrorInvalidDevice, hipSetDevice(devices));
  use_together(count == 1);
}
