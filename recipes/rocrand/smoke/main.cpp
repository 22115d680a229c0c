// Draws numbers with rocRAND, and compares them with what the CPU makes of the definitions.
#include <rocrand/rocrand.h>

#include <array>

#include "smoke.hpp"

namespace {

using smoke::DeviceArray;
using smoke::Exact;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u64 kSeed = 0x0123456789abcdef;

struct Generator {
  explicit Generator(rocrand_rng_type type) { REQUIRE(rocrand_create_generator(&handle, type)); }
  ~Generator() { rocrand_destroy_generator(handle); }
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;

  rocrand_generator handle = nullptr;
};

// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
u32 philoxAt(u64 index) {
  std::array<u32, 4> block = {static_cast<u32>(index / 4), 0, 0, 0};
  std::array<u32, 2> key = {static_cast<u32>(kSeed), kSeed >> 32};
  for (int round = 0; round < 10; ++round) {
    const u64 first = u64{0xd2511f53} * block[0], second = u64{0xcd9e8d57} * block[2];
    block = {static_cast<u32>(second >> 32) ^ block[1] ^ key[0], static_cast<u32>(second),
             static_cast<u32>(first >> 32) ^ block[3] ^ key[1], static_cast<u32>(first)};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return block.at(index % 4);
}

void philox() {
  const Generator generator(ROCRAND_RNG_PSEUDO_PHILOX4_32_10);
  REQUIRE(rocrand_set_seed(generator.handle, kSeed));
  const std::size_t count = 4000;
  // The second draw goes on where the first ended.
  for (const u64 start : {u64{0}, u64{count}}) {
    const DeviceArray drawn{std::vector<u32>(count)};
    REQUIRE(rocrand_generate(generator.handle, drawn.data(), count));
    std::vector<Exact> wanted(count);
    for (std::size_t i = 0; i < count; ++i) wanted[i] = philoxAt(start + i);
    smoke::compare("philox from " + std::to_string(start), drawn.read(), wanted, 0);
  }
}

// Its first dimension is the Gray code of the index, with the bits reversed.
void sobol() {
  const Generator generator(ROCRAND_RNG_QUASI_SOBOL32);
  const u32 count = 4096;
  const DeviceArray drawn{std::vector<u32>(count)};
  REQUIRE(rocrand_generate(generator.handle, drawn.data(), count));
  std::vector<Exact> wanted(count);
  for (u32 i = 0; i < count; ++i) wanted[i] = __builtin_bitreverse32(i ^ (i >> 1));
  smoke::compare("sobol32", drawn.read(), wanted, 0);
}

// Kolmogorov's test. A true sample fails this limit once in a million seeds.
template <class T>
void follows(const std::string& what, std::vector<T> sample, double (*below)(double)) {
  std::sort(sample.begin(), sample.end());
  const auto count = static_cast<double>(sample.size());
  std::vector<double> shares;
  std::vector<Exact> wanted;
  for (const T value : sample) {
    shares.push_back(below(value));
    wanted.emplace_back(static_cast<double>(shares.size()) / count);
  }
  smoke::compare(what, shares, wanted, 2.7 / std::sqrt(count));
}

void distributions() {
  const std::size_t count = 1 << 16;
  const std::map<std::string, rocrand_rng_type> types = {
      {"philox", ROCRAND_RNG_PSEUDO_PHILOX4_32_10},
      {"threefry", ROCRAND_RNG_PSEUDO_THREEFRY4_32_20},
      {"mtgp32", ROCRAND_RNG_PSEUDO_MTGP32},
  };
  for (const auto& [name, type] : types) {
    const Generator generator(type);
    const DeviceArray uniform{std::vector<double>(count)};
    REQUIRE(rocrand_generate_uniform_double(generator.handle, uniform.data(), count));
    follows(name + " uniform", uniform.read(), [](double x) { return x; });
    const DeviceArray normal{std::vector<float>(count)};
    REQUIRE(rocrand_generate_normal(generator.handle, normal.data(), count, 3, 2));
    follows(name + " normal", normal.read(),
            [](double x) { return std::erfc((3 - x) / (2 * std::sqrt(2.0))) / 2; });
  }
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(argc, argv,
                    {{"philox", philox}, {"sobol", sobol}, {"distributions", distributions}});
}
