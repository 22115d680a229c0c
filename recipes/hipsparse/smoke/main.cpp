// Multiplies a sparse matrix and a vector with hipSPARSE, and compares with the CPU.
#include <hipsparse/hipsparse.h>

#include "sparse.hpp"

namespace {

using smoke::DeviceArray;
using smoke::SparseMatrix;

void product() {
  const int rows = SparseMatrix::kRows, width = SparseMatrix::kColumns;
  const SparseMatrix matrix;
  const auto x = smoke::numbers<float>(width), y = smoke::numbers<float>(rows);
  const DeviceArray starts(matrix.starts), columns(matrix.columns);
  const DeviceArray values(matrix.values), deviceX(x), deviceY(y);
  hipsparseHandle_t handle = nullptr;
  hipsparseMatDescr_t kind = nullptr;
  REQUIRE(hipsparseCreate(&handle));
  REQUIRE(hipsparseCreateMatDescr(&kind));
  const float one = 1;
  REQUIRE(hipsparseScsrmv(handle, HIPSPARSE_OPERATION_NON_TRANSPOSE, rows, width, matrix.count(),
                          &one, kind, values.data(), starts.data(), columns.data(), deviceX.data(),
                          &one, deviceY.data()));
  smoke::compare("Scsrmv", deviceY.read(), matrix.product(x, y), 1e-6);
  REQUIRE(hipsparseDestroyMatDescr(kind));
  REQUIRE(hipsparseDestroy(handle));
}

}  // namespace

int main(int argc, char** argv) { return smoke::run(argc, argv, {{"product", product}}); }
