// The log of the process.
#pragma once

#include <hiptensor/hiptensor_types.h>

#include <cstdint>

namespace rocsmith::tensor {

// The mask that selects every kind of message.
constexpr std::int32_t kAllLogLevels = (2 * HIPTENSOR_LOG_LEVEL_API_TRACE) - 1;

bool isLogged(hiptensorLogLevel_t level);

// `function` is the one of the C interface that the program called.
void log(hiptensorLogLevel_t level, const char* function, const char* message);

}  // namespace rocsmith::tensor
