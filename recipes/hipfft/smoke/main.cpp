// Transforms a vector with hipFFT, and compares with the definition.
#include <hipfft/hipfft.h>

#include "smoke.hpp"

namespace {

void complexTransform() {
  const int length = 96;
  const auto numbers = smoke::numbers<std::complex<float>>(length);
  const smoke::DeviceArray array(numbers);
  hipfftHandle plan{};
  REQUIRE(hipfftPlan1d(&plan, length, HIPFFT_C2C, 1));
  auto* data = array.data<hipfftComplex>();
  REQUIRE(hipfftExecC2C(plan, data, data, HIPFFT_FORWARD));
  std::vector<smoke::Exact> wanted(length);
  for (int frequency = 0; frequency < length; ++frequency) {
    for (int i = 0; i < length; ++i) {
      const double angle = -2 * M_PI * frequency * i / length;
      wanted[frequency] += smoke::Exact(numbers[i]) * std::polar(1.0, angle);
    }
  }
  smoke::compare("C2C", array.read(), wanted, 1e-5);
  REQUIRE(hipfftDestroy(plan));
}

}  // namespace

int main(int argc, char** argv) { return smoke::run(argc, argv, {{"complex", complexTransform}}); }
