// Runs two of hipCUB's reductions over many blocks, and compares with the CPU.
#include <hipcub/device/device_reduce.hpp>
#include <numeric>

#include "smoke.hpp"
#include "workspace.hpp"

namespace {

using smoke::DeviceArray;

constexpr int kCount = 50'003;

void sum() {
  auto numbers = smoke::numbers<int>(kCount, 1);
  numbers.back() = 100'000;
  const DeviceArray input(numbers), total(std::vector<int>(1));
  smoke::withWorkspace([&](void* workspace, std::size_t& bytes) {
    return hipcub::DeviceReduce::Sum(workspace, bytes, input.data(), total.data(), kCount);
  });
  smoke::compare("Sum", total.read(), {std::accumulate(numbers.begin(), numbers.end(), 0)}, 0);
}

void argMax() {
  const int place = 41'234, largest = 99;
  auto numbers = smoke::numbers<int>(kCount, 1);
  numbers[place] = largest;
  const DeviceArray input(numbers), found(std::vector<int>(2));
  smoke::withWorkspace([&](void* workspace, std::size_t& bytes) {
    auto* pair = found.data<hipcub::KeyValuePair<int, int>>();
    return hipcub::DeviceReduce::ArgMax(workspace, bytes, input.data(), pair, kCount);
  });
  smoke::compare("ArgMax", found.read(), {place, largest}, 0);
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"sum", sum}, {"arg-max", argMax}});
}
