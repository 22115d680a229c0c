// The types of rocsmith-tensor. The names and numbers are those of hipTensor 2.2, including those
// of features that this library refuses. <hiptensor/hiptensor.h> lists what it has.
#pragma once

#include <stdint.h>

typedef struct hiptensorHandle* hiptensorHandle_t;
typedef struct hiptensorTensorDescriptor* hiptensorTensorDescriptor_t;
typedef struct hiptensorOperationDescriptor* hiptensorOperationDescriptor_t;
typedef struct hiptensorPlanPreference* hiptensorPlanPreference_t;
typedef struct hiptensorPlan* hiptensorPlan_t;

typedef enum {
  HIPTENSOR_STATUS_SUCCESS = 0,
  // A handle, descriptor or plan is null, was never created, or has been destroyed.
  HIPTENSOR_STATUS_NOT_INITIALIZED = 1,
  // The host is out of memory.
  HIPTENSOR_STATUS_ALLOC_FAILED = 3,
  // An argument makes no sense.
  HIPTENSOR_STATUS_INVALID_VALUE = 7,
  // The current GPU is the wrong one for the library, the element type or the plan.
  HIPTENSOR_STATUS_ARCH_MISMATCH = 8,
  // The kernel could not be launched.
  HIPTENSOR_STATUS_EXECUTION_FAILED = 13,
  // A bug in the library.
  HIPTENSOR_STATUS_INTERNAL_ERROR = 14,
  // The request makes sense, but this library cannot do it.
  HIPTENSOR_STATUS_NOT_SUPPORTED = 15,
  // Never returned.
  HIPTENSOR_STATUS_CK_ERROR = 17,
  // HIP could not say which GPU is current, or what it is.
  HIPTENSOR_STATUS_HIP_ERROR = 18,
  // Never returned.
  HIPTENSOR_STATUS_INSUFFICIENT_WORKSPACE = 19,
  // Never returned.
  HIPTENSOR_STATUS_INSUFFICIENT_DRIVER = 20,
  // The log cannot go to that file.
  HIPTENSOR_STATUS_IO_ERROR = 21,
} hiptensorStatus_t;

// The type of a tensor's elements: real or complex, then the bits and the kind of number.
typedef enum hiptensorDataType_t {
  HIPTENSOR_R_32F = 0,
  HIPTENSOR_R_64F = 1,
  // The rest are not supported.
  HIPTENSOR_R_16F = 2,
  HIPTENSOR_R_8I = 3,
  HIPTENSOR_C_32F = 4,
  HIPTENSOR_C_64F = 5,
  HIPTENSOR_C_16F = 6,
  HIPTENSOR_C_8I = 7,
  HIPTENSOR_R_8U = 8,
  HIPTENSOR_C_8U = 9,
  HIPTENSOR_R_32I = 10,
  HIPTENSOR_C_32I = 11,
  HIPTENSOR_R_32U = 12,
  HIPTENSOR_C_32U = 13,
  HIPTENSOR_R_16BF = 14,
  HIPTENSOR_C_16BF = 15,
  HIPTENSOR_R_4I = 16,
  HIPTENSOR_C_4I = 17,
  HIPTENSOR_R_4U = 18,
  HIPTENSOR_C_4U = 19,
  HIPTENSOR_R_16I = 20,
  HIPTENSOR_C_16I = 21,
  HIPTENSOR_R_16U = 22,
  HIPTENSOR_C_16U = 23,
  HIPTENSOR_R_64I = 24,
  HIPTENSOR_C_64I = 25,
  HIPTENSOR_R_64U = 26,
  HIPTENSOR_C_64U = 27,
} hiptensorDataType_t;

// The least precision of the arithmetic, and the type of alpha and beta.
typedef enum {
  HIPTENSOR_COMPUTE_DESC_32F = 1 << 2,
  HIPTENSOR_COMPUTE_DESC_64F = 1 << 4,
  // The rest are not supported.
  HIPTENSOR_COMPUTE_DESC_NONE = 0,
  HIPTENSOR_COMPUTE_DESC_16F = 1 << 0,
  HIPTENSOR_COMPUTE_DESC_8U = 1 << 6,
  HIPTENSOR_COMPUTE_DESC_32U = 1 << 7,
  HIPTENSOR_COMPUTE_DESC_8I = 1 << 8,
  HIPTENSOR_COMPUTE_DESC_32I = 1 << 9,
  HIPTENSOR_COMPUTE_DESC_16BF = 1 << 10,
  HIPTENSOR_COMPUTE_DESC_C32F = 1 << 11,
  HIPTENSOR_COMPUTE_DESC_C64F = 1 << 12,
} hiptensorComputeDescriptor_t;

// A function that is applied to elements.
typedef enum {
  HIPTENSOR_OP_IDENTITY = 1,
  // The rest are not supported.
  HIPTENSOR_OP_SQRT = 2,
  HIPTENSOR_OP_ADD = 3,
  HIPTENSOR_OP_MUL = 5,
  HIPTENSOR_OP_MAX = 6,
  HIPTENSOR_OP_MIN = 7,
  HIPTENSOR_OP_RELU = 8,
  HIPTENSOR_OP_CONJ = 9,
  HIPTENSOR_OP_RCP = 10,
  HIPTENSOR_OP_SIGMOID = 11,
  HIPTENSOR_OP_TANH = 12,
  HIPTENSOR_OP_EXP = 22,
  HIPTENSOR_OP_LOG = 23,
  HIPTENSOR_OP_ABS = 24,
  HIPTENSOR_OP_NEG = 25,
  HIPTENSOR_OP_SIN = 26,
  HIPTENSOR_OP_COS = 27,
  HIPTENSOR_OP_TAN = 28,
  HIPTENSOR_OP_SINH = 29,
  HIPTENSOR_OP_COSH = 30,
  HIPTENSOR_OP_ASIN = 31,
  HIPTENSOR_OP_ACOS = 32,
  HIPTENSOR_OP_ATAN = 33,
  HIPTENSOR_OP_ASINH = 34,
  HIPTENSOR_OP_ACOSH = 35,
  HIPTENSOR_OP_ATANH = 36,
  HIPTENSOR_OP_CEIL = 37,
  HIPTENSOR_OP_FLOOR = 38,
  HIPTENSOR_OP_UNKNOWN = 126,
} hiptensorOperator_t;

typedef enum {
  // A uint32_t for the program's own use. It starts as 0, and is the only one that can be set.
  HIPTENSOR_OPERATION_DESCRIPTOR_TAG = 0,
  // A hiptensorDataType_t: the type of alpha and beta.
  HIPTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE = 1,
  // A float: the multiplications and additions of A with B.
  HIPTENSOR_OPERATION_DESCRIPTOR_FLOPS = 2,
  // A float: the bytes of each element of each tensor, counted once.
  HIPTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES = 3,
  // The rest are not supported.
  HIPTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT = 4,
  HIPTENSOR_OPERATION_DESCRIPTOR_PADDING_RIGHT = 5,
  HIPTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE = 6,
} hiptensorOperationDescriptorAttribute_t;

typedef enum {
  // A hiptensorAutotuneMode_t.
  HIPTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE = 0,
  // A hiptensorCacheMode_t.
  HIPTENSOR_PLAN_PREFERENCE_CACHE_MODE = 1,
  // An int32_t that is not negative.
  HIPTENSOR_PLAN_PREFERENCE_INCREMENTAL_COUNT = 2,
  // A hiptensorAlgo_t.
  HIPTENSOR_PLAN_PREFERENCE_ALGO = 3,
  // An int32_t that is not negative.
  HIPTENSOR_PLAN_PREFERENCE_KERNEL_RANK = 4,
  // A hiptensorJitMode_t.
  HIPTENSOR_PLAN_PREFERENCE_JIT = 5,
} hiptensorPlanPreferenceAttribute_t;

typedef enum {
  // A uint64_t, in bytes. It is always 0.
  HIPTENSOR_PLAN_REQUIRED_WORKSPACE = 0,
} hiptensorPlanAttribute_t;

// Every value of the next five types is accepted, and none changes which kernel is chosen.

typedef enum {
  HIPTENSOR_ALGO_DEFAULT = -1,
  HIPTENSOR_ALGO_DEFAULT_PATIENT = -6,
  HIPTENSOR_ALGO_ACTOR_CRITIC = -8,
} hiptensorAlgo_t;

typedef enum {
  HIPTENSOR_WORKSPACE_MIN = 1,
  HIPTENSOR_WORKSPACE_DEFAULT = 2,
  HIPTENSOR_WORKSPACE_MAX = 3,
} hiptensorWorksizePreference_t;

typedef enum {
  HIPTENSOR_AUTOTUNE_MODE_NONE = 0,
  HIPTENSOR_AUTOTUNE_MODE_INCREMENTAL = 1,
} hiptensorAutotuneMode_t;

typedef enum {
  HIPTENSOR_CACHE_MODE_NONE = 0,
  HIPTENSOR_CACHE_MODE_PEDANTIC = 1,
} hiptensorCacheMode_t;

typedef enum {
  HIPTENSOR_JIT_MODE_NONE = 0,
  HIPTENSOR_JIT_MODE_DEFAULT = 1,
} hiptensorJitMode_t;

// The kinds of message in the log. Each is one bit of the log's mask.
typedef enum {
  HIPTENSOR_LOG_LEVEL_OFF = 0,
  // Why a call failed.
  HIPTENSOR_LOG_LEVEL_ERROR = 1,
  // The kernel, sizes, operations and bytes of each contraction. It is not timed.
  HIPTENSOR_LOG_LEVEL_PERF_TRACE = 2,
  // That a plan's sizes or strides rule out the kernel that suits its layout.
  HIPTENSOR_LOG_LEVEL_PERF_HINT = 4,
  // The kernels that each plan chose.
  HIPTENSOR_LOG_LEVEL_HEURISTICS_TRACE = 8,
  // Each call that returns a status, and the modes, extents and strides of each contraction.
  HIPTENSOR_LOG_LEVEL_API_TRACE = 16,
} hiptensorLogLevel_t;

// Gets a message's hiptensorLogLevel_t, the function that it is about, and one line of text with no
// line feed. It runs on the thread of that function's call, and may itself call the library.
typedef void (*hiptensorLoggerCallback_t)(int32_t level, const char* function, const char* message);
