#pragma once

#include <hip/hip_runtime_api.h>

namespace rocsmith {

// What a program has set for one device.
struct Settings {
  unsigned flags = hipDeviceScheduleAuto;
  size_t stack_bytes = 1024;
  // The heap grows beyond this, as in HIP, so the value is only reported.
  size_t initial_heap_bytes = size_t{8} << 20;
};

Settings& settings(int device);

// What the simulator does not have, such as clocks, caches and textures, is zero.
hipDeviceProp_t properties(int device);

}  // namespace rocsmith
