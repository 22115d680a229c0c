#include <openacc.h>

#include "offload_gemm.h"

int rocsmith_openacc_sgemm(long m, long n, long k, float alpha, const float* a, const float* b,
                           float beta, float* c) {
#pragma acc parallel loop gang num_gangs(GANGS) num_workers(WORKERS) \
    copyin(a[0 : m * k], b[0 : k * n]) copy(c[0 : m * n])
  for (long j = 0; j < n; ++j) {
#pragma acc loop worker
    for (long i = 0; i < m; ++i) {
      float sum = 0;
#pragma acc loop seq
      for (long l = 0; l < k; ++l) sum += a[i + (l * m)] * b[l + (j * k)];
      c[i + (j * m)] = (alpha * sum) + (beta == 0 ? 0 : beta * c[i + (j * m)]);
    }
  }
  return acc_get_device_type() != acc_device_host;
}
