// What the test programs share. A program exits with 3 at its first mismatch.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void check(bool holds, const char* text, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s; last error %s\n", line, text,
               hipGetErrorName(hipPeekAtLastError()));
  std::_Exit(3);
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define OK(...) CHECK((__VA_ARGS__) == hipSuccess)
// The status is also the thread's last error, until that is read.
#define FAILS(code, ...) \
  CHECK((__VA_ARGS__) == (code) && hipGetLastError() == (code) && hipGetLastError() == hipSuccess)

using Ints = std::vector<int>;

inline int* upload(const Ints& values) {
  int* device = nullptr;
  OK(hipMalloc(&device, values.size() * sizeof(int)));
  OK(hipMemcpy(device, values.data(), values.size() * sizeof(int), hipMemcpyHostToDevice));
  return device;
}

inline Ints download(const int* device, size_t count) {
  Ints values(count, -1);
  OK(hipMemcpy(values.data(), device, count * sizeof(int), hipMemcpyDeviceToHost));
  return values;
}

extern "C" __global__ void add(int* to, const int* from, int amount) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i] + amount;
}
