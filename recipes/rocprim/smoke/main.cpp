// Runs three of rocPRIM's algorithms over many blocks, and compares with the CPU.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <rocprim/device/device_merge_sort.hpp>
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

// clang 21 loses one of these keys on gfx11 if it may use 16-bit registers.
void sort() {
  using EightKeysPerThread = rocprim::merge_sort_config<256, 256, 8>;
  std::vector<std::uint16_t> keys{51, 7, 20, 99, 3, 64, 12, 80, 33, 5};
  const DeviceArray input(keys), sorted{std::vector<std::uint16_t>(keys.size())};
  smoke::withWorkspace([&](void* workspace, std::size_t& bytes) {
    return rocprim::merge_sort<EightKeysPerThread>(workspace, bytes, input.data(), sorted.data(),
                                                   keys.size());
  });
  std::sort(keys.begin(), keys.end());
  smoke::compare("merge_sort", sorted.read(), smoke::exact(keys), 0);
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"reduce", reduce}, {"scan", scan}, {"sort", sort}});
}
