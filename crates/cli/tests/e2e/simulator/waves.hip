// A sum and a scan across the wave, as AMD's device library makes them from moves between lanes.

#include <hip/hip_runtime.h>

__device__ unsigned wave_sum(unsigned value) asm("__ockl_wfred_add_u32");
__device__ unsigned wave_scan(unsigned value, bool inclusive) asm("__ockl_wfscan_add_u32");

extern "C" __global__ void k(const unsigned* inputs, unsigned* outputs) {
  const size_t item = threadIdx.x;
  outputs[2 * item] = wave_sum(inputs[item]);
  outputs[(2 * item) + 1] = wave_scan(inputs[item], false);
}
