#include "tensor.hpp"

#include "environment.hpp"
#include "handle.hpp"
#include "registry.hpp"

using namespace rocsmith::tensor;

namespace {

constexpr std::uint32_t kMaxRank = 64;
// Composable Kernel keeps offsets into a tensor in 32 bits.
constexpr std::int64_t kMaxBytes = std::int64_t{1} << 31;

void checkType(hiptensorDataType_t type, const hiptensorHandle& handle) {
  requireValid(static_cast<std::uint32_t>(type) <= HIPTENSOR_C_64U, "the element type is unknown");
  requireSupported(type == HIPTENSOR_R_32F || type == HIPTENSOR_R_64F,
                   "elements must be f32 or f64");
  if (type == HIPTENSOR_R_64F && !handle.hasDouble) {
    throw Refusal(HIPTENSOR_STATUS_ARCH_MISMATCH, "the GPU has no matrix instruction for f64");
  }
}

// Checks each axis before multiplying by it, so that nothing overflows.
std::vector<Axis> readAxes(std::uint32_t rank, const std::int64_t* extents,
                           const std::int64_t* strides, std::int64_t maxElements) {
  const std::string tooLarge = "the tensor spans more than 2 GiB";
  std::vector<Axis> axes(rank);
  std::int64_t elements = 1;
  std::int64_t span = 1;
  for (std::uint32_t step = 0; step < rank; ++step) {
    // Going from the fastest axis of a packed tensor, each stride is the elements so far.
    const std::uint32_t index = environment().isColumnMajor ? step : rank - 1 - step;
    const std::int64_t extent = extents[index];
    const std::int64_t stride = strides != nullptr ? strides[index] : elements;
    requireValid(extent >= 1, "axis " + std::to_string(index) + " is empty");
    requireValid(stride >= 0, "axis " + std::to_string(index) + " has a negative stride");
    axes[index] = {.extent = extent, .stride = stride};
    if (extent == 1) continue;
    requireSupported(extent <= maxElements && stride <= maxElements, tooLarge);
    elements *= extent;
    span += (extent - 1) * stride;
    requireSupported(elements <= maxElements && span <= maxElements, tooLarge);
  }
  return axes;
}

}  // namespace

hiptensorStatus_t hiptensorCreateTensorDescriptor(hiptensorHandle_t handle,
                                                  hiptensorTensorDescriptor_t* tensor,
                                                  uint32_t rank, const int64_t* extents,
                                                  const int64_t* strides, hiptensorDataType_t type,
                                                  uint32_t /*alignment*/) {
  return runCall(__func__, [&] {
    checkType(type, checkHandle(handle));
    requireValid(tensor != nullptr, "the place for the descriptor is null");
    requireValid(rank == 0 || extents != nullptr, "the extents are null");
    requireSupported(rank <= kMaxRank, "the tensor has more than 64 modes");
    const std::int64_t maxElements = kMaxBytes / (type == HIPTENSOR_R_64F ? 8 : 4);
    *tensor = registry<hiptensorTensorDescriptor>().add(
        {.type = type, .axes = readAxes(rank, extents, strides, maxElements)});
  });
}

hiptensorStatus_t hiptensorDestroyTensorDescriptor(hiptensorTensorDescriptor_t tensor) {
  return runCall(__func__, [&] {
    registry<hiptensorTensorDescriptor>().destroy(tensor, "the tensor descriptor");
  });
}
