// What libgomp does through the HSA runtime, beyond a plain launch. It prints what it finds.
// With an argument, a kernel goes out of bounds.
#include <omp.h>
#include <stdio.h>

enum { kLines = 1100, kSide = 4 };

#pragma omp declare target
static int counter = 5;
#pragma omp end declare target

// The queue of output holds 1,024 lines, so the kernel has to wait for the host to print some.
static void print_many_lines(void) {
#pragma omp target
  for (int i = 0; i < kLines; ++i) puts("from the GPU");
}

static void use_each_gpu(void) {
  for (int gpu = 0; gpu < omp_get_num_devices(); ++gpu) {
    int seen = 0, is_host = 1;
#pragma omp target device(gpu) map(from : seen, is_host) nowait
    seen = counter++, is_host = omp_is_initial_device();
#pragma omp taskwait
    printf("GPU %d: counter %d, host %d\n", gpu, seen, is_host);
  }
}

static void add_up(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) reduction(+ : sum) map(tofrom : sum)
  for (int i = 0; i < 1000; ++i) sum += i;
  printf("the reduction gives %d\n", sum);
}

// Copies the middle of a square to the corner of one on the GPU.
static void copy_rectangle(void) {
  int square[kSide * kSide];
  for (int i = 0; i < kSide * kSide; ++i) square[i] = i;
  int* copy = omp_target_alloc(sizeof square, 0);
  const size_t part[] = {2, 2}, corner[] = {0, 0}, middle[] = {1, 1}, whole[] = {kSide, kSide};
  omp_target_memcpy_rect(copy, square, sizeof(int), 2, part, corner, middle, whole, whole, 0,
                         omp_get_initial_device());
  int sum = 0;
#pragma omp target is_device_ptr(copy) map(from : sum)
  sum = copy[0] + copy[1] + copy[kSide] + copy[kSide + 1];
  omp_target_free(copy, 0);
  printf("the rectangle adds up to %d\n", sum);
}

int main(int count, char** arguments) {
  (void)arguments;
  if (count > 1) {
    int* one = omp_target_alloc(sizeof(int), 0);
#pragma omp target is_device_ptr(one)
    one[1] = 0;
  }
  print_many_lines();
  use_each_gpu();
  add_up();
  copy_rectangle();
  return 0;
}
