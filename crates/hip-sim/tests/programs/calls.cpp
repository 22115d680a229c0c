// Makes the GEMM calls that standard input lists, one on a line, for `exec --dry-run` to trace.
// No kernel runs, so the addresses need not exist.
#define ROCBLAS_NO_DEPRECATED_WARNINGS  // Nothing but a deprecated call allows atomics.
#include <rocblas/rocblas.h>

#include <array>
#include <cstdint>
#include <iostream>

namespace {

int64_t next() {
  int64_t number = 0;
  std::cin >> number;
  return number;
}

template <typename T>
T next() {
  return static_cast<T>(next());
}

void* next_address() {
  return reinterpret_cast<void*>(next());  // NOLINT(performance-no-int-to-ptr)
}

struct Matrix {
  rocblas_datatype type = next<rocblas_datatype>();
  void* address = next_address();
  int leading = next<int>();
  int64_t stride = next();
};

// Members are initialised, and so read, in this order.
struct Call {
  bool pointers = next<bool>();
  int solution = next<int>();
  uint32_t flags = next<uint32_t>();
  rocblas_operation op_a = next<rocblas_operation>(), op_b = next<rocblas_operation>();
  int m = next<int>(), n = next<int>(), k = next<int>(), batches = next<int>();
  Matrix a, b, c, d;
  rocblas_datatype compute = next<rocblas_datatype>();
  std::array<int64_t, 2> alpha = {next(), next()}, beta = {next(), next()};

  rocblas_status make(rocblas_handle handle) const {
    const rocblas_gemm_algo algo = rocblas_gemm_algo_solution_index;
    if (pointers) {
      return rocblas_gemm_batched_ex(handle, op_a, op_b, m, n, k, &alpha, a.address, a.type,
                                     a.leading, b.address, b.type, b.leading, &beta, c.address,
                                     c.type, c.leading, d.address, d.type, d.leading, batches,
                                     compute, algo, solution, flags);
    }
    return rocblas_gemm_strided_batched_ex(
        handle, op_a, op_b, m, n, k, &alpha, a.address, a.type, a.leading, a.stride, b.address,
        b.type, b.leading, b.stride, &beta, c.address, c.type, c.leading, c.stride, d.address,
        d.type, d.leading, d.stride, batches, compute, algo, solution, flags);
  }
};

}  // namespace

int main() {
  // Otherwise a solution on a branch that this GPU does not take cannot be had by its index.
  rocblas_initialize();
  rocblas_handle handle = nullptr;
  rocblas_status status = rocblas_create_handle(&handle);
  if (status == rocblas_status_success) {
    status = rocblas_set_workspace(handle, next_address(), size_t{1} << 40);
  }
  rocblas_atomics_mode usual = rocblas_atomics_allowed;
  rocblas_get_atomics_mode(handle, &usual);
  int line = 1;
  for (Call call; status == rocblas_status_success && std::cin; call = Call(), ++line) {
    rocblas_set_atomics_mode(handle, call.solution == 0 ? usual : rocblas_atomics_allowed);
    status = call.make(handle);
  }
  if (status == rocblas_status_success) return 0;
  std::cerr << "line " << line << ": " << rocblas_status_to_string(status) << '\n';
  return 3;
}
