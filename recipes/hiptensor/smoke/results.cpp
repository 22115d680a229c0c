// Compares contractions with sums on the CPU.
#include <limits>
#include <set>

#include "fixture.hpp"
#include "groups.hpp"

namespace {

struct Case {
  std::string a, b, c, d;
  Extents extents;
  int gap = 0;
  // Whether A's first axis has a stride of 0.
  bool broadcasts = false;
};

std::vector<Case> cases() {
  const Extents even = {{'m', 12}, {'n', 12}, {'u', 8}, {'v', 9}, {'h', 8}, {'k', 4}};
  const Extents ragged = {{'m', 13}, {'n', 11}, {'u', 7}, {'v', 10}, {'h', 5}, {'k', 3}};
  const Extents many = {{'m', 3}, {'n', 5}, {'o', 2}, {'u', 4}, {'v', 3},
                        {'w', 2}, {'h', 2}, {'k', 7}, {'l', 3}};
  const Extents more = {{'m', 3}, {'n', 2}, {'o', 2}, {'p', 3}, {'u', 2}, {'v', 3},
                        {'w', 2}, {'x', 2}, {'h', 2}, {'i', 3}, {'j', 2}, {'k', 2}};
  return {
      {"hkmn", "hkuv", "uvmn", "uvmn", even},
      {"hkmn", "uvhk", "uvmn", "uvmn", even},
      {"mnhk", "hkuv", "uvmn", "uvmn", even},
      {"mnhk", "uvhk", "uvmn", "uvmn", even},
      {"mnhk", "uvhk", "mnuv", "mnuv", even, 3},
      {"mnhk", "uvhk", "mnuv", "mnuv", ragged},
      {"knhm", "vhuk", "umvn", "nvmu", ragged, 2},
      {"mhnkol", "lwkvhu", "wovnum", "munvow", many},
      // Each kind has four modes, so some must be merged.
      {"mnophijk", "uvwxjkhi", "opmnuvwx", "mnopuvwx", more},
      {"mk", "k", "m", "m", {{'m', 131}, {'k', 37}}},
      {"m", "u", "um", "mu", {{'m', 19}, {'u', 23}}},
      {"hk", "kh", "", "", {{'h', 9}, {'k', 31}}},
      {"mnk", "ku", "umn", "umn", {{'m', 1}, {'n', 20}, {'u', 8}, {'k', 1}}},
      {"mk", "ku", "um", "um", {{'m', 8}, {'u', 8}, {'k', 12}}, 0, true},
  };
}

// Steps through every combination of indexes, and returns false when it is back at the first.
bool advance(Extents& indexes, const Extents& extents) {
  for (auto& [mode, index] : indexes) {
    if (++index < extents.at(mode)) return true;
    index = 0;
  }
  return false;
}

// The numbers of one contraction, on the host and on the device.
template <class Element>
struct Data {
  Data(Contraction contraction, Extents extents)
      : contraction(std::move(contraction)),
        extents(std::move(extents)),
        hostA(numbersFor(this->contraction.a)),
        hostB(numbersFor(this->contraction.b)),
        hostC(numbersFor(this->contraction.c)),
        hostD(numbersFor(this->contraction.d)),
        a(hostA),
        b(hostB),
        c(hostC),
        d(hostD) {}

  // No f32 holds sevenths, so an f64 result shows whether they kept their precision.
  static std::vector<Element> numbersFor(const Layout& layout) {
    return smoke::numbers<Element>(layout.size, 1.0 / 7);
  }

  // The gaps in D must be as they were.
  void compare(const std::string& what, double alpha, double beta) const {
    std::vector<smoke::Exact> wanted = smoke::exact(hostD);
    std::vector<bool> isBegun(wanted.size());
    Extents indexes = extents;
    for (auto& [mode, index] : indexes) index = 0;
    do {
      const std::int64_t offset = contraction.d.offsetOf(indexes);
      if (!isBegun[offset]) wanted[offset] = beta * hostC[contraction.c.offsetOf(indexes)];
      isBegun[offset] = true;
      wanted[offset] +=
          alpha * hostA[contraction.a.offsetOf(indexes)] * hostB[contraction.b.offsetOf(indexes)];
    } while (advance(indexes, extents));
    smoke::compare(what, d.read(), wanted, std::is_same_v<Element, double> ? 1e-13 : 2e-5);
  }

  Contraction contraction;
  Extents extents;
  std::vector<Element> hostA, hostB, hostC, hostD;
  smoke::DeviceArray<Element> a, b, c, d;
};

// `Scalar` is the type of alpha and beta.
template <class Element, class Scalar>
Contraction contractionOf(const Case& example, bool isBilinear) {
  const auto type = std::is_same_v<Element, double> ? HIPTENSOR_R_64F : HIPTENSOR_R_32F;
  const auto layoutOf = [&](const std::string& letters) {
    Layout layout(letters, example.extents, type, example.gap);
    layout.passesStrides = example.gap != 0 || example.broadcasts;
    return layout;
  };
  Contraction contraction = {.a = layoutOf(example.a),
                             .b = layoutOf(example.b),
                             .c = layoutOf(example.c),
                             .d = layoutOf(example.d),
                             .isBilinear = isBilinear};
  if (std::is_same_v<Scalar, double>) contraction.compute = HIPTENSOR_COMPUTE_DESC_64F;
  if (example.broadcasts) contraction.a.strides[0] = 0;
  return contraction;
}

template <class Element, class Scalar>
void contractAndCompare(const std::string& what, const Contraction& contraction,
                        const Extents& extents) {
  const Data<Element> data(contraction, extents);
  const Scalar alpha = 1.1;
  const Scalar beta = contraction.isBilinear ? -0.3 : 0;
  hiptensorPlan_t plan = contraction.plan();
  hipStream_t stream = nullptr;
  REQUIRE(hipStreamCreate(&stream));
  REQUIRE(hiptensorContract(handle(), plan, &alpha, data.a.data(), data.b.data(),
                            contraction.isBilinear ? &beta : nullptr,
                            contraction.isBilinear ? data.c.data() : nullptr, data.d.data(),
                            nullptr, 0, stream));
  REQUIRE(hiptensorDestroyPlan(plan));
  REQUIRE(hipStreamSynchronize(stream));
  REQUIRE(hipStreamDestroy(stream));
  data.compare(what, alpha, beta);
}

// `layouts` are those of the instances, each of which some case must run.
template <class Element>
void checkCases(bool isBilinear, const std::set<std::string>& layouts) {
  captureLog(HIPTENSOR_LOG_LEVEL_ERROR | HIPTENSOR_LOG_LEVEL_PERF_TRACE);
  for (const Case& example : cases()) {
    contractAndCompare<Element, Element>(example.a + " x " + example.b + " to " + example.d,
                                         contractionOf<Element, Element>(example, isBilinear),
                                         example.extents);
  }
  for (const std::string& layout : layouts) {
    expect(wasLogged(" " + layout + ", "), "no case ran the instance for " + layout);
  }
}

Case matrixProduct() { return {"mk", "kn", "mn", "mn", {{'m', 5}, {'n', 6}, {'k', 7}}}; }

}  // namespace

void checkBilinearF32() { checkCases<float>(true, {"any", "kk", "kn", "mk", "mn"}); }
void checkScaleF32() { checkCases<float>(false, {"any", "kk", "kn", "mk", "mn"}); }
void checkBilinearF64() { checkCases<double>(true, {"kk", "kn", "mk", "mn"}); }
void checkScaleF64() { checkCases<double>(false, {"kk", "kn", "mk", "mn"}); }

void checkF64WithF32Scalars() {
  const Case example = matrixProduct();
  contractAndCompare<double, float>("f64 with f32 scalars",
                                    contractionOf<double, float>(example, true), example.extents);
}

void checkOptionalArguments() {
  const Case example = matrixProduct();
  const float alpha = 2, zero = 0, one = 1;
  const auto check = [&](const std::string& what, bool isBilinear, const float* beta,
                         const float* c) {
    const Data<float> data(contractionOf<float, float>(example, isBilinear), example.extents);
    hiptensorPlan_t plan = data.contraction.plan();
    REQUIRE(hiptensorContract(handle(), plan, &alpha, data.a.data(), data.b.data(), beta, c,
                              data.d.data(), nullptr, 0, nullptr));
    REQUIRE(hiptensorDestroyPlan(plan));
    data.compare(what, alpha, 0);
  };
  const smoke::DeviceArray notNumbers(std::vector(30, std::numeric_limits<float>::quiet_NaN()));
  check("a beta of 0 leaves C unread", true, &zero, notNumbers.data());
  check("a null beta is 0", true, nullptr, nullptr);
  check("a scale contraction ignores beta and C", false, &one, notNumbers.data());
  expect(hipSetDevice(-1) != hipSuccess, "there is a device -1");
  check("an earlier error of HIP's is not the launch's", true, nullptr, nullptr);
}

void checkRowMajor() {
  const Case example = matrixProduct();
  Contraction contraction = contractionOf<float, float>(example, true);
  for (Layout* layout : {&contraction.a, &contraction.b, &contraction.c, &contraction.d}) {
    std::ranges::reverse(layout->modes);
    std::ranges::reverse(layout->extents);
    std::ranges::reverse(layout->strides);
  }
  contractAndCompare<float, float>("the last axis is the fastest", contraction, example.extents);
}
