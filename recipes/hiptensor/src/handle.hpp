// A handle: the GPU that the program works with.
#pragma once

#include <hiptensor/hiptensor_types.h>

struct hiptensorHandle {
  int device;
  // Whether the GPU has matrix instructions for f64.
  bool hasDouble;
};

namespace rocsmith::tensor {

// Refuses a handle that does not exist.
const hiptensorHandle& checkHandle(hiptensorHandle_t handle);

// Refuses unless `device` is this thread's current one.
void requireCurrentDevice(int device);

}  // namespace rocsmith::tensor
