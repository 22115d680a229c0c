// A sparse matrix in compressed rows, with its product as the CPU computes it.
#pragma once

#include "smoke.hpp"

namespace smoke {

// Its rows have different lengths, and some have none.
struct SparseMatrix {
  static constexpr int kRows = 301, kColumns = 203;

  SparseMatrix() {
    for (int row = 0; row < kRows; ++row) {
      for (int column = row % 7; column < kColumns && row % 11 != 0; column += 3 + (row % 29)) {
        columns.push_back(column);
      }
      starts.push_back(count());
    }
    values = numbers<float>(columns.size());
  }

  [[nodiscard]] int count() const { return static_cast<int>(columns.size()); }

  // The matrix times `x`, plus `y`.
  [[nodiscard]] std::vector<Exact> product(const std::vector<float>& x,
                                           const std::vector<float>& y) const {
    std::vector<Exact> sums = exact(y);
    for (int row = 0; row < kRows; ++row) {
      for (int i = starts[row]; i < starts[row + 1]; ++i) sums[row] += values[i] * x[columns[i]];
    }
    return sums;
  }

  std::vector<int> starts{0}, columns;
  std::vector<float> values;
};

}  // namespace smoke
