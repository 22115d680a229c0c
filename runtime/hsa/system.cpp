// Starting and stopping the runtime, and its statuses.
#include <array>

#include "../common/unmodelled.hpp"
#include "api.hpp"

namespace rocsmith {
namespace {

thread_local const char* entry_point = "";
// How many calls of hsa_init have not been matched by one of hsa_shut_down.
uint64_t users = 0;

const char* wording(hsa_status_t status) {
  switch (status) {
    case HSA_STATUS_SUCCESS:
      return "success";
    case HSA_STATUS_INFO_BREAK:
      return "the callback ended the iteration";
    case HSA_STATUS_ERROR:
      return "the simulator cannot do that";
    case HSA_STATUS_ERROR_INVALID_ARGUMENT:
      return "invalid argument";
    case HSA_STATUS_ERROR_INVALID_ALLOCATION:
      return "invalid allocation";
    case HSA_STATUS_ERROR_INVALID_AGENT:
      return "invalid agent";
    case HSA_STATUS_ERROR_INVALID_REGION:
      return "invalid region";
    case HSA_STATUS_ERROR_INVALID_QUEUE:
      return "invalid queue";
    case HSA_STATUS_ERROR_OUT_OF_RESOURCES:
      return "out of memory";
    case HSA_STATUS_ERROR_NOT_INITIALIZED:
      return "hsa_init has not been called";
    case HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS:
      return "the code object is for another GPU";
    case HSA_STATUS_ERROR_INVALID_CODE_OBJECT:
      return "invalid code object";
    case HSA_STATUS_ERROR_INVALID_EXECUTABLE:
      return "invalid executable";
    case HSA_STATUS_ERROR_FROZEN_EXECUTABLE:
      return "the executable is frozen";
    case HSA_STATUS_ERROR_INVALID_SYMBOL_NAME:
      return "no symbol has that name";
    case HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL:
      return "invalid symbol";
    default:
      return nullptr;
  }
}

hsa_status_t in_terms_of_hsa(Status status) {
  switch (status) {
    case Status::kInvalidValue:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    case Status::kOutOfMemory:
      return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    case Status::kInvalidImage:
      return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
    case Status::kNoBinaryForGpu:
      return HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
    case Status::kNotFound:
      return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
    default:
      return HSA_STATUS_ERROR;
  }
}

}  // namespace

void detail::enter(const char* name) {
  entry_point = name;
  require(users != 0 || std::strcmp(name, "hsa_init") == 0, HSA_STATUS_ERROR_NOT_INITIALIZED);
}

void refused(Status status, const std::string& reason) {
  if (!reason.empty()) say((entry_point + (": " + reason)).c_str());
  throw Failure{in_terms_of_hsa(status)};
}

void unmodelled(const std::string& what) {
  report_unmodelled((entry_point + (" with " + what)).c_str());
  throw Failure{HSA_STATUS_ERROR};
}

int refuse(const char* name) {
  report_unmodelled(name);
  return HSA_STATUS_ERROR;
}

}  // namespace rocsmith

using namespace rocsmith;

hsa_status_t hsa_init() {
  return api([] {
    machine();
    ++users;
  });
}

hsa_status_t hsa_shut_down() {
  return api([] { --users; });
}

hsa_status_t hsa_status_string(hsa_status_t status, const char** text) {
  if (text == nullptr || wording(status) == nullptr) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  *text = wording(status);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t which, void* out) {
  return api([&] {
    switch (which) {
      case HSA_SYSTEM_INFO_VERSION_MAJOR:
      case HSA_SYSTEM_INFO_VERSION_MINOR:
        return put<uint16_t>(out, 1);
      case HSA_SYSTEM_INFO_ENDIANNESS:
        return put(out, HSA_ENDIANNESS_LITTLE);
      case HSA_SYSTEM_INFO_EXTENSIONS:
        return put(out, std::array<uint8_t, 128>{});
      default:
        unmodelled("attribute " + std::to_string(which));
    }
  });
}
