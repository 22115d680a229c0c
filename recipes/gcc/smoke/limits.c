// try-limits WORKERS_A_GANG WORKERS_A_CU COMPUTE_UNITS
//
// Reads the gangs and workers that GCC compiled into the library, from the table that the library
// hands to libgomp as it is loaded. Past a limit, libgomp would silently launch fewer, and the
// result would be wrong.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct Kernel {
  const char* name;
  int gangs, workers, vectorLength;
  int scalarRegisters, vectorRegisters;
};

struct Image {
#if __GNUC__ >= 13
  uintptr_t requirements;
#endif
  const void* code;
  unsigned count;
  const struct Kernel* kernels;
};

static const struct Image* image;

// These two take the place of libgomp's.
// NOLINTBEGIN(misc-use-internal-linkage)
void GOMP_offload_register_ver(unsigned version, const void* table, int device, const void* data) {
  (void)version, (void)table, (void)device;
  image = (const struct Image*)data;
}

void GOMP_offload_unregister_ver(void) {}
// NOLINTEND(misc-use-internal-linkage)

static int exceeds(const char* what, long count, long limit) {
  printf("  %s: %ld, %s %ld\n", what, count, count > limit ? "which is more than" : "of", limit);
  return count > limit;
}

int main(int argc, char** argv) {
  if (argc != 4 || dlopen("librocsmith-openacc-gemm.so", RTLD_NOW) == NULL || image == NULL) {
    puts("no device code was registered");
    return 1;
  }
  const long perGang = strtol(argv[1], NULL, 10), perUnit = strtol(argv[2], NULL, 10);
  const long units = strtol(argv[3], NULL, 10);
  int checked = 0, faults = 0;
  for (const struct Kernel* it = image->kernels; it < image->kernels + image->count; ++it) {
    if (it->workers == 0) continue;
    printf("%s: %d gangs, %d vector registers\n", it->name, it->gangs, it->vectorRegisters);
    // A gang is one workgroup. It gets four SIMDs, each with at least 256 registers for a lane.
    const long fit = 4L * (256 / (it->vectorRegisters > 0 ? it->vectorRegisters : 1));
    faults += exceeds("workers in a gang", it->workers, perGang);
    faults += exceeds("workers that need registers", it->workers, fit);
    faults += exceeds("workers on a compute unit", (it->gangs + units - 1) / units * it->workers,
                      perUnit);
    ++checked;
  }
  if (checked == 0) puts("it has no OpenACC kernel");
  if (checked == 0 || faults != 0) return 1;
  puts("within the limits");
  return 0;
}
