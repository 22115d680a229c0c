#pragma once

#include <hip/hip_runtime_api.h>

namespace rocsmith {

// What the simulator does not have, such as clocks, caches and textures, is zero.
hipDeviceProp_t properties(int device);

}  // namespace rocsmith
