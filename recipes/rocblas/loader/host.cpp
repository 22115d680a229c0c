// What rocBLAS's tensile_host.hpp declares, on rocsmith's library folder.
#include <algorithm>
#include <cstring>

#include "folder.hpp"
#include "tensile_host.hpp"

namespace rocsmith::loader {
namespace {

// rocBLAS asks for workspace in multiples of this.
constexpr std::uint64_t kGranule = 256;

template <class T>
constexpr DataType typeOf() {
  using std::is_same_v;
  if (is_same_v<T, float>) return {"Float", "S", sizeof(T)};
  if (is_same_v<T, double>) return {"Double", "D", sizeof(T)};
  if (is_same_v<T, rocblas_float_complex>) return {"ComplexFloat", "C", sizeof(T)};
  if (is_same_v<T, rocblas_double_complex>) return {"ComplexDouble", "Z", sizeof(T)};
  if (is_same_v<T, rocblas_half>) return {"Half", "H", sizeof(T)};
  if (is_same_v<T, rocblas_bfloat16>) return {"BFloat16", "B", sizeof(T)};
  if (is_same_v<T, std::int8_t>) return {"Int8", "I8", sizeof(T)};
  if (is_same_v<T, std::int32_t>) return {"Int32", "I", sizeof(T)};
  return {is_same_v<T, rocblas_f8> ? "Float8" : "BFloat8", "F8", sizeof(T)};
}

template <class T>
char letterOf(rocblas_operation operation) {
  if (operation == rocblas_operation_none) return 'N';
  return operation == rocblas_operation_conjugate_transpose && rocblas_is_complex<T> ? 'C' : 'T';
}

template <class T>
Scalar scalarOf(const T& value) {
  Scalar scalar{{}, value == T(1), value == T(-1)};
  std::memcpy(scalar.bytes.data(), &value, sizeof value);
  return scalar;
}

template <class A, class D, class Sum, class B, class SumA, class SumB>
Call callOf(const RocblasContractionProblem<A, D, Sum, B, SumA, SumB>& it) {
  const auto address = [&](const auto* first, const auto* array) {
    return it.strided_batch ? reinterpret_cast<std::uintptr_t>(first)
                            : reinterpret_cast<std::uintptr_t>(array);
  };
  // Without K, alpha may be null. Without alpha, so may A and B.
  const Sum alpha = it.k == 0 ? Sum(0) : *it.alpha;
  Call call{};
  call.a = typeOf<A>();
  call.b = typeOf<B>();
  call.output = typeOf<D>();
  call.compute = typeOf<Sum>();
  call.opA = letterOf<A>(it.trans_a);
  call.opB = letterOf<B>(it.trans_b);
  call.m = it.m;
  call.n = it.n;
  call.k = alpha == Sum(0) ? 0 : it.k;
  call.batches = it.batch_count;
  call.matrixA = {address(it.A, it.batch_A), it.buffer_offset_a, it.col_stride_a,
                  it.batch_stride_a};
  call.matrixB = {address(it.B, it.batch_B), it.buffer_offset_b, it.col_stride_b,
                  it.batch_stride_b};
  call.matrixC = {address(it.C, it.batch_C), it.buffer_offset_c, it.col_stride_c,
                  it.batch_stride_c};
  call.matrixD = {address(it.D, it.batch_D), it.buffer_offset_d, it.col_stride_d,
                  it.batch_stride_d};
  call.alpha = scalarOf(alpha);
  call.beta = scalarOf(*it.beta);
  call.strided = it.strided_batch;
  call.deterministic = it.handle->atomics_mode == rocblas_atomics_not_allowed;
  call.cuEfficiency = (it.flags & rocblas_gemm_flags_use_cu_efficiency) != 0 ||
                      it.handle->performance_metric == rocblas_cu_efficiency_performance_metric;
  call.fp16Alternate = (it.flags & rocblas_gemm_flags_fp16_alt_impl) != 0;
  call.fp16AlternateRounds = (it.flags & rocblas_gemm_flags_fp16_alt_impl_rnz) != 0;
  call.stochasticRounding = sizeof(D) == 1 && (it.flags & rocblas_gemm_flags_stochastic_rounding);
  call.xf32 = std::is_same_v<A, float> && it.handle->math_mode == rocblas_xf32_xdl_math_op;
  call.workspace = it.handle->is_device_memory_size_query()
                       ? ~std::uint64_t{0}
                       : it.handle->get_available_workspace() / kGranule * kGranule;
  return call;
}

// Only the first fault is printed, unless the user has asked rocBLAS for all.
rocblas_status complain(rocblas_status status, const std::string& message) {
  static std::atomic_bool said;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): rocBLAS sets no variable.
  const bool wantsAll = std::getenv("ROCBLAS_VERBOSE_TENSILE_ERROR") != nullptr;
  if (!rocblas_suppress_tensile_error_messages() && (!said.exchange(true) || wantsAll)) {
    rocblas_cerr << "rocBLAS error: " << message << std::endl;  // NOLINT(performance-avoid-endl)
  }
  return status;
}

template <class Work>
rocblas_status withFolder(int device, Work work) {
  try {
    Folder& folder = Folder::of(device);
    rocblas_internal_tensile_is_initialized() = true;
    return work(folder);
  } catch (const std::exception& error) {
    return complain(rocblas_status_internal_error, error.what());
  }
}

// Callers number solutions from 1, and 0 leaves the choice to the tables.
Choice choose(Folder& folder, const Call& call, std::int32_t number) {
  if (number <= 0) return folder.select(call);
  for (const Solution* solution : folder.candidates(call)) {
    if (solution->index == std::uint32_t(number) - 1 && solution->suits(call)) return {solution};
  }
  return {};
}

rocblas_status solve(rocblas_handle handle, Call call, std::int32_t number, bool onlyCheck) {
  return withFolder(handle->getDevice(), [&](Folder& folder) {
    // xf32 is only allowed, and f32 serves where the folder has no kernel for it.
    call.xf32 = call.xf32 && choose(folder, call, number).solution != nullptr;
    const auto [solution, distance] = choose(folder, call, number);
    if (solution == nullptr && number > 0) return rocblas_status_invalid_value;
    if (solution == nullptr) {
      return complain(rocblas_status_not_implemented,
                      "the GEMM library has no kernel for " + std::string(call.a.name) + " to " +
                          std::string(call.output.name) + " with the transposes " + call.opA +
                          call.opB + "; was it built with `--types`?");
    }
    if (double* fitness = handle->get_solution_fitness_query()) {
      *fitness = distance;
      return rocblas_status_success;
    }
    const std::uint64_t bytes = (solution->workspace(call) + kGranule - 1) / kGranule * kGranule;
    if (handle->is_device_memory_size_query()) return handle->set_optimal_device_memory_size(bytes);
    if (onlyCheck) return rocblas_status_success;
    auto workspace = handle->device_malloc(bytes);
    if (!workspace) return rocblas_status_memory_error;
    const Queue queue = {handle->get_stream(), handle->startEvent, handle->stopEvent};
    return rocblas_internal_convert_hip_to_rocblas_status(
        folder.run(*solution, call, static_cast<void*>(workspace), queue));
  });
}

rocblas_status list(int device, const Call& call, bool mustSuit, rocblas_int* numbers,
                    rocblas_int* count) {
  if (count == nullptr) return rocblas_status_invalid_pointer;
  return withFolder(device, [&](Folder& folder) {
    rocblas_int found = 0;
    for (const Solution* solution : folder.candidates(call)) {
      if (mustSuit && !solution->suits(call)) continue;
      if (numbers != nullptr && found < *count) numbers[found] = rocblas_int(solution->index + 1);
      ++found;
    }
    if (numbers == nullptr) *count = found;
    return rocblas_status_success;
  });
}

}  // namespace
}  // namespace rocsmith::loader

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
template <class A, class D, class Sum, class B, class SumA, class SumB>
rocblas_status runContractionProblem(const RocblasContractionProblem<A, D, Sum, B, SumA, SumB>& it,
                                     rocblas_gemm_algo algo, std::int32_t number) {
  using namespace rocsmith::loader;
  return solve(it.handle, callOf(it), algo == rocblas_gemm_algo_solution_index ? number : 0,
               (it.flags & rocblas_gemm_flags_check_solution_index) != 0);
}

template <class A, class D, class Sum, class B, class SumA, class SumB>
rocblas_status getAllSolutions(const RocblasContractionProblem<A, D, Sum, B, SumA, SumB>& it,
                               rocblas_tensile_get_solution_option option, rocblas_int* numbers,
                               rocblas_int* count) {
  using namespace rocsmith::loader;
  return list(it.handle->getDevice(), callOf(it), option == CAN_SOLVE, numbers, count);
}

extern "C" void rocblas_initialize() {
  using namespace rocsmith::loader;
  int device = 0;
  if (hipGetDevice(&device) != hipSuccess) return;
  withFolder(device, [](Folder& folder) {
    folder.loadAll();
    return rocblas_status_success;
  });
}

ROCBLAS_INTERNAL_EXPORT std::atomic_bool& rocblas_internal_tensile_is_initialized() {
  static std::atomic_bool opened;
  return opened;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

// The combinations of types that rocBLAS calls with.
#define ROCSMITH_RUN(...)                                                                      \
  template rocblas_status runContractionProblem(const RocblasContractionProblem<__VA_ARGS__>&, \
                                                rocblas_gemm_algo, std::int32_t);
#define ROCSMITH_RUN_AND_LIST(...)                                                           \
  ROCSMITH_RUN(__VA_ARGS__)                                                                  \
  template rocblas_status getAllSolutions(const RocblasContractionProblem<__VA_ARGS__>&,     \
                                          rocblas_tensile_get_solution_option, rocblas_int*, \
                                          rocblas_int*);
#define ROCSMITH_RUN_8_BIT(A, B, D)             \
  ROCSMITH_RUN(A, float, float, B, A, B)        \
  ROCSMITH_RUN(A, rocblas_half, float, B, A, B) \
  ROCSMITH_RUN(A, D, float, B, A, B)

ROCSMITH_RUN_AND_LIST(float)
ROCSMITH_RUN_AND_LIST(double)
ROCSMITH_RUN_AND_LIST(rocblas_float_complex)
ROCSMITH_RUN_AND_LIST(rocblas_double_complex)
ROCSMITH_RUN_AND_LIST(rocblas_half)
ROCSMITH_RUN_AND_LIST(rocblas_half, rocblas_half, float)
ROCSMITH_RUN_AND_LIST(rocblas_half, float, float)
ROCSMITH_RUN_AND_LIST(rocblas_bfloat16, rocblas_bfloat16, float)
ROCSMITH_RUN_AND_LIST(rocblas_bfloat16, float, float)
ROCSMITH_RUN_AND_LIST(std::int8_t, std::int32_t, std::int32_t)
ROCSMITH_RUN_8_BIT(rocblas_f8, rocblas_f8, rocblas_f8)
ROCSMITH_RUN_8_BIT(rocblas_f8, rocblas_bf8, rocblas_bf8)
ROCSMITH_RUN_8_BIT(rocblas_bf8, rocblas_f8, rocblas_bf8)
ROCSMITH_RUN_8_BIT(rocblas_bf8, rocblas_bf8, rocblas_bf8)
