// A kernel's printf and malloc. With an argument, a kernel's assertion fails.
#include <cassert>

#include "check.hpp"

namespace {

__global__ void print_formats(int* length) {
  *length =
      printf("%d%% %5.2f|%-6s|%*d|%llx|%c|%hhu\n", -7, 2.5, "text", 4, 12, 1ULL << 40, 'x', 300);
  printf("%s, and %.3s\n", "a string that is longer than the 56 bytes of a packet, by some way",
         "truncated");
}

__global__ void print_ids() {
  if (threadIdx.x % 32 < 2) printf("work-item %u of block %u\n", threadIdx.x, blockIdx.x);
}

// The heap has slabs for small blocks, and asks the host for each large one.
__global__ void allocate(int** blocks) {
  const size_t count = threadIdx.x == 0 ? 5000 : 10;
  int* block = blocks[threadIdx.x] = static_cast<int*>(malloc(count * sizeof(int)));
  block[0] = block[count - 1] = static_cast<int>(threadIdx.x);
}

__global__ void collect(int** blocks, int* sum) {
  atomicAdd(sum, *blocks[threadIdx.x]);
  free(blocks[threadIdx.x]);
}

__global__ void allocate_too_much(int* is_null) {
  void* block = malloc(size_t{1} << 45);
  *is_null = block == nullptr;
  free(block);
}

__global__ void insist(const int* value) { assert(threadIdx.x != 3 || *value == 1); }

}  // namespace

int main(int count, char** /*arguments*/) {
  int* number = upload({0});
  if (count > 1) {
    insist<<<1, 8>>>(number);
    CHECK(hipDeviceSynchronize() == hipErrorLaunchFailure);
    return 0;
  }
  print_formats<<<1, 1>>>(number);
  CHECK(download(number, 1)[0] == 39);
  print_ids<<<5, 128>>>();

  int** blocks = nullptr;
  int* sum = upload({0});
  OK(hipMalloc(&blocks, 100 * sizeof(int*)));
  allocate<<<1, 100>>>(blocks);
  collect<<<1, 100>>>(blocks, sum);
  CHECK(download(sum, 1)[0] == 4950);
  allocate_too_much<<<1, 1>>>(number);
  CHECK(download(number, 1)[0] == 1);
  insist<<<1, 8>>>(number);
  OK(hipDeviceSynchronize());
}
