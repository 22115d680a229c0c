// Statuses: the last error, the sticky fault, and names.
#include <array>
#include <cctype>
#include <string_view>

#include "../common/unmodelled.hpp"
#include "api.hpp"

namespace rocsmith {
namespace {

thread_local hipError_t last_error = hipSuccess;
// A call that succeeds clears this. From HIP 7 on, it no longer clears the last error.
thread_local hipError_t last_status = hipSuccess;
thread_local const char* entry_point = "";
hipError_t sticky_fault = hipSuccess;

// The compiler spells an enumerator in this signature, so the names are always the header's own.
template <hipError_t code>
const char* signature() {
  return __PRETTY_FUNCTION__;
}

struct Wording {
  std::string name;
  std::string text;
};

// "hipErrorInvalidValue" reads "invalid value".
std::string in_words(std::string_view name) {
  constexpr std::string_view kPrefix = "hipError";
  if (name.substr(0, kPrefix.size()) != kPrefix) return "no error";
  std::string words;
  bool after_lower_case = false;
  for (const char letter : name.substr(kPrefix.size())) {
    if (after_lower_case && std::isupper(letter) != 0) words += ' ';
    after_lower_case = std::islower(letter) != 0;
    words += static_cast<char>(std::tolower(letter));
  }
  return words;
}

struct Wordings {
  std::map<int, Wording> by_code;

  Wordings() : Wordings(std::make_integer_sequence<int, hipErrorTbd>()) {}

  template <int... codes>
  explicit Wordings(std::integer_sequence<int, codes...> /*codes*/) {
    static constexpr std::array<const char* (*)(), sizeof...(codes)> kSignatures = {
        signature<static_cast<hipError_t>(codes)>...};
    for (int code = 0; code < hipErrorTbd; ++code) {
      const std::string_view text = kSignatures[code]();
      const size_t start = text.find("= hip");
      if (start == std::string_view::npos) continue;
      const std::string_view name = text.substr(start + 2, text.size() - start - 3);
      by_code[code] = {std::string(name), in_words(name)};
    }
  }
};

const Wording& wording(hipError_t code) {
  const auto& by_code = the<Wordings>().by_code;
  return by_code.at(by_code.count(code) == 1 ? code : hipErrorUnknown);
}

hipError_t driver_wording(hipError_t code, const char** out, const std::string& text) {
  if (out == nullptr || the<Wordings>().by_code.count(code) == 0) return hipErrorInvalidValue;
  *out = text.c_str();
  return hipSuccess;
}

}  // namespace

void detail::enter(const char* name) {
  entry_point = name;
  last_status = hipSuccess;
  if (HIP_VERSION_MAJOR < 7) last_error = hipSuccess;
  require(sticky_fault == hipSuccess, sticky_fault);
}

hipError_t detail::leave(hipError_t code) { return last_error = last_status = code; }

void poison(hipError_t code) { sticky_fault = code; }

void fail(hipError_t code, const std::string& reason) {
  say((entry_point + (": " + reason)).c_str());
  throw Failure{code};
}

void unmodelled(const std::string& what) {
  report_unmodelled((entry_point + (" with " + what)).c_str());
  throw Failure{hipErrorNotSupported};
}

void require_flags(uint64_t flags, uint64_t modelled) {
  if ((flags & ~modelled) != 0) unmodelled("flags " + hex(flags & ~modelled));
}

int refuse(const char* name) {
  report_unmodelled(name);
  return detail::leave(hipErrorNotSupported);
}

void refused(Status status, const std::string& reason) {
  const auto code = static_cast<hipError_t>(status);
  if (is_fatal(status)) poison(code);
  require(!reason.empty(), code);
  fail(code, reason);
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipPeekAtLastError() {
  const std::scoped_lock lock(the<std::recursive_mutex>());
  return sticky_fault == hipSuccess ? last_error : sticky_fault;
}

hipError_t hipGetLastError() {
  const hipError_t code = hipPeekAtLastError();
  last_error = hipSuccess;
  return code;
}

#if HIP_VERSION_MAJOR >= 6
hipError_t hipExtGetLastError() {
  const std::scoped_lock lock(the<std::recursive_mutex>());
  return sticky_fault == hipSuccess ? std::exchange(last_status, hipSuccess) : sticky_fault;
}
#endif

const char* hipGetErrorName(hipError_t code) { return wording(code).name.c_str(); }

const char* hipGetErrorString(hipError_t code) { return wording(code).text.c_str(); }

hipError_t hipDrvGetErrorName(hipError_t code, const char** name) {
  return driver_wording(code, name, wording(code).name);
}

hipError_t hipDrvGetErrorString(hipError_t code, const char** text) {
  return driver_wording(code, text, wording(code).text);
}
