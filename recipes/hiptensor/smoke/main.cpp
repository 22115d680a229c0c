// Validates the four forms against sums on the CPU, and sees bad calls refused.
#include <rocsmith/tensor.h>

#include <set>

#include "smoke.hpp"

namespace {

using smoke::Exact;
using Extents = std::map<char, std::int64_t>;

// One letter for each mode, the fastest first. `gap` elements are unused after each axis.
struct Layout {
  Layout(const std::string& letters, const Extents& all, rocsmith_tensor_type type, int gap = 0)
      : type(type) {
    for (const char letter : letters) {
      modes.push_back(letter);
      extents.push_back(all.at(letter));
      strides.push_back(size);
      size = (size * all.at(letter)) + gap;
    }
  }

  [[nodiscard]] rocsmith_tensor_descriptor descriptor() const {
    return {type, static_cast<int>(modes.size()), modes.data(), extents.data(), strides.data()};
  }

  [[nodiscard]] std::int64_t at(const Extents& place) const {
    std::int64_t offset = 0;
    for (std::size_t i = 0; i < modes.size(); ++i) {
      offset += place.at(static_cast<char>(modes[i])) * strides[i];
    }
    return offset;
  }

  rocsmith_tensor_type type;
  std::vector<std::int32_t> modes;
  std::vector<std::int64_t> extents, strides;
  std::int64_t size = 1;
};

struct Case {
  std::string a, b, c, d;
  Extents extents;
  int gap = 0;
};

std::vector<Case> cases() {
  const Extents even = {{'m', 12}, {'n', 12}, {'u', 8}, {'v', 9}, {'h', 8}, {'k', 4}};
  const Extents ragged = {{'m', 13}, {'n', 11}, {'u', 7}, {'v', 10}, {'h', 5}, {'k', 3}};
  const Extents three = {{'m', 3}, {'n', 5}, {'o', 2}, {'u', 4}, {'v', 3},
                         {'w', 2}, {'h', 2}, {'k', 7}, {'l', 3}};
  return {
      {"hkmn", "hkuv", "uvmn", "uvmn", even},
      {"hkmn", "uvhk", "uvmn", "uvmn", even},
      {"mnhk", "hkuv", "uvmn", "uvmn", even},
      {"mnhk", "uvhk", "uvmn", "uvmn", even},
      {"mnhk", "uvhk", "mnuv", "mnuv", even, 3},
      {"mnhk", "uvhk", "mnuv", "mnuv", ragged},
      {"knhm", "vhuk", "umvn", "nvmu", ragged, 2},
      {"mhnkol", "lwkvhu", "wovnum", "munvow", three},
      {"mk", "k", "m", "m", {{'m', 131}, {'k', 37}}},
      {"m", "u", "um", "mu", {{'m', 19}, {'u', 23}}},
      {"hk", "kh", "", "", {{'h', 9}, {'k', 31}}},
      {"mnk", "ku", "umn", "umn", {{'m', 1}, {'n', 20}, {'u', 8}, {'k', 1}}},
  };
}

// Steps through every combination of indexes, and says when it is back at the first.
bool advance(Extents& place, const Extents& extents) {
  for (auto& [mode, index] : place) {
    if (++index < extents.at(mode)) return true;
    index = 0;
  }
  return false;
}

// Returns the name of the instance that ran.
template <class T>
std::string validate(const Case& it, bool bilinear) {
  constexpr bool kDouble = std::is_same_v<T, double>;
  const auto type = kDouble ? ROCSMITH_TENSOR_F64 : ROCSMITH_TENSOR_F32;
  const Layout a(it.a, it.extents, type, it.gap), b(it.b, it.extents, type, it.gap);
  const Layout c(it.c, it.extents, type, it.gap), d(it.d, it.extents, type, it.gap);
  // No f32 holds these, so an f64 result shows whether they kept their precision.
  const double alpha = 1.1, beta = bilinear ? -0.3 : 0, scale = 1.0 / 7;
  const auto hostA = smoke::numbers<T>(a.size, scale), hostB = smoke::numbers<T>(b.size, scale);
  const auto hostC = smoke::numbers<T>(c.size, scale), hostD = smoke::numbers<T>(d.size, scale);
  const smoke::DeviceArray deviceA(hostA), deviceB(hostB), deviceC(hostC), deviceD(hostD);

  const std::array shapes = {a.descriptor(), b.descriptor(), c.descriptor(), d.descriptor()};
  rocsmith_tensor_plan* plan = nullptr;
  rocsmith_tensor_metrics metrics{};
  REQUIRE(rocsmith_tensor_plan_create(&plan, shapes.data(), &shapes[1],
                                      bilinear ? &shapes[2] : nullptr, &shapes[3]));
  REQUIRE(rocsmith_tensor_plan_metrics(plan, &metrics));
  REQUIRE(rocsmith_tensor_contract(plan, alpha, deviceA.data(), deviceB.data(), beta,
                                   bilinear ? deviceC.data() : nullptr, deviceD.data(), nullptr));
  rocsmith_tensor_plan_destroy(plan);

  std::vector<Exact> wanted = smoke::exact(hostD);
  std::vector<bool> begun(wanted.size());
  std::uint64_t operations = 0;
  Extents place = it.extents;
  for (auto& [mode, index] : place) index = 0;
  do {
    const std::int64_t to = d.at(place);
    if (!begun[to]) wanted[to] = beta * hostC[c.at(place)];
    begun[to] = true;
    wanted[to] += alpha * hostA[a.at(place)] * hostB[b.at(place)];
    operations += 2;
  } while (advance(place, it.extents));
  if (metrics.operations != operations) throw std::runtime_error("the operations are miscounted");
  smoke::compare(metrics.instance + (": " + it.a + " x " + it.b + " to " + it.d), deviceD.read(),
                 wanted, kDouble ? 1e-13 : 2e-5);
  return metrics.instance;
}

template <class T, bool Bilinear>
void form() {
  std::set<std::string> instances;
  for (const Case& it : cases()) instances.insert(validate<T>(it, Bilinear));
  if (instances.size() != (std::is_same_v<T, double> ? 4 : 5)) {
    throw std::runtime_error("the cases leave an instance untried");
  }
}

void refused(rocsmith_tensor_status wanted, const std::string& why, const Layout& a,
             const Layout& b, const Layout& d) {
  std::string logged;
  const auto keep = [](rocsmith_tensor_log_level, const char* line, void* context) {
    *static_cast<std::string*>(context) += line;
  };
  rocsmith_tensor_log_set_level(ROCSMITH_TENSOR_LOG_ERRORS);
  rocsmith_tensor_log_set_callback(keep, &logged);
  const std::array shapes = {a.descriptor(), b.descriptor(), d.descriptor()};
  rocsmith_tensor_plan* plan = nullptr;  // NOLINT(misc-const-correctness): it is an output.
  const auto status =
      rocsmith_tensor_plan_create(&plan, shapes.data(), &shapes[1], nullptr, &shapes[2]);
  rocsmith_tensor_log_set_callback(nullptr, nullptr);
  const std::string said = rocsmith_tensor_status_name(status) + (": " + logged);
  if (status != wanted || plan != nullptr || logged.find(why) == std::string::npos) {
    throw std::runtime_error("expected `" + why + "`, and got " + said);
  }
  std::puts(said.c_str());
}

void refusals() {
  const auto of = [](const std::string& letters, std::int64_t k = 4) {
    const Extents all = {{'m', 2}, {'n', 3}, {'o', 2}, {'p', 2}, {'u', 5}, {'k', k}};
    return Layout(letters, all, ROCSMITH_TENSOR_F32);
  };
  const auto invalid = ROCSMITH_TENSOR_INVALID, unsupported = ROCSMITH_TENSOR_UNSUPPORTED;
  refused(invalid, "different extents", of("mk"), of("ku", 5), of("mu"));
  refused(invalid, "comes twice", of("mmk"), of("ku"), of("mu"));
  refused(invalid, "in only one", of("mnk"), of("ku"), of("mu"));
  refused(invalid, "is empty", of("mk", 0), of("ku", 0), of("mu"));
  Layout overlapping = of("mu");
  overlapping.strides = {1, 1};
  refused(invalid, "overlap", of("mk"), of("ku"), overlapping);
  refused(unsupported, "in all of", of("mk"), of("mk"), of("m"));
  refused(unsupported, "more than 3 modes", of("mnopk"), of("ku"), of("mnopu"));
  refused(unsupported, "2 GiB", of("mk", 1 << 29), of("ku", 1 << 29), of("mu"));
}

}  // namespace

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return smoke::run(argc, argv,
                    {{"bilinear-f32", form<float, true>},
                     {"scale-f32", form<float, false>},
                     {"bilinear-f64", form<double, true>},
                     {"scale-f64", form<double, false>},
                     {"refusals", refusals}});
}
