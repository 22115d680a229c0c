// D[n,u,m] = alpha * sum over k of A[m,k,n] B[k,u]. Each tensor has its modes in its own order.
#include "sample.h"

enum { kM = 9, kN = 10, kU = 11, kK = 13 };

int main(void) {
  const int32_t modesA[] = {'m', 'k', 'n'}, modesB[] = {'k', 'u'}, modesD[] = {'n', 'u', 'm'};
  const int64_t extentsA[] = {kM, kK, kN}, extentsB[] = {kK, kU}, extentsD[] = {kN, kU, kM};

  static float a[kM * kK * kN], b[kK * kU], d[kN * kU * kM];
  const float *deviceA = upload(a, kM * kK * kN, 1), *deviceB = upload(b, kK * kU, 2);
  float* deviceD = upload(d, kN * kU * kM, 3);
  const float alpha = 0.75F;

  hiptensorHandle_t handle = NULL;
  CHECK(hiptensorCreate(&handle));
  CHECK(hiptensorLoggerSetMask(HIPTENSOR_LOG_LEVEL_ERROR | HIPTENSOR_LOG_LEVEL_PERF_TRACE));
  hiptensorTensorDescriptor_t tensorA = describe(handle, 3, extentsA);
  hiptensorTensorDescriptor_t tensorB = describe(handle, 2, extentsB);
  hiptensorTensorDescriptor_t tensorD = describe(handle, 3, extentsD);
  // With no C, it is a scale contraction.
  hiptensorOperationDescriptor_t operation = NULL;
  CHECK(hiptensorCreateContraction(handle, &operation, tensorA, modesA, HIPTENSOR_OP_IDENTITY,
                                   tensorB, modesB, HIPTENSOR_OP_IDENTITY, NULL, NULL,
                                   HIPTENSOR_OP_IDENTITY, tensorD, modesD,
                                   HIPTENSOR_COMPUTE_DESC_32F));
  hiptensorPlan_t plan = makePlan(handle, operation);

  CHECK(hiptensorContract(handle, plan, &alpha, deviceA, deviceB, NULL, NULL, deviceD, NULL, 0,
                          NULL));

  CHECK(hiptensorDestroyPlan(plan));
  CHECK(hiptensorDestroyOperationDescriptor(operation));
  CHECK(hiptensorDestroyTensorDescriptor(tensorA));
  CHECK(hiptensorDestroyTensorDescriptor(tensorB));
  CHECK(hiptensorDestroyTensorDescriptor(tensorD));
  CHECK(hiptensorDestroy(handle));

  for (int i = 0; i < kN * kU * kM; ++i) {
    const int n = i % kN, u = i / kN % kU, m = i / kN / kU;
    float sum = 0;
    for (int k = 0; k < kK; ++k) sum += a[m + (kM * (k + (kK * n)))] * b[k + (kK * u)];
    d[i] = alpha * sum;
  }
  return verdict(deviceD, d, kN * kU * kM);
}
