// Compares both GEMMs with sums in f64, and says where each ran.
#include <rocsmith/offload_gemm.h>
#include <stdio.h>

enum { kM = 67, kN = 45, kK = 33 };

typedef int Gemm(long, long, long, float, const float*, const float*, float, float*);

// Eighths from -1 to 1, whose products and sums f32 holds exactly.
static float number(int index, int seed) {
  return (float)((((index * index) + (index * seed)) % 17) - 8) / 8;
}

static int wrongElements(const char* name, Gemm* gemm) {
  static float a[kM * kK], b[kK * kN], c[kM * kN];
  for (int i = 0; i < kM * kK; ++i) a[i] = number(i, 1);
  for (int i = 0; i < kK * kN; ++i) b[i] = number(i, 2);
  for (int i = 0; i < kM * kN; ++i) c[i] = number(i, 3);
  const int onGpu = gemm(kM, kN, kK, 1.5F, a, b, -0.5F, c);
  int wrong = 0;
  for (int i = 0; i < kM * kN; ++i) {
    double sum = 0;
    for (int l = 0; l < kK; ++l) sum += (double)a[(i % kM) + (l * kM)] * b[l + (i / kM * kK)];
    wrong += c[i] != (1.5 * sum) - (0.5 * number(i, 3));
  }
  printf("%s: %d of %d elements are wrong; %s\n", name, wrong, kM * kN,
         onGpu ? "it ran on a GPU" : "it ran on the host, and its device code did not run");
  return wrong;
}

int main(void) {
  const int openacc = wrongElements("OpenACC", rocsmith_openacc_sgemm);
  if (openacc + wrongElements("OpenMP", rocsmith_openmp_sgemm) != 0) return 1;
  puts("both agree with the CPU");
  return 0;
}
