// D[m,n,u,v] = alpha * sum over h and k of A[m,n,h,k] B[u,v,h,k] + beta * C[m,n,u,v]
#include "sample.h"

enum { kM = 5, kN = 6, kU = 3, kV = 4, kH = 7, kK = 2 };
enum { kRows = kM * kN, kColumns = kU * kV, kDepth = kH * kK };

int main(void) {
  const int32_t modesA[] = {'m', 'n', 'h', 'k'}, modesB[] = {'u', 'v', 'h', 'k'};
  const int32_t modesD[] = {'m', 'n', 'u', 'v'};
  const int64_t extentsA[] = {kM, kN, kH, kK}, extentsB[] = {kU, kV, kH, kK};
  const int64_t extentsD[] = {kM, kN, kU, kV};
  // With no strides, each is packed with its first mode the fastest.
  const rocsmith_tensor_descriptor shapeA = {ROCSMITH_TENSOR_F32, 4, modesA, extentsA, NULL};
  const rocsmith_tensor_descriptor shapeB = {ROCSMITH_TENSOR_F32, 4, modesB, extentsB, NULL};
  const rocsmith_tensor_descriptor shapeD = {ROCSMITH_TENSOR_F32, 4, modesD, extentsD, NULL};

  static float a[kRows * kDepth], b[kColumns * kDepth], c[kRows * kColumns];
  const float *deviceA = upload(a, kRows * kDepth, 1), *deviceB = upload(b, kColumns * kDepth, 2);
  float* deviceD = upload(c, kRows * kColumns, 3);
  const float alpha = 1.5F, beta = -0.25F;

  rocsmith_tensor_log_set_level(ROCSMITH_TENSOR_LOG_METRICS);
  rocsmith_tensor_plan* plan = NULL;
  CHECK(rocsmith_tensor_plan_create(&plan, &shapeA, &shapeB, &shapeD, &shapeD));
  CHECK(rocsmith_tensor_contract(plan, alpha, deviceA, deviceB, beta, deviceD, deviceD, NULL));
  rocsmith_tensor_plan_destroy(plan);

  for (int i = 0; i < kRows * kColumns; ++i) {
    float sum = 0;
    for (int l = 0; l < kDepth; ++l) {
      sum += a[(i % kRows) + (l * kRows)] * b[(i / kRows) + (l * kColumns)];
    }
    c[i] = (alpha * sum) + (beta * c[i]);
  }
  return verdict(deviceD, c, kRows * kColumns);
}
