// Two macros that hipTensor's documentation uses. Each ends the program if a call fails.
// <hiptensor/hiptensor.h> includes this header, which is valid C despite its name.
#pragma once

#include <hip/hip_complex.h>
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#include "../hiptensor_types.h"

// It is a block, because programs use the two macros both with and without a semicolon.
#define ROCSMITH_TENSOR_EXIT_UNLESS(success, Status, describe, call)          \
  {                                                                           \
    const Status rocsmithTensorStatus = (call);                               \
    if (rocsmithTensorStatus != (success)) {                                  \
      fprintf(stderr, "%s:%d: the call failed with %s\n", __FILE__, __LINE__, \
              describe(rocsmithTensorStatus));                                \
      exit(EXIT_FAILURE);                                                     \
    }                                                                         \
  }

#ifndef CHECK_HIP_ERROR
#define CHECK_HIP_ERROR(call) \
  ROCSMITH_TENSOR_EXIT_UNLESS(hipSuccess, hipError_t, hipGetErrorString, call)
#endif

#ifndef CHECK_HIPTENSOR_ERROR
#define CHECK_HIPTENSOR_ERROR(call)                                        \
  ROCSMITH_TENSOR_EXIT_UNLESS(HIPTENSOR_STATUS_SUCCESS, hiptensorStatus_t, \
                              hiptensorGetErrorString, call)
#endif
