// rocsmith-tensor: tensor contractions on Composable Kernel, for one CDNA GPU.
//
// This is rocsmith's own library. It is not AMD's hipTensor, and does not have its interface.
//
//   bilinear:  D = alpha A B + beta C
//   scale:     D = alpha A B
//
// Each axis of a tensor has a mode: any integer, such as 'm'. Axes with the same mode run together,
// and must have the same extent. A mode of both A and B is summed over. Every other mode of A or B
// must be one of D's, and C has the modes of D. Modes may come in any order in each tensor. So
// D[m,n] = sum over k of A[m,k] B[k,n] has the modes "mk", "kn" and "mn".
//
// Limits: there are up to ROCSMITH_TENSOR_MAX_MODES modes of each kind (of A and D, of B and D, and
// summed), not counting those of extent 1. A tensor spans up to 2 GiB. No mode is in all three of
// A, B and D. All tensors have one type, and gfx908 has no f64.
//
// Any thread may call any function. A call that fails changes nothing, and logs why.
#ifndef ROCSMITH_TENSOR_H
#define ROCSMITH_TENSOR_H

#include <hip/hip_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define ROCSMITH_TENSOR_MAX_MODES 3

typedef enum {
  ROCSMITH_TENSOR_SUCCESS = 0,
  // A null pointer, or extents, strides or modes that make no sense.
  ROCSMITH_TENSOR_INVALID = 1,
  // It makes sense, but is past a limit, or its type was left out of the build.
  ROCSMITH_TENSOR_UNSUPPORTED = 2,
  // HIP reported an error, or the host is out of memory.
  ROCSMITH_TENSOR_FAILED = 3,
} rocsmith_tensor_status;

// The name of a status. The text is static.
const char* rocsmith_tensor_status_name(rocsmith_tensor_status status);

typedef enum { ROCSMITH_TENSOR_F32 = 0, ROCSMITH_TENSOR_F64 = 1 } rocsmith_tensor_type;

// The shape of a tensor in device memory. The arrays have `rank` entries, and are only read during
// the call that is given them.
typedef struct {
  rocsmith_tensor_type type;
  // From 0, for one number, to 64.
  int32_t rank;
  // No mode may come twice.
  const int32_t* modes;
  // Each is at least 1.
  const int64_t* extents;
  // In elements, and not negative. Null packs the tensor with its first axis the fastest.
  // Elements of D must not overlap: each stride must be past all the elements of the smaller ones.
  const int64_t* strides;
} rocsmith_tensor_descriptor;

// A contraction of tensors with given shapes, and the kernel that was chosen for it.
typedef struct rocsmith_tensor_plan rocsmith_tensor_plan;

// Plans a bilinear contraction or, if `c` is null, a scale one, for the current device.
rocsmith_tensor_status rocsmith_tensor_plan_create(rocsmith_tensor_plan** plan,
                                                   const rocsmith_tensor_descriptor* a,
                                                   const rocsmith_tensor_descriptor* b,
                                                   const rocsmith_tensor_descriptor* c,
                                                   const rocsmith_tensor_descriptor* d);

// Frees a plan, or does nothing with null. Work that is already queued goes on.
void rocsmith_tensor_plan_destroy(rocsmith_tensor_plan* plan);

// What one contraction must do. Divide by a time of your own measuring to get a rate.
typedef struct {
  // A multiplication and an addition count as two.
  uint64_t operations;
  // Of each element of each tensor, once.
  uint64_t bytes;
  // Such as "bilinear f32 kn". The text is static.
  const char* instance;
} rocsmith_tensor_metrics;

rocsmith_tensor_status rocsmith_tensor_plan_metrics(const rocsmith_tensor_plan* plan,
                                                    rocsmith_tensor_metrics* metrics);

// Queues the contraction on `stream`. The pointers are to device memory. `alpha` and `beta` are
// rounded to the tensors' type. `c` may be `d` if their strides are the same. If `beta` is 0, C is
// not used, and `c` may be null. With a scale plan, `beta` must be 0.
rocsmith_tensor_status rocsmith_tensor_contract(const rocsmith_tensor_plan* plan, double alpha,
                                                const void* a, const void* b, double beta,
                                                const void* c, void* d, hipStream_t stream);

// Each level has those before it. The first level is that of the variable ROCSMITH_TENSOR_LOG:
// `off`, `errors`, `metrics` or `calls`. Without it, it is `off`.
typedef enum {
  ROCSMITH_TENSOR_LOG_OFF = 0,
  // Why a call failed.
  ROCSMITH_TENSOR_LOG_ERRORS = 1,
  // For each contraction, its instance, sizes, operations and bytes.
  ROCSMITH_TENSOR_LOG_METRICS = 2,
  // The modes, extents and strides of each plan.
  ROCSMITH_TENSOR_LOG_CALLS = 3,
} rocsmith_tensor_log_level;

void rocsmith_tensor_log_set_level(rocsmith_tensor_log_level level);

// It gets one line at a time, with no line feed, on the thread of the call.
typedef void (*rocsmith_tensor_log_callback)(rocsmith_tensor_log_level level, const char* line,
                                             void* context);

// Sends the log to `callback`. With null, it goes to stderr again.
void rocsmith_tensor_log_set_callback(rocsmith_tensor_log_callback callback, void* context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
