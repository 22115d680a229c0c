#include <omp.h>

#include "offload_gemm.h"

int rocsmith_openmp_sgemm(long m, long n, long k, float alpha, const float* a, const float* b,
                          float beta, float* c) {
  int onGpu = 0;
#pragma omp target teams distribute num_teams(GANGS) thread_limit(WORKERS) \
    map(to : a[0 : m * k], b[0 : k * n]) map(tofrom : c[0 : m * n], onGpu)
  for (long j = 0; j < n; ++j) {
    if (j == 0) onGpu = !omp_is_initial_device();
#pragma omp parallel for
    for (long i = 0; i < m; ++i) {
      float sum = 0;
      for (long l = 0; l < k; ++l) sum += a[i + (l * m)] * b[l + (j * k)];
      c[i + (j * m)] = (alpha * sum) + (beta == 0 ? 0 : beta * c[i + (j * m)]);
    }
  }
  return onGpu;
}
