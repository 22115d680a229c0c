#include "plan.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <map>
#include <ranges>

#include "log.hpp"

namespace rocsmith::tensor {
namespace {

static_assert(kModes == ROCSMITH_TENSOR_MAX_MODES);
constexpr int kMaxRank = 64;
constexpr std::int64_t kMaxBytes = std::int64_t{1} << 31;

using Modes = std::vector<std::int32_t>;

std::string shown(std::int32_t mode) {
  const bool isLetter = mode >= 0 && mode < 128 && std::isalpha(mode) != 0;
  return isLetter ? std::string{'\'', static_cast<char>(mode), '\''} : std::to_string(mode);
}

struct Tensor {
  struct Axis {
    std::int64_t extent, stride;
  };

  Tensor(std::string name, const rocsmith_tensor_descriptor& it) : name(std::move(name)) {
    require(it.type == ROCSMITH_TENSOR_F32 || it.type == ROCSMITH_TENSOR_F64,
            this->name + " has no known type");
    require(it.rank >= 0 && it.rank <= kMaxRank, this->name + " has a rank outside 0 to 64");
    require(it.rank == 0 || (it.modes != nullptr && it.extents != nullptr),
            this->name + " has no modes or no extents");
    const std::int64_t most = kMaxBytes / (it.type == ROCSMITH_TENSOR_F64 ? 8 : 4);
    std::int64_t count = 1, span = 1;
    for (int i = 0; i < it.rank; ++i) {
      const Axis axis = {it.extents[i], it.strides != nullptr ? it.strides[i] : count};
      const std::string mode = "mode " + shown(it.modes[i]) + " of " + this->name;
      require(axis.extent >= 1 && axis.stride >= 0, mode + " is empty or runs backwards");
      require(axes.try_emplace(it.modes[i], axis).second, mode + " comes twice");
      if (axis.extent == 1) continue;
      support(axis.extent <= most && axis.stride <= most, mode + " spans more than 2 GiB");
      count *= axis.extent;
      span += (axis.extent - 1) * axis.stride;
      support(std::max(count, span) <= most, this->name + " spans more than 2 GiB");
    }
  }

  [[nodiscard]] bool has(std::int32_t mode) const { return axes.contains(mode); }

  // Those that it shares with `other` and that have an extent above 1, its own slowest first.
  [[nodiscard]] Modes sharedWith(const Tensor& other) const {
    Modes modes;
    for (const auto& [mode, axis] : axes) {
      if (!other.has(mode)) continue;
      require(other.axes.at(mode).extent == axis.extent,
              "mode " + shown(mode) + " has different extents in " + name + " and " + other.name);
      if (axis.extent > 1) modes.push_back(mode);
    }
    std::ranges::stable_sort(modes, std::greater(), [&](auto it) { return axes.at(it).stride; });
    return modes;
  }

  // The least stride among `modes`, which are sorted for some tensor.
  [[nodiscard]] std::int64_t fastest(const Modes& modes) const {
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    for (const auto mode : modes) least = std::min(least, axes.at(mode).stride);
    return least;
  }

  [[nodiscard]] Shape over(const Modes& first, const Modes& second) const {
    Shape shape;
    for (const Modes& group : {first, second}) {
      support(group.size() <= kModes, name + " has more than 3 modes of one kind");
      // A stride of 0 keeps the filler from passing for the axis that is contiguous.
      shape.extents.insert(shape.extents.end(), kModes - group.size(), 1);
      shape.strides.insert(shape.strides.end(), kModes - group.size(), 0);
      for (const auto mode : group) {
        shape.extents.push_back(static_cast<int>(axes.at(mode).extent));
        shape.strides.push_back(static_cast<int>(axes.at(mode).stride));
      }
    }
    return shape;
  }

  [[nodiscard]] std::uint64_t count(const Modes& modes) const {
    std::uint64_t product = 1;
    for (const auto mode : modes) product *= axes.at(mode).extent;
    return product;
  }

  [[nodiscard]] std::string text() const {
    std::string line = name + ", as extent/stride:";
    for (const auto& [mode, axis] : axes) {
      line +=
          " " + shown(mode) + " " + std::to_string(axis.extent) + "/" + std::to_string(axis.stride);
    }
    return line;
  }

  std::string name;
  std::map<std::int32_t, Axis> axes;
};

void checkModes(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& d) {
  for (const Tensor* tensor : {&a, &b, &c, &d}) {
    for (const auto& [mode, axis] : tensor->axes) {
      const int count = int{a.has(mode)} + int{b.has(mode)} + int{d.has(mode)};
      require(c.has(mode) == d.has(mode), "mode " + shown(mode) + " is in only one of C and D");
      require(count > 1, "mode " + shown(mode) + " is in only one of A, B and D");
      support(count < 3 || axis.extent == 1, "mode " + shown(mode) + " is in all of A, B and D");
    }
  }
  const Modes slowestFirst = d.sharedWith(c);
  std::int64_t span = 1;
  for (const auto mode : std::views::reverse(slowestFirst)) {
    const auto [extent, stride] = d.axes.at(mode);
    require(stride >= span, "elements of D overlap along mode " + shown(mode));
    span += (extent - 1) * stride;
  }
}

// The instance for `layout` if it takes the shapes, or else any that does.
const Instance* choose(const Shapes& shapes, bool isDouble, bool isBilinear,
                       const std::string& layout) {
  std::vector<const Instance*> built;
  for (const Instance& instance : instances()) {
    if (instance.isDouble == isDouble && instance.isBilinear == isBilinear)
      built.push_back(&instance);
  }
  support(!built.empty(),
          std::string("the library was built without ") + (isDouble ? "f64" : "f32"));
  std::ranges::stable_partition(built, [&](const Instance* it) { return it->layout == layout; });
  const auto found = std::ranges::find_if(built, [&](const auto* it) { return it->takes(shapes); });
  support(found != built.end(), "no instance takes these sizes on this GPU");
  return *found;
}

}  // namespace

std::vector<Instance>& instances() {
  static std::vector<Instance> list;
  return list;
}

}  // namespace rocsmith::tensor

rocsmith_tensor_plan::rocsmith_tensor_plan(const rocsmith_tensor_descriptor& a,
                                           const rocsmith_tensor_descriptor& b,
                                           const rocsmith_tensor_descriptor* c,
                                           const rocsmith_tensor_descriptor& d) {
  using namespace rocsmith::tensor;
  Tensor left("A", a), right("B", b);
  const Tensor result("D", d), added("C", c != nullptr ? *c : d);
  support(a.type == d.type && b.type == d.type && (c == nullptr || c->type == d.type),
          "the tensors have different types");
  checkModes(left, right, added, result);
  for (const Tensor* tensor : std::initializer_list<const Tensor*>{&left, &right, &result}) {
    log(ROCSMITH_TENSOR_LOG_CALLS, tensor->text());
  }

  swapped = result.fastest(result.sharedWith(left)) < result.fastest(result.sharedWith(right));
  if (swapped) std::swap(left, right);
  const Modes modesM = left.sharedWith(result), modesN = result.sharedWith(right);
  Modes modesK = left.sharedWith(right);
  const bool leftAlongK = left.fastest(modesK) <= left.fastest(modesM);
  const bool rightAlongK = right.fastest(modesK) <= right.fastest(modesN);
  if (!leftAlongK) modesK = right.sharedWith(left);
  shapes = {left.over(modesM, modesK), right.over(modesN, modesK), added.over(modesM, modesN),
            result.over(modesM, modesN)};
  m = result.count(modesM);
  n = result.count(modesN);
  k = left.count(modesK);

  const std::string layout = {leftAlongK ? 'k' : 'm', rightAlongK ? 'k' : 'n'};
  const bool isDouble = d.type == ROCSMITH_TENSOR_F64;
  scale = choose(shapes, isDouble, false, layout);
  if (c != nullptr) bilinear = choose(shapes, isDouble, true, layout);
}

rocsmith_tensor_metrics rocsmith_tensor_plan::metrics(
    const rocsmith::tensor::Instance& instance) const {
  const std::uint64_t elements = (m * k) + (n * k) + (m * n * (instance.isBilinear ? 2 : 1));
  return {2 * m * n * k, elements * (instance.isDouble ? 8 : 4), instance.name};
}
