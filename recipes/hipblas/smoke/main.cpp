// Calls hipBLAS at each level, and compares with the CPU.
#include <hipblas/hipblas.h>

#include "gemm.hpp"

namespace {

using smoke::DeviceArray;
using smoke::Exact;
using smoke::Gemm;

hipblasHandle_t handle() {
  static hipblasHandle_t made = nullptr;
  if (made == nullptr) REQUIRE(hipblasCreate(&made));
  return made;
}

hipblasOperation_t op(char letter) {
  if (letter == 'N') return HIPBLAS_OP_N;
  return letter == 'T' ? HIPBLAS_OP_T : HIPBLAS_OP_C;
}

void vectors() {
  const int n = 1001;
  const auto x = smoke::numbers<float>(n), y = smoke::numbers<float>(n);
  const DeviceArray deviceX(x), deviceY(y);
  const float alpha = 1.5, beta = -0.5;
  std::vector<Exact> sum(n), dot(1);
  for (int i = 0; i < n; ++i) {
    sum[i] = (alpha * x[i]) + y[i];
    dot[0] += x[i] * y[i];
  }
  std::vector<float> product(1);
  REQUIRE(hipblasSdot(handle(), n, deviceX.data(), 1, deviceY.data(), 1, product.data()));
  smoke::compare("sdot", product, dot, 1e-6);
  REQUIRE(hipblasSaxpy(handle(), n, &alpha, deviceX.data(), 1, deviceY.data(), 1));
  smoke::compare("saxpy", deviceY.read(), sum, 1e-6);

  const Gemm<float> it("NN", 77, 1, 45);
  REQUIRE(hipblasSgemv(handle(), HIPBLAS_OP_N, it.m, it.k, &alpha, it.a.data(), it.lda, it.b.data(),
                       1, &beta, it.c.data(), 1));
  it.check("sgemv", alpha, beta, 1e-6);
}

// `Theirs` is hipBLAS's name for `T`.
template <class T, class Theirs, class Function>
void gemm(const char* name, Function function, const char* ops) {
  const Gemm<T> it(ops, 67, 45, 33, 2);
  const T alpha = smoke::Element<T>::from({1.5, 0.25}), beta = smoke::Element<T>::from({-0.5, 1});
  REQUIRE(function(handle(), op(ops[0]), op(ops[1]), it.m, it.n, it.k,
                   reinterpret_cast<const Theirs*>(&alpha), it.a.template data<Theirs>(), it.lda,
                   it.strideA, it.b.template data<Theirs>(), it.ldb, it.strideB,
                   reinterpret_cast<const Theirs*>(&beta), it.c.template data<Theirs>(), it.ldc,
                   it.strideC, it.batches));
  it.check(name, alpha, beta, 1e-6);
}

void sgemm() { gemm<float, float>("sgemm", hipblasSgemmStridedBatched, "NN"); }

void otherGemms() {
  for (const char* ops : {"NT", "TN", "TT"}) {
    gemm<float, float>("sgemm", hipblasSgemmStridedBatched, ops);
    gemm<double, double>("dgemm", hipblasDgemmStridedBatched, ops);
  }
  gemm<std::complex<float>, hipblasComplex>("cgemm", hipblasCgemmStridedBatched, "CN");
  gemm<std::complex<double>, hipblasDoubleComplex>("zgemm", hipblasZgemmStridedBatched, "TC");
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"vectors", vectors}, {"sgemm", sgemm}, {"gemms", otherGemms}});
}
