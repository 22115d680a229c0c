// A plan preference. It holds nothing, because the tensors' layout alone decides the kernel.
#pragma once

#include <hiptensor/hiptensor_types.h>

struct hiptensorPlanPreference {};

namespace rocsmith::tensor {

// Refuses a preference that does not exist. Null stands for the default one.
void checkOptionalPreference(hiptensorPlanPreference_t preference);

}  // namespace rocsmith::tensor
