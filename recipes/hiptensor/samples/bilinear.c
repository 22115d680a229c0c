// D[m,n,u,v] = alpha * sum over h and k of A[m,n,h,k] B[u,v,h,k] + beta * C[m,n,u,v]
#include "sample.h"

enum { kM = 5, kN = 6, kU = 3, kV = 4, kH = 7, kK = 2 };
enum { kRows = kM * kN, kColumns = kU * kV, kDepth = kH * kK };

int main(void) {
  const int32_t modesA[] = {'m', 'n', 'h', 'k'}, modesB[] = {'u', 'v', 'h', 'k'};
  const int32_t modesD[] = {'m', 'n', 'u', 'v'};
  const int64_t extentsA[] = {kM, kN, kH, kK}, extentsB[] = {kU, kV, kH, kK};
  const int64_t extentsD[] = {kM, kN, kU, kV};

  static float a[kRows * kDepth], b[kColumns * kDepth], c[kRows * kColumns];
  const float *deviceA = upload(a, kRows * kDepth, 1), *deviceB = upload(b, kColumns * kDepth, 2);
  float* deviceD = upload(c, kRows * kColumns, 3);
  const float alpha = 1.5F, beta = -0.25F;

  hiptensorHandle_t handle = NULL;
  CHECK(hiptensorCreate(&handle));
  CHECK(hiptensorLoggerSetMask(HIPTENSOR_LOG_LEVEL_ERROR | HIPTENSOR_LOG_LEVEL_PERF_TRACE));
  hiptensorTensorDescriptor_t tensorA = describe(handle, 4, extentsA);
  hiptensorTensorDescriptor_t tensorB = describe(handle, 4, extentsB);
  hiptensorTensorDescriptor_t tensorD = describe(handle, 4, extentsD);
  // C is D, so the result is added in place.
  hiptensorOperationDescriptor_t operation = NULL;
  CHECK(hiptensorCreateContraction(handle, &operation, tensorA, modesA, HIPTENSOR_OP_IDENTITY,
                                   tensorB, modesB, HIPTENSOR_OP_IDENTITY, tensorD, modesD,
                                   HIPTENSOR_OP_IDENTITY, tensorD, modesD,
                                   HIPTENSOR_COMPUTE_DESC_32F));
  hiptensorPlan_t plan = makePlan(handle, operation);

  CHECK(hiptensorContract(handle, plan, &alpha, deviceA, deviceB, &beta, deviceD, deviceD, NULL, 0,
                          NULL));

  CHECK(hiptensorDestroyPlan(plan));
  CHECK(hiptensorDestroyOperationDescriptor(operation));
  CHECK(hiptensorDestroyTensorDescriptor(tensorA));
  CHECK(hiptensorDestroyTensorDescriptor(tensorB));
  CHECK(hiptensorDestroyTensorDescriptor(tensorD));
  CHECK(hiptensorDestroy(handle));

  for (int i = 0; i < kRows * kColumns; ++i) {
    float sum = 0;
    for (int l = 0; l < kDepth; ++l) {
      sum += a[(i % kRows) + (l * kRows)] * b[(i / kRows) + (l * kColumns)];
    }
    c[i] = (alpha * sum) + (beta * c[i]);
  }
  return verdict(deviceD, c, kRows * kColumns);
}
