// Does the wrong thing that its argument names, and exits with 0 all the same.
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <string>

#include "check.hpp"

extern "C" __global__ void out_of_bounds(int* out, const int*) { out[threadIdx.x + 1] = 1; }

extern "C" __global__ void never_written(int* out, const int* fresh) {
  out[threadIdx.x] = fresh[threadIdx.x] * 2;
}

extern "C" __global__ void lds_race(int* out, const int*) {
  __shared__ int shared[64];
  shared[threadIdx.x] = 0;
  __syncthreads();
  shared[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = shared[63 - threadIdx.x];
}

extern "C" __global__ void endless(int* out, const int*) {
  while (*static_cast<volatile int*>(out) == 0) {
  }
}

extern "C" __global__ void missing_wait(int* out, const int*) {
  int value;
  asm volatile("global_load_b32 %0, %1, off\n v_add_nc_u32 %0, 1, %0" : "=&v"(value) : "v"(out));
  out[threadIdx.x] = value;
}

void unmodelled() {
  int value = 0;
  hipEvent_t event;
  hipIpcMemHandle_t shared;
  FAILS(hipErrorNotSupported, hipIpcGetMemHandle(&shared, &value));
  FAILS(hipErrorNotSupported, hipEventCreateWithFlags(&event, hipEventInterprocess));
  FAILS(hipErrorNotSupported, hipDeviceGetAttribute(&value, hipDeviceAttributeClockRate, 0));
}

// For a build that has no code for the GPU.
void other_target() {
  add<<<1, 1>>>(nullptr, nullptr, 0);
  CHECK(hipGetLastError() == hipErrorInvalidDeviceFunction);
  OK(hipDeviceSynchronize());
}

void fork_too_late() {
  int* value = upload({1});
  int status = -1;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread.
  if (fork() == 0) std::exit(hipMemset(value, 0, 4) == hipErrorNoDevice ? 0 : 1);
  CHECK(wait(&status) > 0 && status == 0 && download(value, 1)[0] == 1);
}

int main(int /*count*/, char** arguments) {
  const std::map<std::string, void (*)()> mistakes = {
      {"unmodelled", unmodelled}, {"other_target", other_target}, {"fork", fork_too_late}};
  if (mistakes.count(arguments[1]) == 1) return mistakes.at(arguments[1])(), 0;

  const std::map<std::string, void (*)(int*, const int*)> kernels = {
      {"out_of_bounds", out_of_bounds},
      {"never_written", never_written},
      {"lds_race", lds_race},
      {"endless", endless},
      {"missing_wait", missing_wait}};
  int* fresh = nullptr;  // NOLINT(misc-const-correctness): hipMalloc writes it.
  OK(hipMalloc(&fresh, 256));
  kernels.at(arguments[1])<<<1, 64>>>(upload(Ints(64)), fresh);
  const hipError_t fault = hipDeviceSynchronize();
  CHECK(fault != hipSuccess && hipGetLastError() == fault && hipMalloc(&fresh, 4) == fault);
  std::printf("%s\n", hipGetErrorName(fault));
}
