// C = alpha A B + beta C in f32, offloaded by GCC.
//
// A is m by k, B is k by n and C is m by n. Each is in host memory, packed column by column. If
// beta is 0, C's old values are not used. Without a GPU that libgomp can use, the host computes.
// Each function returns 1 if it ran on a GPU, and 0 if on the host.
//
// Link a program to only one of the two libraries. libgomp keeps the device code of just one
// library or program on an AMD GPU, and then does not find the other's kernels.
#ifndef ROCSMITH_OFFLOAD_GEMM_H
#define ROCSMITH_OFFLOAD_GEMM_H

#ifdef __cplusplus
extern "C" {
#endif

// In librocsmith-openacc-gemm.
int rocsmith_openacc_sgemm(long m, long n, long k, float alpha, const float* a, const float* b,
                           float beta, float* c);

// In librocsmith-openmp-gemm.
int rocsmith_openmp_sgemm(long m, long n, long k, float alpha, const float* a, const float* b,
                          float beta, float* c);

#ifdef __cplusplus
}
#endif
#endif
