// GEMMs through rocBLAS that its own programs cannot afford, or do not tell apart. The argument
// chooses which.
#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::_Exit(3);
}

// Only its columns are ever touched, however far apart they are.
template <class T>
class Matrix {
 public:
  Matrix(const std::vector<T>& values, int rows, int leading)
      : rows_(rows), columns_(values.size() / rows), leading_(leading) {
    const size_t bytes = (((columns_ - 1) * leading) + rows) * sizeof(T);
    require(hipMalloc(&start_, bytes) == hipSuccess, "hipMalloc");
    for (size_t j = 0; j < columns_; ++j) copy(start_ + (j * leading_), &values[j * rows_]);
  }
  Matrix(const Matrix&) = delete;
  Matrix& operator=(const Matrix&) = delete;
  ~Matrix() { require(hipFree(start_) == hipSuccess, "hipFree"); }

  T* start() const { return start_; }
  std::vector<T> values() const {
    std::vector<T> all(rows_ * columns_);
    for (size_t j = 0; j < columns_; ++j) copy(&all[j * rows_], start_ + (j * leading_));
    return all;
  }

 private:
  void copy(T* to, const T* from) const {
    require(hipMemcpy(to, from, rows_ * sizeof(T), hipMemcpyDefault) == hipSuccess, "hipMemcpy");
  }

  T* start_ = nullptr;
  size_t rows_, columns_, leading_;
};

std::vector<float> counting(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i % 23);
  return values;
}

// Each of the four matrices in turn spans more than 4 GiB.
void far(rocblas_handle handle) {
  constexpr size_t m = 37;
  constexpr size_t n = 3;
  constexpr size_t k = 3;
  const std::vector<float> a = counting(m * k);
  const std::vector<float> b = counting(k * n);
  const std::vector<float> c = counting(m * n);
  const float alpha = 2;
  const float beta = 3;
  std::vector<float> expected(m * n);
  for (size_t at = 0; at < m * n; ++at) {
    expected[at] = beta * c[at];
    for (size_t l = 0; l < k; ++l)
      expected[at] += alpha * a[(l * m) + (at % m)] * b[(at / m * k) + l];
  }
  for (size_t which = 0; which < 4; ++which) {
    std::array<int, 4> leading = {m, k, m, m};
    leading[which] = (1 << 29) + 1;
    const Matrix onA(a, m, leading[0]);
    const Matrix onB(b, k, leading[1]);
    const Matrix onC(c, m, leading[2]);
    const Matrix onD(c, m, leading[3]);
    const rocblas_datatype f32 = rocblas_datatype_f32_r;
    const rocblas_status status = rocblas_gemm_ex(
        handle, rocblas_operation_none, rocblas_operation_none, m, n, k, &alpha, onA.start(), f32,
        leading[0], onB.start(), f32, leading[1], &beta, onC.start(), f32, leading[2], onD.start(),
        f32, leading[3], f32, rocblas_gemm_algo_standard, 0, 0);
    require(status == rocblas_status_success, rocblas_status_to_string(status));
    require(onD.values() == expected, "D is right");
  }
}

// The mean of `x` times 1024 over k, with `flags`.
double scaled(rocblas_handle handle, float x, rocblas_gemm_flags flags) {
  constexpr int side = 256;
  const auto filled = [](float value) {
    return std::vector(size_t{side} * side, static_cast<_Float16>(value));
  };
  const Matrix a(filled(x), side, side);
  const Matrix b(filled(1024), side, side);
  const Matrix d(filled(0), side, side);
  const float alpha = 1.0F / side;
  const float beta = 0;
  const rocblas_datatype f16 = rocblas_datatype_f16_r;
  const rocblas_status status = rocblas_gemm_ex(
      handle, rocblas_operation_transpose, rocblas_operation_transpose, side, side, side, &alpha,
      a.start(), f16, side, b.start(), f16, side, &beta, d.start(), f16, side, d.start(), f16, side,
      rocblas_datatype_f32_r, rocblas_gemm_algo_standard, 0, flags);
  require(status == rocblas_status_success, rocblas_status_to_string(status));
  return d.values().back();
}

// A subnormal number, one between two bf16s, and one exactly half way, under each flag.
void alternate(rocblas_handle handle) {
  const auto rounding = static_cast<rocblas_gemm_flags>(  // NOLINT(*EnumCastOutOfRange)
      rocblas_gemm_flags_fp16_alt_impl | rocblas_gemm_flags_fp16_alt_impl_rnz);
  for (const auto flags : {rocblas_gemm_flags_none, rocblas_gemm_flags_fp16_alt_impl, rounding}) {
    std::printf("%g %g %g\n", scaled(handle, 0x1p-20F, flags) * 1024,
                scaled(handle, 1030.0F / 1024, flags), scaled(handle, 1036.0F / 1024, flags));
  }
}

}  // namespace

int main(int count, char** words) {
  rocblas_handle handle = nullptr;
  require(count == 2 && rocblas_create_handle(&handle) == rocblas_status_success, "a handle");
  (std::string(words[1]) == "far" ? far : alternate)(handle);
}
