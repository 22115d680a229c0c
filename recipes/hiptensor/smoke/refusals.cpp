// Checks the status of each kind of misuse, and of each feature that the library lacks.
#include "fixture.hpp"
#include "groups.hpp"

namespace {

void checkHandles() {
  expectRefusal(kInvalid, "is null", hiptensorCreate(nullptr));
  expectRefusal(kNotInitialized, "the handle is null", hiptensorHandleResizePlanCache(nullptr, 1));
  hiptensorHandle_t destroyed = nullptr;
  REQUIRE(hiptensorCreate(&destroyed));
  REQUIRE(hiptensorHandleResizePlanCache(destroyed, 1));
  REQUIRE(hiptensorDestroy(destroyed));
  expectRefusal(kNotInitialized, "was destroyed", hiptensorHandleResizePlanCache(destroyed, 1));
  expectRefusal(kNotInitialized, "was destroyed", hiptensorDestroy(destroyed));
  REQUIRE(hiptensorDestroy(nullptr));
}

hiptensorStatus_t describe(const std::vector<std::int64_t>& extents,
                           const std::vector<std::int64_t>& strides = {},
                           hiptensorDataType_t type = HIPTENSOR_R_32F) {
  hiptensorTensorDescriptor_t tensor = nullptr;
  const hiptensorStatus_t status =
      hiptensorCreateTensorDescriptor(handle(), &tensor, extents.size(), extents.data(),
                                      strides.empty() ? nullptr : strides.data(), type, 1);
  expect(tensor == nullptr, "a refused tensor has a descriptor");
  return status;
}

void checkTensors() {
  expectRefusal(kInvalid, "is empty", describe({4, 0}));
  expectRefusal(kInvalid, "negative stride", describe({4, 4}, {1, -4}));
  expectRefusal(kNotSupported, "2 GiB", describe({2, 1 << 29}));
  expectRefusal(kNotSupported, "2 GiB", describe({INT64_MAX, INT64_MAX}));
  expectRefusal(kNotSupported, "2 GiB", describe({2, 2}, {1, INT64_MAX}));
  expectRefusal(kNotSupported, "64 modes", describe(std::vector<std::int64_t>(65, 1)));
  expectRefusal(kNotSupported, "f32 or f64", describe({4}, {}, HIPTENSOR_R_16F));
  expectRefusal(kNotSupported, "f32 or f64", describe({4}, {}, HIPTENSOR_C_32F));
  hiptensorTensorDescriptor_t tensor = nullptr;
  expectRefusal(
      kInvalid, "extents are null",
      hiptensorCreateTensorDescriptor(handle(), &tensor, 2, nullptr, nullptr, HIPTENSOR_R_32F, 1));
  expectRefusal(
      kInvalid, "is null",
      hiptensorCreateTensorDescriptor(handle(), nullptr, 0, nullptr, nullptr, HIPTENSOR_R_32F, 1));
}

hiptensorStatus_t create(const Contraction& contraction) {
  hiptensorOperationDescriptor_t operation = nullptr;
  const hiptensorStatus_t status = contraction.create(&operation);
  expect(operation == nullptr, "a refused contraction has a descriptor");
  return status;
}

Layout layoutOf(const std::string& letters, std::int64_t extentOfK = 4) {
  return {letters, {{'m', 2}, {'n', 3}, {'o', 2}, {'p', 2}, {'u', 5}, {'k', extentOfK}}};
}

hiptensorStatus_t create(const std::string& a, const std::string& b, const std::string& d) {
  return create({.a = layoutOf(a), .b = layoutOf(b), .c = layoutOf(d), .d = layoutOf(d)});
}

void checkModes() {
  expectRefusal(kInvalid, "comes twice", create("mmk", "ku", "mu"));
  expectRefusal(kInvalid, "only one of A, B and D", create("mnk", "ku", "mu"));
  expectRefusal(kNotSupported, "in all of", create("mk", "mk", "m"));
  expectRefusal(kNotSupported, "more than 3 modes", create("mnopk", "ku", "ponmu"));
  const Layout a = layoutOf("mk"), b = layoutOf("ku"), d = layoutOf("mu");
  expectRefusal(kInvalid, "different extents",
                create({.a = a, .b = layoutOf("ku", 5), .c = d, .d = d}));
  expectRefusal(kInvalid, "only one of C and D",
                create({.a = a, .b = b, .c = layoutOf("m"), .d = d}));
  Layout overlapping = d;
  overlapping.strides = {1, 1};
  expectRefusal(kInvalid, "overlap", create({.a = a, .b = b, .c = d, .d = overlapping}));
}

void checkOperations() {
  Contraction contraction = smallProduct();
  expectRefusal(kNotInitialized, "is null", contraction.create(nullptr));
  contraction.operatorA = HIPTENSOR_OP_SQRT;
  expectRefusal(kNotSupported, "not the identity", create(contraction));
  for (const auto compute : {HIPTENSOR_COMPUTE_DESC_16F, HIPTENSOR_COMPUTE_DESC_64F}) {
    contraction = smallProduct();
    contraction.compute = compute;
    expectRefusal(kNotSupported, "compute type", create(contraction));
  }

  hiptensorTensorDescriptor_t tensor = contraction.a.describe();
  const auto createWith = [&](hiptensorTensorDescriptor_t a) {
    const auto identity = HIPTENSOR_OP_IDENTITY;
    hiptensorOperationDescriptor_t operation = nullptr;
    return hiptensorCreateContraction(handle(), &operation, a, nullptr, identity, tensor, nullptr,
                                      identity, nullptr, nullptr, identity, tensor, nullptr,
                                      HIPTENSOR_COMPUTE_DESC_32F);
  };
  expectRefusal(kNotInitialized, "descriptor of A is null", createWith(nullptr));
  expectRefusal(kNotInitialized, "A's modes is null", createWith(tensor));
  REQUIRE(hiptensorDestroyTensorDescriptor(tensor));

  hiptensorPlan_t plan = nullptr;
  expectRefusal(kNotInitialized, "is null",
                hiptensorCreatePlan(handle(), &plan, nullptr, nullptr, 0));
}

void checkContract() {
  Contraction contraction = smallProduct();
  contraction.c.strides = {3, 1};
  hiptensorPlan_t plan = contraction.plan();
  const smoke::DeviceArray input(smoke::numbers<float>(16)), output(smoke::numbers<float>(16));
  const std::vector<float> before = output.read();
  const float one = 1;
  const auto contract = [&](const float* alpha, const void* a, const void* c, void* d) {
    return hiptensorContract(handle(), plan, alpha, a, input.data(), &one, c, d, nullptr, 0,
                             nullptr);
  };
  const float* in = input.data();
  float* out = output.data();
  expectRefusal(kInvalid, "alpha is null", contract(nullptr, in, in, out));
  expectRefusal(kInvalid, "A is null", contract(&one, nullptr, in, out));
  expectRefusal(kInvalid, "C is null", contract(&one, in, nullptr, out));
  expectRefusal(kInvalid, "D is null", contract(&one, in, in, nullptr));
  expectRefusal(kInvalid, "not aligned", contract(&one, input.data<char>() + 1, in, out));
  expectRefusal(kInvalid, "overlaps A or B", contract(&one, out, in, out));
  expectRefusal(kInvalid, "strides differ", contract(&one, in, out, out));
  REQUIRE(hiptensorDestroyPlan(plan));
  expectRefusal(kNotInitialized, "the plan was destroyed", contract(&one, in, in, out));
  smoke::compare("refused calls leave D alone", output.read(), smoke::exact(before), 0);
}

void checkMissingFeatures() {
  const std::string why = "does not implement";
  expectRefusal(kNotSupported, why, hiptensorHandleWritePlanCacheToFile(handle(), "plans"));
  expectRefusal(kNotSupported, why,
                hiptensorPermute(handle(), nullptr, nullptr, nullptr, nullptr, nullptr));
  expectRefusal(kNotSupported, why,
                hiptensorReduce(handle(), nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                                nullptr, 0, nullptr));
}

}  // namespace

void checkRefusals() {
  captureLog(HIPTENSOR_LOG_LEVEL_ERROR);
  checkHandles();
  checkTensors();
  checkModes();
  checkOperations();
  checkContract();
  checkMissingFeatures();
}
