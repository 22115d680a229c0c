// Transforms with rocFFT, and compares with the sums that define the transform.
#include <rocfft/rocfft.h>

#include "smoke.hpp"

namespace {

using smoke::DeviceArray;
using smoke::Exact;

// The first `kept` frequencies of each row of `width`. `sign` is that of the exponent.
std::vector<Exact> reference(const std::vector<Exact>& input, std::size_t width, std::size_t kept,
                             double sign) {
  const std::size_t height = input.size() / width;
  const auto turns = [](std::size_t product, std::size_t length) {
    return static_cast<double>(product % length) / static_cast<double>(length);
  };
  std::vector<Exact> output(kept * height);
  for (std::size_t to = 0; to < output.size(); ++to) {
    for (std::size_t from = 0; from < input.size(); ++from) {
      const double angle =
          turns((to % kept) * (from % width), width) + turns((to / kept) * (from / width), height);
      output[to] += input[from] * std::polar(1.0, sign * 2 * M_PI * angle);
    }
  }
  return output;
}

template <class In, class Real>
void transform(const std::string& name, rocfft_transform_type type,
               const std::vector<std::size_t>& lengths) {
  constexpr bool kSingle = std::is_same_v<Real, float>;
  const std::size_t width = lengths[0], height = lengths.size() > 1 ? lengths[1] : 1;
  const std::size_t kept = type == rocfft_transform_type_real_forward ? (width / 2) + 1 : width;
  const auto input = smoke::numbers<In>(width * height);
  const DeviceArray in(input);
  const DeviceArray out{std::vector<std::complex<Real>>(kept * height)};

  rocfft_plan plan = nullptr;
  REQUIRE(rocfft_setup());
  REQUIRE(rocfft_plan_create(&plan, rocfft_placement_notinplace, type,
                             kSingle ? rocfft_precision_single : rocfft_precision_double,
                             lengths.size(), lengths.data(), 1, nullptr));
  std::array<void*, 1> from = {in.data()}, to = {out.data()};
  REQUIRE(rocfft_execute(plan, from.data(), to.data(), nullptr));
  const double sign = type == rocfft_transform_type_complex_inverse ? 1 : -1;
  smoke::compare(name, out.read(), reference(smoke::exact(input), width, kept, sign),
                 kSingle ? 2e-6 : 1e-14);
  REQUIRE(rocfft_plan_destroy(plan));
  REQUIRE(rocfft_cleanup());
}

void complexOnes() {
  transform<std::complex<float>, float>("c32 forward 256", rocfft_transform_type_complex_forward,
                                        {256});
  transform<Exact, double>("c64 inverse 105", rocfft_transform_type_complex_inverse, {105});
}

void others() {
  transform<float, float>("f32 forward 200", rocfft_transform_type_real_forward, {200});
  transform<Exact, double>("c64 forward 101", rocfft_transform_type_complex_forward, {101});
}

void plane() {
  transform<std::complex<float>, float>("c32 forward 32x16", rocfft_transform_type_complex_forward,
                                        {32, 16});
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv, {{"complex", complexOnes}, {"others", others}, {"plane", plane}});
}
