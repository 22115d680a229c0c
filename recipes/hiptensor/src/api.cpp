// The C interface: no exception leaves it.
#include "log.hpp"
#include "plan.hpp"

namespace {

using namespace rocsmith::tensor;

template <class Work>
rocsmith_tensor_status guarded(const char* function, Work work) {
  try {
    work();
    return ROCSMITH_TENSOR_SUCCESS;
  } catch (const std::exception& error) {
    log(ROCSMITH_TENSOR_LOG_ERRORS, std::string(function) + ": " + error.what());
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    return refusal != nullptr ? refusal->status : ROCSMITH_TENSOR_FAILED;
  }
}

void logMetrics(const rocsmith_tensor_plan& plan, const Instance& instance) {
  if (!isLogged(ROCSMITH_TENSOR_LOG_METRICS)) return;
  const auto [operations, bytes, name] = plan.metrics(instance);
  using std::to_string;
  log(ROCSMITH_TENSOR_LOG_METRICS, std::string(name) + ", " + to_string(plan.m) + "x" +
                                       to_string(plan.n) + "x" + to_string(plan.k) + ", " +
                                       to_string(operations) + " operations, " + to_string(bytes) +
                                       " bytes");
}

}  // namespace

const char* rocsmith_tensor_status_name(rocsmith_tensor_status status) {
  switch (status) {
    case ROCSMITH_TENSOR_SUCCESS:
      return "success";
    case ROCSMITH_TENSOR_INVALID:
      return "invalid";
    case ROCSMITH_TENSOR_UNSUPPORTED:
      return "unsupported";
    case ROCSMITH_TENSOR_FAILED:
      return "failed";
  }
  return "unknown";
}

rocsmith_tensor_status rocsmith_tensor_plan_create(rocsmith_tensor_plan** plan,
                                                   const rocsmith_tensor_descriptor* a,
                                                   const rocsmith_tensor_descriptor* b,
                                                   const rocsmith_tensor_descriptor* c,
                                                   const rocsmith_tensor_descriptor* d) {
  return guarded("rocsmith_tensor_plan_create", [&] {
    require(plan != nullptr && a != nullptr && b != nullptr && d != nullptr,
            "only `c` may be null");
    *plan = new rocsmith_tensor_plan(*a, *b, c, *d);
  });
}

void rocsmith_tensor_plan_destroy(rocsmith_tensor_plan* plan) { delete plan; }

rocsmith_tensor_status rocsmith_tensor_plan_metrics(const rocsmith_tensor_plan* plan,
                                                    rocsmith_tensor_metrics* metrics) {
  return guarded("rocsmith_tensor_plan_metrics", [&] {
    require(plan != nullptr && metrics != nullptr, "a pointer is null");
    *metrics = plan->metrics(plan->bilinear != nullptr ? *plan->bilinear : *plan->scale);
  });
}

rocsmith_tensor_status rocsmith_tensor_contract(const rocsmith_tensor_plan* plan, double alpha,
                                                const void* a, const void* b, double beta,
                                                const void* c, void* d, hipStream_t stream) {
  return guarded("rocsmith_tensor_contract", [&] {
    require(plan != nullptr && a != nullptr && b != nullptr && d != nullptr, "a pointer is null");
    if (beta != 0) {
      require(plan->bilinear != nullptr, "beta is not 0, and the plan has no C");
      require(c != nullptr, "beta is not 0, and `c` is null");
      require(c != d || plan->shapes.c.strides == plan->shapes.d.strides,
              "`c` is `d`, and their strides differ");
    }
    if (plan->swapped) std::swap(a, b);
    const Instance& instance = beta != 0 ? *plan->bilinear : *plan->scale;
    instance.run(plan->shapes, {alpha, beta, a, b, c, d}, stream);
    logMetrics(*plan, instance);
  });
}
