// Compares the function `GEMM` with sums in f64. It fails too if libgomp fell back to the host.
#include <rocsmith/offload_gemm.h>
#include <stdio.h>

// A gang takes whole columns. There are enough for two gangs on each of 120 compute units.
enum { kM = 37, kN = 251, kK = 19 };

// Eighths from -1 to 1, whose products and sums f32 holds exactly.
static float number(int index, int seed) {
  return (float)((((index * index) + (index * seed)) % 17) - 8) / 8;
}

int main(void) {
  static float a[kM * kK], b[kK * kN], c[kM * kN];
  for (int i = 0; i < kM * kK; ++i) a[i] = number(i, 1);
  for (int i = 0; i < kK * kN; ++i) b[i] = number(i, 2);
  for (int i = 0; i < kM * kN; ++i) c[i] = number(i, 3);
  const int onGpu = GEMM(kM, kN, kK, 1.5F, a, b, -0.5F, c);
  int wrong = 0;
  for (int i = 0; i < kM * kN; ++i) {
    double sum = 0;
    for (int l = 0; l < kK; ++l) sum += (double)a[(i % kM) + (l * kM)] * b[l + (i / kM * kK)];
    wrong += c[i] != (1.5 * sum) - (0.5 * number(i, 3));
  }
  if (wrong != 0) {
    printf("%d of %d elements are wrong\n", wrong, kM * kN);
    return 1;
  }
  printf("it agrees with the CPU, %s\n", onGpu ? "and ran on a GPU" : "but ran on the host");
  return onGpu ? 0 : 1;
}
