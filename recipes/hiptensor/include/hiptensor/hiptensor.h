// rocsmith-tensor: tensor contractions on Composable Kernel, for one kind of CDNA GPU.
//
// This is rocsmith's own library, not AMD's hipTensor. It has the C interface of hipTensor 2.2, so
// that programs for hipTensor can be compiled with it. `-lhiptensor` links librocsmith-tensor.so.1:
// a program that is already linked with AMD's library does not load this one, nor the reverse.
//
//   bilinear:  D = alpha A B + beta C
//   scale:     D = alpha A B
//
// Each axis of a tensor has a mode: any integer, such as 'm'. Axes with the same mode run together,
// and must have the same extent. A mode of both A and B is summed over. Every other mode of A or B
// must be one of D's, and C has the modes of D. Modes may come in any order in each tensor. So
// D[m,n] = sum over k of A[m,k] B[k,n] has the modes "mk", "kn" and "mn".
//
// These return HIPTENSOR_STATUS_NOT_SUPPORTED:
//   - elements other than f32 and f64, a type that the build left out, and tensors of mixed types;
//   - compute types other than 32F and 64F, and 64F with f32 tensors;
//   - operators other than the identity, and the padding attributes;
//   - a mode in all three of A, B and D, unless its extent is 1;
//   - more than 3 modes of one kind (of A and D, of B and D, or summed). Modes of extent 1 do not
//     count, and modes that follow each other in memory in all of their tensors count as one;
//   - a tensor that spans more than 2 GiB, or has more than 64 modes;
//   - permutations, element-wise operations, reductions and cache files.
// Contractions of three tensors, which came after hipTensor 2.2, are not declared.
//
// A call that fails logs why, and leaves its outputs as they were. An object that is null or has
// been destroyed gives HIPTENSOR_STATUS_NOT_INITIALIZED, except that destroying null succeeds.
// Other pointers that are not null are trusted. Each object copies what it needs from the others,
// so they may be destroyed in any order. Threads may share an object that none of them changes.
//
// Two environment variables are read, once:
//   HIPTENSOR_DEFAULT_STRIDES_COL_MAJOR  Any value but ON or 1 makes the last axis the fastest in a
//                                        tensor that is described without strides.
//   ROCSMITH_TENSOR_LOG_MASK             The log's first mask, from 0 to 31. AMD's library has no
//                                        such variable.
#pragma once

#include <hip/hip_runtime_api.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "hiptensor_types.h"
#include "internal/hiptensor-version.h"
#include "internal/hiptensor_utility.hpp"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

// Handles

// Returns HIPTENSOR_STATUS_ARCH_MISMATCH if the library was not built for the current GPU.
hiptensorStatus_t hiptensorCreate(hiptensorHandle_t* handle);
hiptensorStatus_t hiptensorDestroy(hiptensorHandle_t handle);

// Has no effect, because plans are cheap and so are not cached. `entries` must be at least 1.
hiptensorStatus_t hiptensorHandleResizePlanCache(hiptensorHandle_t handle, uint32_t entries);

// Tensors

// `extents` and `strides` have `rank` entries, and a rank of 0 describes one number. Extents are at
// least 1. Strides are in elements, and not negative. With null strides the tensor is packed, with
// its first axis the fastest. `alignment` is not used: the kernels need only an element's own.
// f64 on gfx908 gives HIPTENSOR_STATUS_ARCH_MISMATCH.
hiptensorStatus_t hiptensorCreateTensorDescriptor(hiptensorHandle_t handle,
                                                  hiptensorTensorDescriptor_t* tensor,
                                                  uint32_t rank, const int64_t* extents,
                                                  const int64_t* strides, hiptensorDataType_t type,
                                                  uint32_t alignment);
hiptensorStatus_t hiptensorDestroyTensorDescriptor(hiptensorTensorDescriptor_t tensor);

// Operations

// Describes a bilinear contraction or, if `c` is null, a scale one. Each list of modes has an entry
// for each axis of its tensor, and no mode twice. Elements of D must not overlap: each stride must
// be past all the elements of the smaller ones. The arithmetic is in the tensors' type, even for
// f64 with the compute type 32F. A null `operation` or list gives HIPTENSOR_STATUS_NOT_INITIALIZED.
hiptensorStatus_t hiptensorCreateContraction(
    hiptensorHandle_t handle, hiptensorOperationDescriptor_t* operation,
    hiptensorTensorDescriptor_t a, const int32_t* modesA, hiptensorOperator_t operatorA,
    hiptensorTensorDescriptor_t b, const int32_t* modesB, hiptensorOperator_t operatorB,
    hiptensorTensorDescriptor_t c, const int32_t* modesC, hiptensorOperator_t operatorC,
    hiptensorTensorDescriptor_t d, const int32_t* modesD, hiptensorComputeDescriptor_t compute);
hiptensorStatus_t hiptensorDestroyOperationDescriptor(hiptensorOperationDescriptor_t operation);

// In every call that takes an attribute, `size` must be the size in bytes of the attribute's type.
hiptensorStatus_t hiptensorOperationDescriptorSetAttribute(
    hiptensorHandle_t handle, hiptensorOperationDescriptor_t operation,
    hiptensorOperationDescriptorAttribute_t attribute, const void* value, size_t size);
hiptensorStatus_t hiptensorOperationDescriptorGetAttribute(
    hiptensorHandle_t handle, hiptensorOperationDescriptor_t operation,
    hiptensorOperationDescriptorAttribute_t attribute, void* value, size_t size);

// Plans

// Preferences are checked, and have no effect: the tensors' layout decides the kernel.
hiptensorStatus_t hiptensorCreatePlanPreference(hiptensorHandle_t handle,
                                                hiptensorPlanPreference_t* preference,
                                                hiptensorAlgo_t algorithm,
                                                hiptensorJitMode_t jitMode);
hiptensorStatus_t hiptensorDestroyPlanPreference(hiptensorPlanPreference_t preference);
hiptensorStatus_t hiptensorPlanPreferenceSetAttribute(hiptensorHandle_t handle,
                                                      hiptensorPlanPreference_t preference,
                                                      hiptensorPlanPreferenceAttribute_t attribute,
                                                      const void* value, size_t size);

// Gives 0, because no kernel needs a workspace. `preference` may be null.
hiptensorStatus_t hiptensorEstimateWorkspaceSize(hiptensorHandle_t handle,
                                                 hiptensorOperationDescriptor_t operation,
                                                 hiptensorPlanPreference_t preference,
                                                 hiptensorWorksizePreference_t sizePreference,
                                                 uint64_t* bytes);

// Chooses a kernel for the current device, which must be the handle's. `preference` may be null.
hiptensorStatus_t hiptensorCreatePlan(hiptensorHandle_t handle, hiptensorPlan_t* plan,
                                      hiptensorOperationDescriptor_t operation,
                                      hiptensorPlanPreference_t preference,
                                      uint64_t workspaceLimit);
// Work that is already queued goes on.
hiptensorStatus_t hiptensorDestroyPlan(hiptensorPlan_t plan);
hiptensorStatus_t hiptensorPlanGetAttribute(hiptensorHandle_t handle, hiptensorPlan_t plan,
                                            hiptensorPlanAttribute_t attribute, void* value,
                                            size_t size);

// Queues the contraction on `stream`. The current device must be the plan's.
//
// `alpha` and `beta` point to host memory: to a float for the compute type 32F, and to a double for
// 64F. The tensors are in device memory. D must not overlap A or B, and `c` may be `d` if their
// strides are the same. C is not read if `beta` is null or 0, or if the plan is for a scale
// contraction, and `c` may then be null. The workspace is not used. HIP's last error is cleared.
hiptensorStatus_t hiptensorContract(hiptensorHandle_t handle, hiptensorPlan_t plan,
                                    const void* alpha, const void* a, const void* b,
                                    const void* beta, const void* c, void* d, void* workspace,
                                    uint64_t workspaceSize, hipStream_t stream);

// The log
//
// There is one for the process. It starts with no kind of message selected, and goes to stdout.

// Selects one kind of message, and no other.
hiptensorStatus_t hiptensorLoggerSetLevel(hiptensorLogLevel_t level);
// Selects the kinds whose hiptensorLogLevel_t bits are set.
hiptensorStatus_t hiptensorLoggerSetMask(int32_t mask);
// Messages go to `callback` as well as to the file. Null removes the callback.
hiptensorStatus_t hiptensorLoggerSetCallback(hiptensorLoggerCallback_t callback);
// `file` must stay open while the log uses it. If it is not writable, the log returns to stdout.
hiptensorStatus_t hiptensorLoggerSetFile(FILE* file);
// Creates or empties the file. If that fails, the log returns to stdout.
hiptensorStatus_t hiptensorLoggerOpenFile(const char* path);
// Silences the log for the rest of the process, whatever is selected later.
hiptensorStatus_t hiptensorLoggerForceDisable(void);

// Names and versions

// The name of a status, such as "HIPTENSOR_STATUS_SUCCESS". The text is static.
const char* hiptensorGetErrorString(hiptensorStatus_t status);
// The version of the interface, as 1000000 * major + 1000 * minor + patch.
size_t hiptensorGetVersion(void);
// What hipRuntimeGetVersion gives, or -1 if that fails.
int hiptensorGetHiprtVersion(void);

// Not supported
//
// Each of these returns HIPTENSOR_STATUS_NOT_SUPPORTED, and does not look at its arguments. They
// are here so that a program which has another way to do their work still links.

hiptensorStatus_t hiptensorHandleWritePlanCacheToFile(hiptensorHandle_t, const char*);
hiptensorStatus_t hiptensorHandleReadPlanCacheFromFile(hiptensorHandle_t, const char*, uint32_t*);
hiptensorStatus_t hiptensorWriteKernelCacheToFile(hiptensorHandle_t, const char*);
hiptensorStatus_t hiptensorReadKernelCacheFromFile(hiptensorHandle_t, const char*);
hiptensorStatus_t hiptensorCreatePermutation(hiptensorHandle_t, hiptensorOperationDescriptor_t*,
                                             hiptensorTensorDescriptor_t, const int32_t*,
                                             hiptensorOperator_t, hiptensorTensorDescriptor_t,
                                             const int32_t*, hiptensorComputeDescriptor_t);
hiptensorStatus_t hiptensorPermute(hiptensorHandle_t, hiptensorPlan_t, const void*, const void*,
                                   void*, hipStream_t);
hiptensorStatus_t hiptensorCreateElementwiseBinary(
    hiptensorHandle_t, hiptensorOperationDescriptor_t*, hiptensorTensorDescriptor_t, const int32_t*,
    hiptensorOperator_t, hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t,
    hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t, hiptensorComputeDescriptor_t);
hiptensorStatus_t hiptensorElementwiseBinaryExecute(hiptensorHandle_t, hiptensorPlan_t, const void*,
                                                    const void*, const void*, const void*, void*,
                                                    hipStream_t);
hiptensorStatus_t hiptensorCreateElementwiseTrinary(
    hiptensorHandle_t, hiptensorOperationDescriptor_t*, hiptensorTensorDescriptor_t, const int32_t*,
    hiptensorOperator_t, hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t,
    hiptensorTensorDescriptor_t, const int32_t*, hiptensorOperator_t, hiptensorTensorDescriptor_t,
    const int32_t*, hiptensorOperator_t, hiptensorOperator_t, hiptensorComputeDescriptor_t);
hiptensorStatus_t hiptensorElementwiseTrinaryExecute(hiptensorHandle_t, hiptensorPlan_t,
                                                     const void*, const void*, const void*,
                                                     const void*, const void*, const void*, void*,
                                                     hipStream_t);
hiptensorStatus_t hiptensorCreateReduction(hiptensorHandle_t, hiptensorOperationDescriptor_t*,
                                           hiptensorTensorDescriptor_t, const int32_t*,
                                           hiptensorOperator_t, hiptensorTensorDescriptor_t,
                                           const int32_t*, hiptensorOperator_t,
                                           hiptensorTensorDescriptor_t, const int32_t*,
                                           hiptensorOperator_t, hiptensorComputeDescriptor_t);
hiptensorStatus_t hiptensorReduce(hiptensorHandle_t, hiptensorPlan_t, const void*, const void*,
                                  const void*, const void*, void*, void*, uint64_t, hipStream_t);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
