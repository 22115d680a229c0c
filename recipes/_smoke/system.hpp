// A linear system that is made from its solution.
#pragma once

#include "smoke.hpp"

namespace smoke {

// Column-major. Each row has one large element, off the diagonal, so that the system is well
// conditioned and its solver must swap rows.
struct LinearSystem {
  explicit LinearSystem(int size)
      : size(size),
        matrix(numbers<float>(static_cast<std::size_t>(size) * size)),
        solution(numbers<float>(size)),
        rightSide(size) {
    for (int row = 0; row < size; ++row) {
      matrix[row + (((row + 1) % size) * size)] = static_cast<float>(size);
      for (int column = 0; column < size; ++column) {
        rightSide[row] += matrix[row + (column * size)] * solution[column];
      }
    }
  }

  int size;
  std::vector<float> matrix, solution, rightSide;
};

}  // namespace smoke
