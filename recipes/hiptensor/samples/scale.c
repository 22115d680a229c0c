// D[n,u,m] = alpha * sum over k of A[m,k,n] B[k,u]. Each tensor has its modes in its own order.
#include "sample.h"

enum { kM = 9, kN = 10, kU = 11, kK = 13 };

int main(void) {
  const int32_t modesA[] = {'m', 'k', 'n'}, modesB[] = {'k', 'u'}, modesD[] = {'n', 'u', 'm'};
  const int64_t extentsA[] = {kM, kK, kN}, extentsB[] = {kK, kU}, extentsD[] = {kN, kU, kM};
  // With no strides, each is packed with its first mode the fastest.
  const rocsmith_tensor_descriptor shapeA = {ROCSMITH_TENSOR_F32, 3, modesA, extentsA, NULL};
  const rocsmith_tensor_descriptor shapeB = {ROCSMITH_TENSOR_F32, 2, modesB, extentsB, NULL};
  const rocsmith_tensor_descriptor shapeD = {ROCSMITH_TENSOR_F32, 3, modesD, extentsD, NULL};

  static float a[kM * kK * kN], b[kK * kU], d[kN * kU * kM];
  const float *deviceA = upload(a, kM * kK * kN, 1), *deviceB = upload(b, kK * kU, 2);
  float* deviceD = upload(d, kN * kU * kM, 3);
  const float alpha = 0.75F;

  rocsmith_tensor_log_set_level(ROCSMITH_TENSOR_LOG_METRICS);
  rocsmith_tensor_plan* plan = NULL;
  CHECK(rocsmith_tensor_plan_create(&plan, &shapeA, &shapeB, NULL, &shapeD));
  CHECK(rocsmith_tensor_contract(plan, alpha, deviceA, deviceB, 0, NULL, deviceD, NULL));
  rocsmith_tensor_plan_destroy(plan);

  for (int i = 0; i < kN * kU * kM; ++i) {
    const int n = i % kN, u = i / kN % kU, m = i / kN / kU;
    float sum = 0;
    for (int k = 0; k < kK; ++k) sum += a[m + (kM * (k + (kK * n)))] * b[k + (kK * u)];
    d[i] = alpha * sum;
  }
  return verdict(deviceD, d, kN * kU * kM);
}
