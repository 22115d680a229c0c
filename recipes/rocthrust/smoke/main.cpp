// Runs two of Thrust's algorithms on device vectors, and compares with the CPU.
#include <thrust/device_vector.h>
#include <thrust/inner_product.h>
#include <thrust/transform.h>

#include <numeric>

#include "smoke.hpp"

namespace {

constexpr std::size_t kCount = 50'003;

void transform() {
  auto numbers = smoke::numbers<int>(kCount, 1);
  thrust::device_vector<int> vector(numbers.begin(), numbers.end());
  thrust::transform(vector.begin(), vector.end(), vector.begin(), thrust::negate<int>());
  std::vector<int> got(kCount);
  thrust::copy(vector.begin(), vector.end(), got.begin());
  std::transform(numbers.begin(), numbers.end(), numbers.begin(), std::negate<>());
  smoke::compare("transform", got, smoke::exact(numbers), 0);
}

void innerProduct() {
  const auto numbers = smoke::numbers<int>(kCount, 1);
  const thrust::device_vector<int> vector(numbers.begin(), numbers.end());
  const int got = thrust::inner_product(vector.begin(), vector.end(), vector.begin(), 0);
  const int wanted = std::inner_product(numbers.begin(), numbers.end(), numbers.begin(), 0);
  smoke::compare("inner_product", std::vector{got}, {wanted}, 0);
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"transform", transform}, {"inner-product", innerProduct}});
}
