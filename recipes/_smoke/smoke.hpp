// What the smoke tests share: seeded numbers, device arrays, and comparing with the CPU's result.
#pragma once

#include <hip/hip_runtime_api.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace smoke {

// References are computed in this, whatever the type under test.
using Exact = std::complex<double>;

// Every library here numbers success 0.
template <class Status>
void require(Status status, const char* call) {
  const int number = static_cast<int>(status);
  if (number != 0) throw std::runtime_error(call + (" returned " + std::to_string(number)));
}
#define REQUIRE(call) smoke::require(call, #call)

template <class T>
struct Element {
  static T from(Exact value) { return static_cast<T>(value.real()); }
  static Exact exact(T value) { return static_cast<double>(value); }
};

template <class Real>
struct Element<std::complex<Real>> {
  static std::complex<Real> from(Exact value) { return std::complex<Real>(value); }
  static Exact exact(std::complex<Real> value) { return value; }
};

struct BFloat16 {
  std::uint16_t bits;
};

template <>
struct Element<BFloat16> {
  static BFloat16 from(Exact value) {
    const auto single = static_cast<float>(value.real());
    std::uint32_t bits = 0;
    std::memcpy(&bits, &single, sizeof bits);
    return {static_cast<std::uint16_t>(bits >> 16)};
  }
  static Exact exact(BFloat16 value) {
    const std::uint32_t bits = std::uint32_t{value.bits} << 16;
    float single = 0;
    std::memcpy(&single, &bits, sizeof single);
    return single;
  }
};

// Whole numbers from -8 to 8 times `scale`, which every type holds exactly.
template <class T>
std::vector<T> numbers(std::size_t count, double scale = 0.125) {
  static std::uint32_t state = 1;
  const auto next = [&] {
    state = (state * 1664525) + 1013904223;
    return (static_cast<int>((state >> 16) % 17) - 8) * scale;
  };
  std::vector<T> all(count);
  for (T& value : all) value = Element<T>::from(Exact{next(), next()});
  return all;
}

template <class T>
std::vector<Exact> exact(const std::vector<T>& values) {
  std::vector<Exact> all(values.size());
  std::transform(values.begin(), values.end(), all.begin(), Element<T>::exact);
  return all;
}

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(const std::vector<T>& values) : count_(values.size()) {
    REQUIRE(hipMalloc(&memory_, count_ * sizeof(T)));
    REQUIRE(hipMemcpy(memory_, static_cast<const void*>(values.data()), count_ * sizeof(T),
                      hipMemcpyHostToDevice));
  }
  ~DeviceArray() { static_cast<void>(hipFree(memory_)); }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;

  // A library's own type for complex numbers can stand in for the standard one.
  template <class As = T>
  [[nodiscard]] As* data() const {
    return static_cast<As*>(memory_);
  }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(count_);
    REQUIRE(hipMemcpy(values.data(), memory_, count_ * sizeof(T), hipMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t count_;
  void* memory_ = nullptr;
};

inline int compared = 0;

// No element may be further from the CPU's than `limit` times the largest of those. NaN fails.
template <class T>
void compare(const std::string& what, const std::vector<T>& got, const std::vector<Exact>& wanted,
             double limit) {
  double largest = 0, worst = 0;
  for (const Exact value : wanted) largest = std::max(largest, std::abs(value));
  if (got.size() != wanted.size() || largest == 0) {
    throw std::logic_error(what + ": there is nothing to compare with");
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Exact value = Element<T>::exact(got[i]);
    const double error = std::abs(value - wanted[i]) / largest;
    if (!(error <= limit)) {
      throw std::runtime_error(what + ": element " + std::to_string(i) + " is " +
                               std::to_string(value.real()) + ", and the CPU has " +
                               std::to_string(wanted[i].real()));
    }
    worst = std::max(worst, error);
  }
  std::printf("%s: %zu elements, error %.1e, limit %.1e\n", what.c_str(), got.size(), worst, limit);
  ++compared;
}

// Runs the groups of checks that the command line names, and gives the exit code.
inline int run(int argc, char** argv, const std::map<std::string, std::function<void()>>& groups) {
  try {
    for (int i = 1; i < argc; ++i) groups.at(argv[i])();
    if (compared == 0) throw std::logic_error("no result was compared");
    std::printf("%d results agree with the CPU\n", compared);
    return 0;
  } catch (const std::exception& error) {
    std::printf("failed: %s\n", error.what());
    return 1;
  }
}

}  // namespace smoke
