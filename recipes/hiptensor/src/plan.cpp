#include "plan.hpp"

#include "attribute.hpp"
#include "handle.hpp"
#include "preference.hpp"
#include "registry.hpp"

std::vector<rocsmith::tensor::Instance>& rocsmith::tensor::instances() {
  static std::vector<Instance> list;
  return list;
}

using namespace rocsmith::tensor;

namespace {

constexpr std::uint64_t kWorkspaceBytes = 0;

// The instance for the problem's layout if it takes the shapes, or else the first that does.
const Instance* findInstance(const Problem& problem, bool isDouble, bool isBilinear) {
  bool isBuilt = false;
  const Instance* fallback = nullptr;
  for (const Instance& instance : instances()) {
    if (instance.isDouble != isDouble || instance.isBilinear != isBilinear) continue;
    isBuilt = true;
    if (!instance.takes(problem.shapes)) continue;
    if (instance.layout == problem.layout) return &instance;
    if (fallback == nullptr) fallback = &instance;
  }
  requireSupported(isBuilt,
                   std::string("the library was built without ") + (isDouble ? "f64" : "f32"));
  requireSupported(fallback != nullptr, "no instance takes these sizes on this GPU");
  return fallback;
}

void logChoice(const Problem& problem, const Instance& instance) {
  const char* function = "hiptensorCreatePlan";
  const std::string choice = std::string(instance.name) + " for the layout " + problem.layout;
  log(HIPTENSOR_LOG_LEVEL_HEURISTICS_TRACE, function, choice.c_str());
  if (instance.layout == problem.layout) return;
  const std::string hint = choice + ", whose own kernel does not take these extents and strides";
  log(HIPTENSOR_LOG_LEVEL_PERF_HINT, function, hint.c_str());
}

const Instance* chooseInstance(const hiptensorOperationDescriptor& operation, bool isBilinear) {
  const Instance* instance = findInstance(operation.problem, operation.isDouble, isBilinear);
  logChoice(operation.problem, *instance);
  return instance;
}

}  // namespace

hiptensorStatus_t hiptensorEstimateWorkspaceSize(hiptensorHandle_t handle,
                                                 hiptensorOperationDescriptor_t operation,
                                                 hiptensorPlanPreference_t preference,
                                                 hiptensorWorksizePreference_t sizePreference,
                                                 uint64_t* bytes) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    checkOperation(operation);
    checkOptionalPreference(preference);
    requireInitialized(bytes, "the place for the size");
    requireValid(sizePreference == HIPTENSOR_WORKSPACE_MIN ||
                     sizePreference == HIPTENSOR_WORKSPACE_DEFAULT ||
                     sizePreference == HIPTENSOR_WORKSPACE_MAX,
                 "the workspace preference is unknown");
    *bytes = kWorkspaceBytes;
  });
}

hiptensorStatus_t hiptensorCreatePlan(hiptensorHandle_t handle, hiptensorPlan_t* plan,
                                      hiptensorOperationDescriptor_t operation,
                                      hiptensorPlanPreference_t preference,
                                      uint64_t /*workspaceLimit*/) {
  return runCall(__func__, [&] {
    const int device = checkHandle(handle).device;
    requireInitialized(static_cast<const void*>(plan), "the place for the plan");
    const hiptensorOperationDescriptor& descriptor = checkOperation(operation);
    checkOptionalPreference(preference);
    requireCurrentDevice(device);
    *plan = registry<hiptensorPlan>().add({
        .operation = descriptor,
        .device = device,
        .scale = chooseInstance(descriptor, false),
        .bilinear = descriptor.isBilinear ? chooseInstance(descriptor, true) : nullptr,
    });
  });
}

hiptensorStatus_t hiptensorDestroyPlan(hiptensorPlan_t plan) {
  return runCall(__func__, [&] { registry<hiptensorPlan>().destroy(plan, "the plan"); });
}

hiptensorStatus_t hiptensorPlanGetAttribute(hiptensorHandle_t handle, hiptensorPlan_t plan,
                                            hiptensorPlanAttribute_t attribute, void* value,
                                            size_t size) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    registry<hiptensorPlan>().get(plan, "the plan");
    requireSupported(attribute == HIPTENSOR_PLAN_REQUIRED_WORKSPACE,
                     "a plan has no such attribute");
    writeAttribute(kWorkspaceBytes, value, size);
  });
}
