#include "preference.hpp"

#include "attribute.hpp"
#include "handle.hpp"
#include "registry.hpp"

using namespace rocsmith::tensor;

namespace {

void checkPreference(hiptensorPlanPreference_t preference) {
  registry<hiptensorPlanPreference>().get(preference, "the preference");
}

void checkAlgorithm(std::int32_t algorithm) {
  requireSupported(algorithm == HIPTENSOR_ALGO_DEFAULT ||
                       algorithm == HIPTENSOR_ALGO_DEFAULT_PATIENT ||
                       algorithm == HIPTENSOR_ALGO_ACTOR_CRITIC,
                   "the algorithm is unknown");
}

// The modes of autotuning, of the cache and of JIT compilation are each 0 or 1.
void checkMode(std::int32_t mode) { requireValid(mode == 0 || mode == 1, "the mode is unknown"); }

}  // namespace

void rocsmith::tensor::checkOptionalPreference(hiptensorPlanPreference_t preference) {
  if (preference != nullptr) checkPreference(preference);
}

hiptensorStatus_t hiptensorCreatePlanPreference(hiptensorHandle_t handle,
                                                hiptensorPlanPreference_t* preference,
                                                hiptensorAlgo_t algorithm,
                                                hiptensorJitMode_t jitMode) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    requireInitialized(static_cast<const void*>(preference), "the place for the preference");
    checkAlgorithm(algorithm);
    checkMode(jitMode);
    *preference = registry<hiptensorPlanPreference>().add({});
  });
}

hiptensorStatus_t hiptensorDestroyPlanPreference(hiptensorPlanPreference_t preference) {
  return runCall(
      __func__, [&] { registry<hiptensorPlanPreference>().destroy(preference, "the preference"); });
}

hiptensorStatus_t hiptensorPlanPreferenceSetAttribute(hiptensorHandle_t handle,
                                                      hiptensorPlanPreference_t preference,
                                                      hiptensorPlanPreferenceAttribute_t attribute,
                                                      const void* value, size_t size) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    checkPreference(preference);
    switch (attribute) {
      case HIPTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE:
      case HIPTENSOR_PLAN_PREFERENCE_CACHE_MODE:
      case HIPTENSOR_PLAN_PREFERENCE_JIT:
        checkMode(readAttribute<std::int32_t>(value, size));
        break;
      case HIPTENSOR_PLAN_PREFERENCE_INCREMENTAL_COUNT:
      case HIPTENSOR_PLAN_PREFERENCE_KERNEL_RANK:
        requireValid(readAttribute<std::int32_t>(value, size) >= 0, "the value is negative");
        break;
      case HIPTENSOR_PLAN_PREFERENCE_ALGO:
        checkAlgorithm(readAttribute<std::int32_t>(value, size));
        break;
      default:
        throw Refusal(HIPTENSOR_STATUS_NOT_SUPPORTED, "a preference has no such attribute");
    }
  });
}
