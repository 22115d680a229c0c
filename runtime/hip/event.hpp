#pragma once

#include <hip/hip_runtime_api.h>

namespace rocsmith {

void record_event(hipEvent_t handle, hipStream_t stream_handle);

void destroy_events(int device);

}  // namespace rocsmith
