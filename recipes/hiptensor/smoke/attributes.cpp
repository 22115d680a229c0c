// Checks what the library says of its objects and of itself.
#include "fixture.hpp"
#include "groups.hpp"

namespace {

template <class Value>
Value attributeOf(hiptensorOperationDescriptor_t operation,
                  hiptensorOperationDescriptorAttribute_t attribute) {
  Value value{};
  REQUIRE(hiptensorOperationDescriptorGetAttribute(handle(), operation, attribute, &value,
                                                   sizeof value));
  return value;
}

void checkOperation(hiptensorOperationDescriptor_t operation) {
  expect(attributeOf<hiptensorDataType_t>(operation, HIPTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE) ==
             HIPTENSOR_R_32F,
         "the scalars are not f32");
  expect(attributeOf<float>(operation, HIPTENSOR_OPERATION_DESCRIPTOR_FLOPS) == 2 * 2 * 3 * 5,
         "the operations are miscounted");
  expect(attributeOf<float>(operation, HIPTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES) ==
             4 * (10 + 15 + 6 + 6),
         "the bytes are miscounted");

  const std::uint32_t tag = 7;
  const auto set = [&](hiptensorOperationDescriptorAttribute_t attribute, const void* value,
                       std::size_t size) {
    return hiptensorOperationDescriptorSetAttribute(handle(), operation, attribute, value, size);
  };
  REQUIRE(set(HIPTENSOR_OPERATION_DESCRIPTOR_TAG, &tag, sizeof tag));
  expect(attributeOf<std::uint32_t>(operation, HIPTENSOR_OPERATION_DESCRIPTOR_TAG) == tag,
         "the tag is lost");
  expectRefusal(kInvalid, "4 bytes, not 2", set(HIPTENSOR_OPERATION_DESCRIPTOR_TAG, &tag, 2));
  expectRefusal(kInvalid, "is null", set(HIPTENSOR_OPERATION_DESCRIPTOR_TAG, nullptr, sizeof tag));
  expectRefusal(kNotSupported, "only the tag",
                set(HIPTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT, &tag, sizeof tag));
}

void checkPreference(hiptensorPlanPreference_t preference) {
  const auto set = [&](hiptensorPlanPreferenceAttribute_t attribute, std::int32_t value) {
    return hiptensorPlanPreferenceSetAttribute(handle(), preference, attribute, &value,
                                               sizeof value);
  };
  REQUIRE(set(HIPTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE, HIPTENSOR_AUTOTUNE_MODE_INCREMENTAL));
  REQUIRE(set(HIPTENSOR_PLAN_PREFERENCE_INCREMENTAL_COUNT, 4));
  REQUIRE(set(HIPTENSOR_PLAN_PREFERENCE_ALGO, HIPTENSOR_ALGO_DEFAULT_PATIENT));
  expectRefusal(kNotSupported, "algorithm is unknown", set(HIPTENSOR_PLAN_PREFERENCE_ALGO, 3));
  expectRefusal(kInvalid, "mode is unknown", set(HIPTENSOR_PLAN_PREFERENCE_CACHE_MODE, 2));
  expectRefusal(kInvalid, "negative", set(HIPTENSOR_PLAN_PREFERENCE_KERNEL_RANK, -1));
}

void checkWorkspace(hiptensorOperationDescriptor_t operation,
                    hiptensorPlanPreference_t preference) {
  std::uint64_t estimate = 1;
  REQUIRE(hiptensorEstimateWorkspaceSize(handle(), operation, preference, HIPTENSOR_WORKSPACE_MAX,
                                         &estimate));
  hiptensorPlan_t plan = nullptr;
  REQUIRE(hiptensorCreatePlan(handle(), &plan, operation, preference, estimate));
  std::uint64_t required = 1;
  REQUIRE(hiptensorPlanGetAttribute(handle(), plan, HIPTENSOR_PLAN_REQUIRED_WORKSPACE, &required,
                                    sizeof required));
  REQUIRE(hiptensorDestroyPlan(plan));
  expect(estimate == 0 && required == 0, "a workspace is needed");
}

void checkNamesAndVersions() {
  expect(std::string(hiptensorGetErrorString(kInvalid)) == "HIPTENSOR_STATUS_INVALID_VALUE",
         "a status has the wrong name");
  expect(hiptensorGetVersion() == 2002000, "the version is not 2.2.0");
  int version = 0;
  REQUIRE(hipRuntimeGetVersion(&version));
  expect(hiptensorGetHiprtVersion() == version, "the runtime's version is wrong");
}

}  // namespace

void checkAttributes() {
  captureLog(HIPTENSOR_LOG_LEVEL_ERROR);
  hiptensorOperationDescriptor_t operation = nullptr;
  REQUIRE(smallProduct().create(&operation));
  hiptensorPlanPreference_t preference = nullptr;
  REQUIRE(hiptensorCreatePlanPreference(handle(), &preference, HIPTENSOR_ALGO_ACTOR_CRITIC,
                                        HIPTENSOR_JIT_MODE_NONE));
  checkOperation(operation);
  checkPreference(preference);
  checkWorkspace(operation, preference);
  checkNamesAndVersions();
  REQUIRE(hiptensorDestroyPlanPreference(preference));
  REQUIRE(hiptensorDestroyOperationDescriptor(operation));
}
