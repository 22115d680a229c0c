// Calls rocBLAS at each level, and compares with the CPU.
#define ROCBLAS_BETA_FEATURES_API
#define ROCBLAS_NO_DEPRECATED_WARNINGS
#include <rocblas/rocblas.h>

#include "gemm.hpp"

namespace {

using smoke::BFloat16;
using smoke::DeviceArray;
using smoke::Element;
using smoke::Exact;
using smoke::Gemm;

constexpr float kAlpha = 1.5, kBeta = -0.5, kOne = 1;

rocblas_handle handle() {
  static rocblas_handle made = nullptr;
  if (made == nullptr) REQUIRE(rocblas_create_handle(&made));
  return made;
}

rocblas_operation op(char letter) {
  if (letter == 'N') return rocblas_operation_none;
  return letter == 'T' ? rocblas_operation_transpose : rocblas_operation_conjugate_transpose;
}

void level1() {
  const int n = 3001, peak = 1234;
  auto x = smoke::numbers<double>(n);
  const auto y = smoke::numbers<double>(n);
  x[peak] = -9;
  const DeviceArray deviceX(x), deviceY(y);
  const double alpha = kAlpha;
  std::vector<Exact> sum(n), scaled(n);
  double dot = 0, squares = 0;
  for (int i = 0; i < n; ++i) {
    scaled[i] = alpha * x[i];
    sum[i] = scaled[i] + y[i];
    dot += x[i] * y[i];
    squares += x[i] * x[i];
  }
  std::vector<double> result(1);
  std::vector<rocblas_int> place(1);
  REQUIRE(rocblas_ddot(handle(), n, deviceX.data(), 1, deviceY.data(), 1, result.data()));
  smoke::compare("ddot", result, {dot}, 1e-14);
  REQUIRE(rocblas_dnrm2(handle(), n, deviceX.data(), 1, result.data()));
  smoke::compare("dnrm2", result, {std::sqrt(squares)}, 1e-14);
  REQUIRE(rocblas_idamax(handle(), n, deviceX.data(), 1, place.data()));
  smoke::compare("idamax", place, {peak + 1}, 0);
  REQUIRE(rocblas_daxpy(handle(), n, &alpha, deviceX.data(), 1, deviceY.data(), 1));
  smoke::compare("daxpy", deviceY.read(), sum, 1e-14);
  REQUIRE(rocblas_dscal(handle(), n, &alpha, deviceX.data(), 1));
  smoke::compare("dscal", deviceX.read(), scaled, 1e-14);
}

// B = A X for a lower triangle A with a large diagonal, so that solving gives X back.
struct Triangle {
  Triangle(int side, int columns)
      : side(side),
        a(smoke::numbers<float>(static_cast<std::size_t>(side) * side)),
        x(smoke::numbers<float>(static_cast<std::size_t>(side) * columns)),
        b(x.size()) {
    for (int i = 0; i < side; ++i) a[i + (i * side)] = 16;
    for (int place = 0; place < side * columns; ++place) {
      const int i = place % side;
      for (int l = 0; l <= i; ++l) b[place] += a[i + (l * side)] * x[place - i + l];
    }
  }

  int side;
  std::vector<float> a, x, b;
};

// The host picks gbmv's kernel by the size of the GPU's waves. The wrong one counts terms twice.
void diagonalProduct() {
  const int n = 50;
  const auto diagonal = smoke::numbers<float>(n), x = smoke::numbers<float>(n);
  const DeviceArray a(diagonal), deviceX(x), y{std::vector<float>(n, 1)};
  REQUIRE(rocblas_sgbmv(handle(), op('T'), n, n, 0, 0, &kOne, a.data(), 1, deviceX.data(), 1, &kOne,
                        y.data(), 1));
  std::vector<Exact> expected(n);
  for (int i = 0; i < n; ++i) expected[i] = (diagonal[i] * x[i]) + 1;
  smoke::compare("sgbmv", y.read(), expected, 1e-6);
}

void level2() {
  diagonalProduct();
  for (const char* ops : {"NN", "TN"}) {
    const Gemm<float> it(ops, 177, 1, 145);
    const bool plain = ops[0] == 'N';
    REQUIRE(rocblas_sgemv(handle(), op(ops[0]), plain ? it.m : it.k, plain ? it.k : it.m, &kAlpha,
                          it.a.data(), it.lda, it.b.data(), 1, &kBeta, it.c.data(), 1));
    it.check("sgemv", kAlpha, kBeta, 1e-6);
  }
  const Gemm<float> outer("NT", 91, 53, 1);
  REQUIRE(rocblas_sger(handle(), outer.m, outer.n, &kAlpha, outer.a.data(), 1, outer.b.data(), 1,
                       outer.c.data(), outer.ldc));
  outer.check("sger", kAlpha, 1, 1e-6);

  const Triangle system(50, 1);
  const DeviceArray a(system.a), b(system.b);
  REQUIRE(rocblas_strsv(handle(), rocblas_fill_lower, op('N'), rocblas_diagonal_non_unit,
                        system.side, a.data(), system.side, b.data(), 1));
  smoke::compare("strsv", b.read(), smoke::exact(system.x), 1e-5);
}

void sgemm() {
  for (const auto [m, n, k] : {std::array{67, 45, 33}, {256, 128, 64}, {32, 16, 8192}}) {
    const Gemm<float> it("NN", m, n, k);
    REQUIRE(rocblas_sgemm(handle(), op('N'), op('N'), m, n, k, &kAlpha, it.a.data(), it.lda,
                          it.b.data(), it.ldb, &kBeta, it.c.data(), it.ldc));
    it.check("sgemm", kAlpha, kBeta, 1e-6);
  }
  // From the last batch to the first: a kernel's own strides cannot go backwards.
  const Gemm<float> it("NN", 20, 30, 10, 3);
  const auto last = [&](const DeviceArray<float>& all, std::ptrdiff_t stride) {
    return all.data() + (stride * (it.batches - 1));
  };
  REQUIRE(rocblas_sgemm_strided_batched(handle(), op('N'), op('N'), it.m, it.n, it.k, &kAlpha,
                                        last(it.a, it.strideA), it.lda, -it.strideA,
                                        last(it.b, it.strideB), it.ldb, -it.strideB, &kBeta,
                                        last(it.c, it.strideC), it.ldc, -it.strideC, it.batches));
  it.check("sgemm backwards", kAlpha, kBeta, 1e-6);
}

template <class T>
std::vector<T*> pointers(const DeviceArray<T>& all, std::ptrdiff_t stride, int batches) {
  std::vector<T*> each(batches);
  for (int batch = 0; batch < batches; ++batch) each[batch] = all.data() + (batch * stride);
  return each;
}

// `types` is rocBLAS's names for `In`, `Out` and `Sum`.
template <class In, class Out, class Sum>
void gemmEx(const std::string& name, std::array<rocblas_datatype, 3> types, double limit,
            const std::vector<const char*>& transposes = {"NN", "NT", "TN", "TT"}) {
  const auto [in, out, sum] = types;
  const Sum alpha = Element<Sum>::from({2, 0.5}), beta = Element<Sum>::from({-1, 1});
  const double scale = std::is_integral_v<In> ? 1 : 0.125;
  for (const char* ops : transposes) {
    const Gemm<In, Out> it(ops, 67, 45, 33, 2, scale), other(ops, 31, 70, 20, 2, scale);
    REQUIRE(rocblas_gemm_strided_batched_ex(
        handle(), op(ops[0]), op(ops[1]), it.m, it.n, it.k, &alpha, it.a.data(), in, it.lda,
        it.strideA, it.b.data(), in, it.ldb, it.strideB, &beta, it.c.data(), out, it.ldc,
        it.strideC, it.c.data(), out, it.ldc, it.strideC, it.batches, sum,
        rocblas_gemm_algo_standard, 0, 0));
    it.check(name + " strided", Element<Sum>::exact(alpha), Element<Sum>::exact(beta), limit);

    const DeviceArray a(pointers(other.a, other.strideA, 2)),
        b(pointers(other.b, other.strideB, 2));
    const DeviceArray c(pointers(other.c, other.strideC, 2));
    REQUIRE(rocblas_gemm_batched_ex(
        handle(), op(ops[0]), op(ops[1]), other.m, other.n, other.k, &alpha,
        a.template data<void>(), in, other.lda, b.template data<void>(), in, other.ldb, &beta,
        c.template data<void>(), out, other.ldc, c.template data<void>(), out, other.ldc, 2, sum,
        rocblas_gemm_algo_standard, 0, 0));
    other.check(name + " pointers", Element<Sum>::exact(alpha), Element<Sum>::exact(beta), limit);
  }
}

void gemms() {
  constexpr auto f16 = rocblas_datatype_f16_r, bf16 = rocblas_datatype_bf16_r;
  constexpr auto f32 = rocblas_datatype_f32_r, f64 = rocblas_datatype_f64_r;
  constexpr auto c32 = rocblas_datatype_f32_c, c64 = rocblas_datatype_f64_c;
  constexpr auto i32 = rocblas_datatype_i32_r;
  using C32 = std::complex<float>;
  gemmEx<float, float, float>("f32", {f32, f32, f32}, 1e-6);
  gemmEx<double, double, double>("f64", {f64, f64, f64}, 1e-14);
  gemmEx<C32, C32, C32>("c32", {c32, c32, c32}, 1e-6, {"NN", "CT", "NC"});
  gemmEx<Exact, Exact, Exact>("c64", {c64, c64, c64}, 1e-14, {"TN", "CC"});
  gemmEx<_Float16, _Float16, _Float16>("f16", {f16, f16, f16}, 4e-3);
  gemmEx<_Float16, _Float16, float>("f16 in f32", {f16, f16, f32}, 1e-3);
  gemmEx<_Float16, float, float>("f16 to f32", {f16, f32, f32}, 1e-6);
  gemmEx<BFloat16, BFloat16, float>("bf16 in f32", {bf16, bf16, f32}, 4e-3);
  gemmEx<BFloat16, float, float>("bf16 to f32", {bf16, f32, f32}, 1e-6);
  gemmEx<std::int8_t, int, int>("int8", {rocblas_datatype_i8_r, i32, i32}, 0);
}

// Tuning splits K only at sizes that are too large to simulate, so this asks for each solution.
void solutions() {
  using Problem = Gemm<_Float16>;
  const auto call = [](const Problem& it, auto function, auto... rest) {
    constexpr auto f16 = rocblas_datatype_f16_r;
    return function(handle(), op('N'), op('T'), it.m, it.n, it.k, &kAlpha, it.a.data(), f16, it.lda,
                    it.b.data(), f16, it.ldb, &kBeta, it.c.data(), f16, it.ldc, it.c.data(), f16,
                    it.ldc, rocblas_datatype_f32_r, rocblas_gemm_algo_solution_index, rest...);
  };
  const Problem first("NT", 64, 48, 512);
  rocblas_int count = 0;
  REQUIRE(call(first, rocblas_gemm_ex_get_solutions, 0, nullptr, &count));
  std::vector<rocblas_int> numbers(count);
  REQUIRE(call(first, rocblas_gemm_ex_get_solutions, 0, numbers.data(), &count));
  for (const rocblas_int number : numbers) {
    const Problem it("NT", first.m, first.n, first.k);
    REQUIRE(call(it, rocblas_gemm_ex, number, 0));
    it.check("solution " + std::to_string(number), kAlpha, kBeta, 1e-3);
  }
  if (call(first, rocblas_gemm_ex, 1, 0) != rocblas_status_invalid_value) {
    throw std::runtime_error("a solution that is not there was accepted");
  }
}

void level3() {
  const Triangle system(300, 140);
  const DeviceArray a(system.a), b(system.b);
  REQUIRE(rocblas_strsm(handle(), rocblas_side_left, rocblas_fill_lower, op('N'),
                        rocblas_diagonal_non_unit, system.side, 140, &kOne, a.data(), system.side,
                        b.data(), system.side));
  smoke::compare("strsm", b.read(), smoke::exact(system.x), 1e-5);

  Gemm<float> it("NT", 150, 150, 40);
  it.hostB = it.hostA;
  REQUIRE(rocblas_ssyrk(handle(), rocblas_fill_lower, op('N'), it.n, it.k, &kAlpha, it.a.data(),
                        it.lda, &kBeta, it.c.data(), it.ldc));
  std::vector<Exact> lower = it.reference(kAlpha, kBeta);
  for (int j = 0; j < it.n; ++j) {
    for (int i = 0; i < j; ++i) lower[i + (j * it.ldc)] = it.hostC[i + (j * it.ldc)];
  }
  smoke::compare("ssyrk", it.c.read(), lower, 1e-6);
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv,
                    {{"level-1", level1},
                     {"level-2", level2},
                     {"level-3", level3},
                     {"sgemm", sgemm},
                     {"solutions", solutions},
                     {"gemms", gemms}});
}
