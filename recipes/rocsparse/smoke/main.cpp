// Multiplies and transposes a sparse matrix with rocSPARSE, and compares with the CPU.
#include <rocsparse/rocsparse.h>

#include "sparse.hpp"

namespace {

using smoke::DeviceArray;
using smoke::Exact;
using smoke::SparseMatrix;

constexpr int kRows = SparseMatrix::kRows, kColumns = SparseMatrix::kColumns;

rocsparse_handle handle() {
  static rocsparse_handle made = nullptr;
  if (made == nullptr) REQUIRE(rocsparse_create_handle(&made));
  return made;
}

void product() {
  const SparseMatrix matrix;
  const auto x = smoke::numbers<float>(kColumns), y = smoke::numbers<float>(kRows);
  const DeviceArray starts(matrix.starts), columns(matrix.columns);
  const DeviceArray values(matrix.values), deviceX(x), deviceY(y);
  rocsparse_mat_descr kind = nullptr;
  REQUIRE(rocsparse_create_mat_descr(&kind));
  const float one = 1;
  REQUIRE(rocsparse_scsrmv(handle(), rocsparse_operation_none, kRows, kColumns, matrix.count(),
                           &one, kind, values.data(), starts.data(), columns.data(), nullptr,
                           deviceX.data(), &one, deviceY.data()));
  smoke::compare("scsrmv", deviceY.read(), matrix.product(x, y), 1e-6);
  REQUIRE(rocsparse_destroy_mat_descr(kind));
}

void transpose() {
  const SparseMatrix matrix;
  const int count = matrix.count();
  const DeviceArray starts(matrix.starts), columns(matrix.columns);
  const DeviceArray values(matrix.values), newValues{std::vector<float>(count)};
  const DeviceArray newStarts{std::vector<int>(kColumns + 1)}, rows{std::vector<int>(count)};
  std::size_t bytes = 0;
  REQUIRE(rocsparse_csr2csc_buffer_size(handle(), kRows, kColumns, count, starts.data(),
                                        columns.data(), rocsparse_action_numeric, &bytes));
  const DeviceArray workspace{std::vector<char>(bytes)};
  REQUIRE(rocsparse_scsr2csc(handle(), kRows, kColumns, count, values.data(), starts.data(),
                             columns.data(), newValues.data(), rows.data(), newStarts.data(),
                             rocsparse_action_numeric, rocsparse_index_base_zero,
                             workspace.data()));

  std::vector<Exact> wantedStarts{0}, wantedRows, wantedValues;
  for (int column = 0; column < kColumns; ++column) {
    for (int row = 0; row < kRows; ++row) {
      for (int i = matrix.starts[row]; i < matrix.starts[row + 1]; ++i) {
        if (matrix.columns[i] != column) continue;
        wantedRows.emplace_back(row);
        wantedValues.emplace_back(matrix.values[i]);
      }
    }
    wantedStarts.emplace_back(static_cast<double>(wantedRows.size()));
  }
  smoke::compare("the columns' starts", newStarts.read(), wantedStarts, 0);
  smoke::compare("the rows", rows.read(), wantedRows, 0);
  smoke::compare("the values", newValues.read(), wantedValues, 0);
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"product", product}, {"transpose", transpose}});
}
