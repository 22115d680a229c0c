// Solves linear systems with rocSOLVER.
#include <rocsolver/rocsolver.h>

#include "system.hpp"

namespace {

using smoke::DeviceArray;

void solve(int size) {
  const smoke::LinearSystem system(size);
  const DeviceArray matrix(system.matrix), vector(system.rightSide);
  const DeviceArray pivots{std::vector<int>(size)}, singularAt(std::vector<int>{-1});
  rocblas_handle handle = nullptr;
  REQUIRE(rocblas_create_handle(&handle));
  REQUIRE(rocsolver_sgesv(handle, size, 1, matrix.data(), size, pivots.data(), vector.data(), size,
                          singularAt.data()));
  REQUIRE(singularAt.read()[0]);
  smoke::compare("sgesv", vector.read(), smoke::exact(system.solution), 1e-5);
  REQUIRE(rocblas_destroy_handle(handle));
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"small", [] { solve(23); }}, {"large", [] { solve(300); }}});
}
