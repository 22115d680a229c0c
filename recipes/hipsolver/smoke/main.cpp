// Solves a linear system with hipSOLVER, which finds its own workspace.
#include <hipsolver/hipsolver.h>

#include "system.hpp"

namespace {

using smoke::DeviceArray;

void solve() {
  const int size = 23;
  const smoke::LinearSystem system(size);
  const DeviceArray matrix(system.matrix), vector(system.rightSide);
  const DeviceArray pivots{std::vector<int>(size)}, singularAt(std::vector<int>{-1});
  hipsolverHandle_t handle = nullptr;
  REQUIRE(hipsolverCreate(&handle));
  REQUIRE(hipsolverSgetrf(handle, size, size, matrix.data(), size, nullptr, 0, pivots.data(),
                          singularAt.data()));
  REQUIRE(singularAt.read()[0]);
  REQUIRE(hipsolverSgetrs(handle, HIPSOLVER_OP_N, size, 1, matrix.data(), size, pivots.data(),
                          vector.data(), size, nullptr, 0, singularAt.data()));
  smoke::compare("Sgetrf and Sgetrs", vector.read(), smoke::exact(system.solution), 1e-5);
  REQUIRE(hipsolverDestroy(handle));
}

}  // namespace

int main(int argc, char** argv) { return smoke::run(argc, argv, {{"solve", solve}}); }
