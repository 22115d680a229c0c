// The functions of hipTensor that this library links and refuses.
#include "call.hpp"

using namespace rocsmith::tensor;

namespace {

hiptensorStatus_t refuse(const char* function) {
  return runCall(function, [] { requireSupported(false, "this library does not implement it"); });
}

}  // namespace

hiptensorStatus_t hiptensorHandleWritePlanCacheToFile(hiptensorHandle_t, const char*) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorHandleReadPlanCacheFromFile(hiptensorHandle_t, const char*, uint32_t*) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorWriteKernelCacheToFile(hiptensorHandle_t, const char*) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorReadKernelCacheFromFile(hiptensorHandle_t, const char*) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorCreatePermutation(hiptensorHandle_t, hiptensorOperationDescriptor_t*,
                                             hiptensorTensorDescriptor_t, const int32_t*,
                                             hiptensorOperator_t, hiptensorTensorDescriptor_t,
                                             const int32_t*, hiptensorComputeDescriptor_t) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorPermute(hiptensorHandle_t, hiptensorPlan_t, const void*, const void*,
                                   void*, hipStream_t) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorCreateElementwiseBinary(
    hiptensorHandle_t, hiptensorOperationDescriptor_t*, hiptensorTensorDescriptor_t, const int32_t*,
    hiptensorOperator_t, hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t,
    hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t,
    hiptensorComputeDescriptor_t) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorElementwiseBinaryExecute(hiptensorHandle_t, hiptensorPlan_t, const void*,
                                                    const void*, const void*, const void*, void*,
                                                    hipStream_t) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorCreateElementwiseTrinary(
    hiptensorHandle_t, hiptensorOperationDescriptor_t*, hiptensorTensorDescriptor_t, const int32_t*,
    hiptensorOperator_t, hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t,
    hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t, hiptensorTensorDescriptor_t,
    const int32_t*, hiptensorOperator_t, hiptensorOperator_t, hiptensorComputeDescriptor_t) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorElementwiseTrinaryExecute(hiptensorHandle_t, hiptensorPlan_t,
                                                     const void*, const void*, const void*,
                                                     const void*, const void*, const void*, void*,
                                                     hipStream_t) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorCreateReduction(hiptensorHandle_t, hiptensorOperationDescriptor_t*,
                                           hiptensorTensorDescriptor_t, const int32_t*,
                                           hiptensorOperator_t, hiptensorTensorDescriptor_t,
                                           const int32_t*, hiptensorOperator_t,
                                           hiptensorTensorDescriptor_t, const int32_t*,
                                           hiptensorOperator_t, hiptensorComputeDescriptor_t) {
  return refuse(__func__);
}

hiptensorStatus_t hiptensorReduce(hiptensorHandle_t, hiptensorPlan_t, const void*, const void*,
                                  const void*, const void*, void*, void*, uint64_t, hipStream_t) {
  return refuse(__func__);
}
