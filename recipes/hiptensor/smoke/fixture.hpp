// What the groups of checks share: a handle, tensors that are named by letters, and the log.
#pragma once

#include <hiptensor/hiptensor.hpp>
#include <hiptensor/hiptensor_types.hpp>

#include "smoke.hpp"

// By the letter of a mode: its extent, or an index along it.
using Extents = std::map<char, std::int64_t>;

inline void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

inline hiptensorHandle_t handle() {
  static hiptensorHandle_t only = nullptr;
  if (only == nullptr) REQUIRE(hiptensorCreate(&only));
  return only;
}

// The messages that `captureLog` has received, each as a line `LEVEL FUNCTION: MESSAGE`.
inline std::string captured;

inline void captureLog(std::int32_t mask) {
  REQUIRE(hiptensorLoggerSetMask(mask));
  REQUIRE(
      hiptensorLoggerSetCallback([](std::int32_t level, const char* function, const char* message) {
        captured += std::to_string(level) + " " + function + ": " + message + "\n";
      }));
  captured.clear();
}

inline bool wasLogged(const std::string& text) { return captured.find(text) != std::string::npos; }

struct Layout {
  // One letter for each mode, the fastest first. `gap` elements are unused after each axis.
  Layout(const std::string& letters, const Extents& all, hiptensorDataType_t type = HIPTENSOR_R_32F,
         int gap = 0)
      : type(type) {
    for (const char letter : letters) {
      modes.push_back(letter);
      extents.push_back(all.at(letter));
      strides.push_back(size);
      size = (size * all.at(letter)) + gap;
    }
  }

  [[nodiscard]] hiptensorTensorDescriptor_t describe() const {
    hiptensorTensorDescriptor_t tensor = nullptr;
    REQUIRE(hiptensorCreateTensorDescriptor(handle(), &tensor, modes.size(), extents.data(),
                                            passesStrides ? strides.data() : nullptr, type, 1));
    return tensor;
  }

  [[nodiscard]] std::int64_t offsetOf(const Extents& indexes) const {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < modes.size(); ++axis) {
      offset += indexes.at(static_cast<char>(modes[axis])) * strides[axis];
    }
    return offset;
  }

  hiptensorDataType_t type;
  std::vector<std::int32_t> modes;
  std::vector<std::int64_t> extents, strides;
  std::int64_t size = 1;
  // If not, the library must work out the same strides itself.
  bool passesStrides = true;
};

// The arguments of hiptensorCreateContraction.
struct Contraction {
  // Destroys the tensor descriptors again, which the operation must outlive.
  hiptensorStatus_t create(hiptensorOperationDescriptor_t* operation) const {
    const std::array tensors = {a.describe(), b.describe(), c.describe(), d.describe()};
    const hiptensorStatus_t status = hiptensorCreateContraction(
        handle(), operation, tensors[0], a.modes.data(), operatorA, tensors[1], b.modes.data(),
        HIPTENSOR_OP_IDENTITY, isBilinear ? tensors[2] : nullptr,
        isBilinear ? c.modes.data() : nullptr, HIPTENSOR_OP_IDENTITY, tensors[3], d.modes.data(),
        compute);
    for (hiptensorTensorDescriptor_t tensor : tensors)
      REQUIRE(hiptensorDestroyTensorDescriptor(tensor));
    return status;
  }

  // Destroys the operation descriptor again, which the plan must outlive.
  [[nodiscard]] hiptensorPlan_t plan() const {
    hiptensorOperationDescriptor_t operation = nullptr;
    REQUIRE(create(&operation));
    hiptensorPlan_t plan = nullptr;
    REQUIRE(hiptensorCreatePlan(handle(), &plan, operation, nullptr, 0));
    REQUIRE(hiptensorDestroyOperationDescriptor(operation));
    return plan;
  }

  Layout a, b, c, d;
  bool isBilinear = true;
  hiptensorComputeDescriptor_t compute = HIPTENSOR_COMPUTE_DESC_32F;
  hiptensorOperator_t operatorA = HIPTENSOR_OP_IDENTITY;
};

// D[m,n] = A[m,k] B[k,n] + C[m,n] in f32, with the extents 2, 3 and 5 for m, n and k.
inline Contraction smallProduct() {
  const Extents extents = {{'m', 2}, {'n', 3}, {'k', 5}};
  return {.a = {"mk", extents}, .b = {"kn", extents}, .c = {"mn", extents}, .d = {"mn", extents}};
}

// Checks the status of a call that must fail, and that the log gave `why`. It needs `captureLog`.
inline void expectRefusal(hiptensorStatus_t wanted, const std::string& why, hiptensorStatus_t got) {
  expect(got == wanted && wasLogged(why),
         "expected `" + why + "`, and got " + hiptensorGetErrorString(got) + ": " + captured);
  captured.clear();
}

constexpr hiptensorStatus_t kInvalid = HIPTENSOR_STATUS_INVALID_VALUE;
constexpr hiptensorStatus_t kNotInitialized = HIPTENSOR_STATUS_NOT_INITIALIZED;
constexpr hiptensorStatus_t kNotSupported = HIPTENSOR_STATUS_NOT_SUPPORTED;
