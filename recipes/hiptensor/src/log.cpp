#include "log.hpp"

#include <stdio_ext.h>

#include <atomic>
#include <bit>
#include <cstdio>
#include <mutex>

#include "call.hpp"
#include "environment.hpp"

namespace rocsmith::tensor {
namespace {

struct Logger {
  std::atomic_int32_t mask = environment().logMask;
  std::atomic_bool isDisabled = false;
  std::atomic<hiptensorLoggerCallback_t> callback = nullptr;

  std::mutex fileMutex;
  std::FILE* file = stdout;
  bool ownsFile = false;
};

Logger& logger() {
  static Logger only;
  return only;
}

const char* levelName(hiptensorLogLevel_t level) {
  switch (level) {
    case HIPTENSOR_LOG_LEVEL_ERROR:
      return "error";
    case HIPTENSOR_LOG_LEVEL_PERF_TRACE:
      return "performance";
    case HIPTENSOR_LOG_LEVEL_PERF_HINT:
      return "hint";
    case HIPTENSOR_LOG_LEVEL_HEURISTICS_TRACE:
      return "heuristics";
    default:
      return "call";
  }
}

void writeToFile(hiptensorLogLevel_t level, const char* function, const char* message) {
  const std::scoped_lock lock(logger().fileMutex);
  std::fprintf(logger().file, "rocsmith-tensor %s: %s: %s\n", levelName(level), function, message);
  std::fflush(logger().file);
}

void passToCallback(hiptensorLogLevel_t level, const char* function, const char* message) {
  // A callback that calls the library would otherwise be called for its own calls, without end.
  thread_local bool isInCallback = false;
  const hiptensorLoggerCallback_t callback = logger().callback;
  if (callback == nullptr || isInCallback) return;
  isInCallback = true;
  callback(level, function, message);
  isInCallback = false;
}

void replaceFile(std::FILE* file, bool ownsFile) {
  const std::scoped_lock lock(logger().fileMutex);
  if (logger().ownsFile) std::fclose(logger().file);
  logger().file = file;
  logger().ownsFile = ownsFile;
}

[[noreturn]] void returnToStdout(const std::string& why) {
  replaceFile(stdout, false);
  throw Refusal(HIPTENSOR_STATUS_IO_ERROR, why);
}

}  // namespace

bool isLogged(hiptensorLogLevel_t level) {
  return (logger().mask & level) != 0 && !logger().isDisabled;
}

void log(hiptensorLogLevel_t level, const char* function, const char* message) {
  if (!isLogged(level)) return;
  writeToFile(level, function, message);
  passToCallback(level, function, message);
}

}  // namespace rocsmith::tensor

using namespace rocsmith::tensor;

hiptensorStatus_t hiptensorLoggerSetLevel(hiptensorLogLevel_t level) {
  return runCall(__func__, [&] {
    const auto bits = static_cast<std::uint32_t>(level);
    requireValid(bits <= kAllLogLevels && std::popcount(bits) <= 1, "the level is unknown");
    logger().mask = level;
  });
}

hiptensorStatus_t hiptensorLoggerSetMask(int32_t mask) {
  return runCall(__func__, [&] {
    requireValid(mask >= 0 && mask <= kAllLogLevels, "the mask is outside 0 to 31");
    logger().mask = mask;
  });
}

hiptensorStatus_t hiptensorLoggerSetCallback(hiptensorLoggerCallback_t callback) {
  return runCall(__func__, [&] { logger().callback = callback; });
}

hiptensorStatus_t hiptensorLoggerSetFile(FILE* file) {
  return runCall(__func__, [&] {
    if (file == nullptr || __fwritable(file) == 0)
      returnToStdout("the file is not open for writing");
    replaceFile(file, false);
  });
}

hiptensorStatus_t hiptensorLoggerOpenFile(const char* path) {
  return runCall(__func__, [&] {
    if (path == nullptr) returnToStdout("the path is null");
    std::FILE* file = std::fopen(path, "we");
    if (file == nullptr) returnToStdout(std::string("cannot write to `") + path + "`");
    replaceFile(file, true);
  });
}

hiptensorStatus_t hiptensorLoggerForceDisable() {
  return runCall(__func__, [] { logger().isDisabled = true; });
}
