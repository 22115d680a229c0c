// A GEMM's operands, and its result as the CPU computes it.
#pragma once

#include "smoke.hpp"

namespace smoke {

// Column-major, with gaps after each column and each batch that the result must leave alone.
template <class In, class Out = In>
struct Gemm {
  // `ops` is two of `N`, `T` and `C`.
  Gemm(std::string ops, int m, int n, int k, int batches = 1, double scale = 0.125, int gap = 3)
      : ops(std::move(ops)),
        m(m),
        n(n),
        k(k),
        batches(batches),
        lda((this->ops[0] == 'N' ? m : k) + gap),
        ldb((this->ops[1] == 'N' ? k : n) + gap),
        ldc(m + gap),
        strideA((lda * (this->ops[0] == 'N' ? k : m)) + gap),
        strideB((ldb * (this->ops[1] == 'N' ? n : k)) + gap),
        strideC((ldc * n) + gap),
        hostA(numbers<In>(static_cast<std::size_t>(strideA) * batches, scale)),
        hostB(numbers<In>(static_cast<std::size_t>(strideB) * batches, scale)),
        hostC(numbers<Out>(static_cast<std::size_t>(strideC) * batches, scale)),
        a(hostA),
        b(hostB),
        c(hostC) {}

  [[nodiscard]] std::vector<Exact> reference(Exact alpha, Exact beta) const {
    const std::vector<Exact> allA = exact(hostA), allB = exact(hostB);
    std::vector<Exact> result = exact(hostC);
    const auto at = [](const Exact* matrix, char op, int leading, int row, int column) {
      const Exact value = matrix[op == 'N' ? row + (column * leading) : column + (row * leading)];
      return op == 'C' ? std::conj(value) : value;
    };
    for (std::ptrdiff_t batch = 0; batch < batches; ++batch) {
      for (int place = 0; place < m * n; ++place) {
        const int i = place % m, j = place / m;
        Exact sum = 0;
        for (int l = 0; l < k; ++l) {
          sum += at(&allA[batch * strideA], ops[0], lda, i, l) *
                 at(&allB[batch * strideB], ops[1], ldb, l, j);
        }
        Exact& element = result[(batch * strideC) + i + (std::ptrdiff_t{j} * ldc)];
        element = (alpha * sum) + (beta * element);
      }
    }
    return result;
  }

  void check(const std::string& what, Exact alpha, Exact beta, double limit) const {
    const std::string size = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
    compare(what + " " + ops + " " + size, c.read(), reference(alpha, beta), limit);
  }

  std::string ops;
  int m, n, k, batches, lda, ldb, ldc, strideA, strideB, strideC;
  std::vector<In> hostA, hostB;
  std::vector<Out> hostC;
  DeviceArray<In> a, b;
  DeviceArray<Out> c;
};

}  // namespace smoke
