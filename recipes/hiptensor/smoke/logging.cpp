// Checks which messages the log selects, and where it sends them.
#include <memory>

#include "fixture.hpp"
#include "groups.hpp"

namespace {

// Logs a message of each kind.
void logEveryKind() {
  const smoke::DeviceArray input(smoke::numbers<float>(16)), output(smoke::numbers<float>(16));
  const float alpha = 1;
  hiptensorPlan_t plan = smallProduct().plan();
  REQUIRE(hiptensorContract(handle(), plan, &alpha, input.data(), input.data(), nullptr, nullptr,
                            output.data(), nullptr, 0, nullptr));
  REQUIRE(hiptensorDestroyPlan(plan));
  hiptensorCreate(nullptr);
}

void checkLevels() {
  const std::map<hiptensorLogLevel_t, std::string> messages = {
      {HIPTENSOR_LOG_LEVEL_ERROR, "1 hiptensorCreate: "},
      {HIPTENSOR_LOG_LEVEL_PERF_TRACE,
       "2 hiptensorContract: scale f32 any, 3x2x5, 60 operations, 124 bytes"},
      {HIPTENSOR_LOG_LEVEL_PERF_HINT, "4 hiptensorCreatePlan: "},
      {HIPTENSOR_LOG_LEVEL_HEURISTICS_TRACE, "8 hiptensorCreatePlan: bilinear f32 any"},
      {HIPTENSOR_LOG_LEVEL_API_TRACE, "16 hiptensorDestroyPlan: "},
  };
  for (const auto& [selected, unused] : messages) {
    captureLog(HIPTENSOR_LOG_LEVEL_OFF);
    REQUIRE(hiptensorLoggerSetLevel(selected));
    logEveryKind();
    for (const auto& [level, message] : messages) {
      expect(wasLogged(message) == (level == selected), "the wrong messages came: " + captured);
    }
  }
  captureLog(HIPTENSOR_LOG_LEVEL_ERROR);
  expectRefusal(kInvalid, "outside 0 to 31", hiptensorLoggerSetMask(32));
  expectRefusal(kInvalid, "outside 0 to 31", hiptensorLoggerSetMask(-1));
}

// Makes a call fail, and checks that the first line of `file` then says so.
void expectErrorIn(std::FILE* file) {
  hiptensorCreate(nullptr);
  std::array<char, 100> line{};
  const bool hasLine =
      std::fseek(file, 0, SEEK_SET) == 0 && std::fgets(line.data(), line.size(), file) != nullptr;
  expect(
      hasLine && std::string(line.data()).starts_with("rocsmith-tensor error: hiptensorCreate: "),
      "the log is not in its file");
}

void checkFiles() {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const char* path = "tensor.log";
  const auto ioError = HIPTENSOR_STATUS_IO_ERROR;
  captureLog(HIPTENSOR_LOG_LEVEL_ERROR);

  REQUIRE(hiptensorLoggerOpenFile(path));
  const File readOnly(std::fopen(path, "r"), std::fclose);
  const File writable(std::tmpfile(), std::fclose);
  if (!readOnly || !writable) throw std::runtime_error("cannot open the files for the log");
  expectErrorIn(readOnly.get());
  REQUIRE(hiptensorLoggerSetFile(writable.get()));
  expectErrorIn(writable.get());

  expectRefusal(ioError, "not open for writing", hiptensorLoggerSetFile(readOnly.get()));
  expectRefusal(ioError, "not open for writing", hiptensorLoggerSetFile(nullptr));
  expectRefusal(ioError, "cannot write to", hiptensorLoggerOpenFile("missing/tensor.log"));
  expectRefusal(ioError, "is null", hiptensorLoggerOpenFile(nullptr));
  std::remove(path);
}

void checkCallbackThatCallsTheLibrary() {
  static int calls = 0;
  REQUIRE(hiptensorLoggerSetCallback([](std::int32_t, const char*, const char*) {
    ++calls;
    hiptensorCreate(nullptr);
  }));
  hiptensorCreate(nullptr);
  REQUIRE(hiptensorLoggerSetCallback(nullptr));
  hiptensorCreate(nullptr);
  expect(calls == 1, "the callback did not run exactly once");
}

void checkDisabling() {
  REQUIRE(hiptensorLoggerForceDisable());
  captureLog(HIPTENSOR_LOG_LEVEL_ERROR);
  hiptensorCreate(nullptr);
  expect(captured.empty(), "a disabled log wrote " + captured);
}

}  // namespace

void checkLogging() {
  checkLevels();
  checkFiles();
  checkCallbackThatCallsTheLibrary();
  checkDisabling();
}
