// Runs two of rocPRIM's algorithms over many blocks, and compares with the CPU.
#include <numeric>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

#include "smoke.hpp"
#include "workspace.hpp"

namespace {

using smoke::DeviceArray;

constexpr std::size_t kCount = 50'003;

void reduce() {
  const auto numbers = smoke::numbers<int>(kCount, 1);
  const DeviceArray input(numbers), sum(std::vector<int>(1));
  smoke::withWorkspace([&](void* workspace, std::size_t& bytes) {
    return rocprim::reduce(workspace, bytes, input.data(), sum.data(), 1000, kCount);
  });
  smoke::compare("reduce", sum.read(), {std::accumulate(numbers.begin(), numbers.end(), 1000)}, 0);
}

void scan() {
  auto numbers = smoke::numbers<int>(kCount, 1);
  const DeviceArray input(numbers), sums{std::vector<int>(kCount)};
  smoke::withWorkspace([&](void* workspace, std::size_t& bytes) {
    return rocprim::inclusive_scan(workspace, bytes, input.data(), sums.data(), kCount);
  });
  std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
  smoke::compare("inclusive_scan", sums.read(), smoke::exact(numbers), 0);
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"reduce", reduce}, {"scan", scan}});
}
