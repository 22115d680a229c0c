#include "log.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace rocsmith::tensor {
namespace {

constexpr std::array<const char*, 4> kLevels = {"off", "errors", "metrics", "calls"};

int firstLevel() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): it is read once, and nothing here sets any variable.
  const char* wanted = std::getenv("ROCSMITH_TENSOR_LOG");
  if (wanted == nullptr || *wanted == '\0') return ROCSMITH_TENSOR_LOG_OFF;
  for (std::size_t level = 0; level < kLevels.size(); ++level) {
    if (std::string_view(wanted) == kLevels[level]) return static_cast<int>(level);
  }
  std::fputs("rocsmith-tensor: ROCSMITH_TENSOR_LOG is off, errors, metrics or calls\n", stderr);
  return ROCSMITH_TENSOR_LOG_ERRORS;
}

struct Logger {
  std::atomic_int level = firstLevel();
  std::mutex mutex;
  std::pair<rocsmith_tensor_log_callback, void*> sink;
};

Logger& logger() {
  static Logger only;
  return only;
}

}  // namespace

bool isLogged(rocsmith_tensor_log_level level) { return level <= logger().level; }

void log(rocsmith_tensor_log_level level, const std::string& line) {
  if (!isLogged(level)) return;
  // The callback runs without the lock, so that it may call the library.
  const auto [callback, context] = [] {
    const std::scoped_lock lock(logger().mutex);
    return logger().sink;
  }();
  if (callback != nullptr) {
    callback(level, line.c_str(), context);
  } else {
    std::fprintf(stderr, "rocsmith-tensor %s: %s\n", kLevels.at(level), line.c_str());
  }
}

}  // namespace rocsmith::tensor

void rocsmith_tensor_log_set_level(rocsmith_tensor_log_level level) {
  rocsmith::tensor::logger().level = level;
}

void rocsmith_tensor_log_set_callback(rocsmith_tensor_log_callback callback, void* context) {
  auto& logger = rocsmith::tensor::logger();
  const std::scoped_lock lock(logger.mutex);
  logger.sink = {callback, context};
}
