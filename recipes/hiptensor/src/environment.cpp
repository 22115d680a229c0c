#include "environment.hpp"

#include <strings.h>

#include <cstdio>
#include <cstdlib>

#include "log.hpp"

namespace rocsmith::tensor {
namespace {

const char* variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): each is read once, and nothing here sets any variable.
  return std::getenv(name);
}

bool readIsColumnMajor() {
  const char* text = variable("HIPTENSOR_DEFAULT_STRIDES_COL_MAJOR");
  return text == nullptr || strcasecmp(text, "on") == 0 || strcasecmp(text, "1") == 0;
}

std::int32_t readLogMask() {
  const char* text = variable("ROCSMITH_TENSOR_LOG_MASK");
  if (text == nullptr) return HIPTENSOR_LOG_LEVEL_OFF;
  char* end = nullptr;  // NOLINT(misc-const-correctness): `strtol` takes no pointer to const.
  const long mask = std::strtol(text, &end, 10);
  if (*end == '\0' && mask >= 0 && mask <= kAllLogLevels) return static_cast<std::int32_t>(mask);
  std::fputs("rocsmith-tensor: ROCSMITH_TENSOR_LOG_MASK must be from 0 to 31\n", stderr);
  return HIPTENSOR_LOG_LEVEL_ERROR;
}

}  // namespace

const Environment& environment() {
  static const Environment only = {.isColumnMajor = readIsColumnMajor(), .logMask = readLogMask()};
  return only;
}

}  // namespace rocsmith::tensor
