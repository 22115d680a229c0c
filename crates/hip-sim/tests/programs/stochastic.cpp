// Multiplies 8-bit floats so that every result is 16.5, which lies between E4M3's 16 and 18. Prints
// how many percent were rounded up, and whether a second call rounded the same ones.
#define ROCBLAS_BETA_FEATURES_API
#define ROCBLAS_NO_DEPRECATED_WARNINGS
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int kSide = 256, kDepth = 33;
constexpr size_t kResults = size_t{kSide} * kSide;
// The bits of 1, 16 and 18.
constexpr uint8_t kOne = 0x40, kBelow = 0x60, kAbove = 0x61;

void require(bool holds) {
  if (!holds) std::abort();
}

std::vector<uint8_t> product(rocblas_handle handle, const void* ones, void* results) {
  const float alpha = 0.5F;
  const float beta = 0;
  const rocblas_datatype type = rocblas_datatype_f8_r;
  require(rocblas_gemm_ex3(handle, rocblas_operation_transpose, rocblas_operation_none, kSide,
                           kSide, kDepth, &alpha, ones, type, kDepth, ones, type, kDepth, &beta,
                           results, type, kSide, results, type, kSide, rocblas_compute_type_f32,
                           rocblas_gemm_algo_standard, 0,
                           rocblas_gemm_flags_stochastic_rounding) == rocblas_status_success);
  std::vector<uint8_t> bits(kResults);
  require(hipMemcpy(bits.data(), results, kResults, hipMemcpyDeviceToHost) == hipSuccess);
  return bits;
}

}  // namespace

int main() {
  rocblas_handle handle = nullptr;
  void* ones = nullptr;
  void* results = nullptr;
  require(rocblas_create_handle(&handle) == rocblas_status_success);
  require(hipMalloc(&ones, kResults) == hipSuccess && hipMalloc(&results, kResults) == hipSuccess);
  require(hipMemset(ones, kOne, kResults) == hipSuccess);

  const std::vector<uint8_t> first = product(handle, ones, results);
  const size_t above = std::count(first.begin(), first.end(), kAbove);
  require(above + std::count(first.begin(), first.end(), kBelow) == kResults);
  std::printf("%zu %s\n", ((100 * above) + (kResults / 2)) / kResults,
              product(handle, ones, results) == first ? "same" : "others");
}
