// Runs a plan.
#include <utility>

#include "handle.hpp"
#include "plan.hpp"
#include "registry.hpp"

using namespace rocsmith::tensor;

namespace {

double readScalar(const void* scalar, hiptensorDataType_t type) {
  if (type == HIPTENSOR_R_64F) return *static_cast<const double*>(scalar);
  return *static_cast<const float*>(scalar);
}

void checkData(const std::string& name, const void* data, bool isDouble) {
  requireValid(data != nullptr, name + " is null");
  const std::size_t alignment = isDouble ? sizeof(double) : sizeof(float);
  requireValid(reinterpret_cast<std::uintptr_t>(data) % alignment == 0,
               name + " is not aligned for its elements");
}

void checkOperands(const hiptensorOperationDescriptor& operation, const Operands& operands) {
  checkData("A", operands.a, operation.isDouble);
  checkData("B", operands.b, operation.isDouble);
  checkData("D", operands.d, operation.isDouble);
  requireValid(operands.d != operands.a && operands.d != operands.b, "D overlaps A or B");
  if (operands.beta == 0) return;
  checkData("C", operands.c, operation.isDouble);
  const Shapes& shapes = operation.problem.shapes;
  requireValid(operands.c != operands.d || shapes.c.strides == shapes.d.strides,
               "C is D, and their strides differ");
}

void launch(const Instance& instance, const Problem& problem, Operands operands,
            hipStream_t stream) {
  if (problem.isSwapped) std::swap(operands.a, operands.b);
  // Composable Kernel would take an earlier error of the program's for a failure of this launch.
  static_cast<void>(hipGetLastError());
  try {
    instance.run(problem.shapes, operands, stream);
  } catch (const std::runtime_error& error) {
    throw Refusal(HIPTENSOR_STATUS_EXECUTION_FAILED, error.what());
  }
}

void logPerformance(const Instance& instance, const Problem& problem) {
  if (!isLogged(HIPTENSOR_LOG_LEVEL_PERF_TRACE)) return;
  using std::to_string;
  const std::string sizes =
      to_string(problem.m) + "x" + to_string(problem.n) + "x" + to_string(problem.k);
  const std::uint64_t bytes = problem.bytes(instance.isDouble, instance.isBilinear);
  const std::string line = std::string(instance.name) + ", " + sizes + ", " +
                           to_string(problem.operations()) + " operations, " + to_string(bytes) +
                           " bytes";
  log(HIPTENSOR_LOG_LEVEL_PERF_TRACE, "hiptensorContract", line.c_str());
}

}  // namespace

hiptensorStatus_t hiptensorContract(hiptensorHandle_t handle, hiptensorPlan_t plan,
                                    const void* alpha, const void* a, const void* b,
                                    const void* beta, const void* c, void* d, void* /*workspace*/,
                                    uint64_t /*workspaceSize*/, hipStream_t stream) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    const hiptensorPlan& chosen = registry<hiptensorPlan>().get(plan, "the plan");
    const hiptensorOperationDescriptor& operation = chosen.operation;
    requireValid(alpha != nullptr, "alpha is null");
    const bool hasBeta = operation.isBilinear && beta != nullptr;
    const Operands operands = {
        .alpha = readScalar(alpha, operation.scalarType),
        .beta = hasBeta ? readScalar(beta, operation.scalarType) : 0,
        .a = a,
        .b = b,
        .c = c,
        .d = d,
    };
    checkOperands(operation, operands);
    requireCurrentDevice(chosen.device);
    const Instance& instance = operands.beta != 0 ? *chosen.bilinear : *chosen.scale;
    launch(instance, operation.problem, operands, stream);
    logPerformance(instance, operation.problem);
  });
}
