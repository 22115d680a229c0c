// What both samples need: descriptors, a plan, numbers in device memory, and a verdict.
#ifndef SAMPLE_H
#define SAMPLE_H

#include <hiptensor/hiptensor.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// HIP and the library both number success 0.
#define CHECK(call) check((int)(call), #call)

static void check(int status, const char* call) {
  if (status == 0) return;
  fprintf(stderr, "%s returned %d\n", call, status);
  _Exit(1);
}

// Describes a tensor of floats. With no strides, it is packed with its first axis the fastest.
static hiptensorTensorDescriptor_t describe(hiptensorHandle_t handle, uint32_t rank,
                                            const int64_t* extents) {
  hiptensorTensorDescriptor_t tensor = NULL;
  CHECK(hiptensorCreateTensorDescriptor(handle, &tensor, rank, extents, NULL, HIPTENSOR_R_32F,
                                        sizeof(float)));
  return tensor;
}

// Plans `operation` with no workspace.
static hiptensorPlan_t makePlan(hiptensorHandle_t handle,
                                hiptensorOperationDescriptor_t operation) {
  hiptensorPlanPreference_t preference = NULL;
  CHECK(hiptensorCreatePlanPreference(handle, &preference, HIPTENSOR_ALGO_DEFAULT,
                                      HIPTENSOR_JIT_MODE_NONE));
  hiptensorPlan_t plan = NULL;
  CHECK(hiptensorCreatePlan(handle, &plan, operation, preference, 0));
  CHECK(hiptensorDestroyPlanPreference(preference));
  return plan;
}

// Fills `values` with eighths from -1 to 1, and returns a copy of them on the device.
static float* upload(float* values, int count, int seed) {
  for (int i = 0; i < count; ++i) values[i] = (float)((((i * i) + (i * seed)) % 17) - 8) / 8;
  void* copy = NULL;
  CHECK(hipMalloc(&copy, count * sizeof(float)));
  CHECK(hipMemcpy(copy, values, count * sizeof(float), hipMemcpyHostToDevice));
  return (float*)copy;
}

// Compares the device's `result` with `wanted`, and returns an exit code.
static int verdict(const float* result, const float* wanted, int count) {
  float* got = (float*)calloc(count, sizeof(float));
  CHECK(got == NULL);
  CHECK(hipMemcpy(got, result, count * sizeof(float), hipMemcpyDeviceToHost));
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += !(fabsf(got[i] - wanted[i]) <= 1e-4F);
  free(got);
  if (wrong == 0) printf("each of the %d elements agrees with the CPU\n", count);
  if (wrong != 0) printf("%d of the %d elements are wrong\n", wrong, count);
  return wrong != 0;
}

#endif
