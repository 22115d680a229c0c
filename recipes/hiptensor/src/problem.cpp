#include "problem.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include "call.hpp"

namespace rocsmith::tensor {
namespace {

// A mode whose extent is above 1. Its stride is 0 in a tensor that does not have it.
struct Mode {
  std::int64_t extent, strideA, strideB, strideC, strideD;
};

using Group = std::vector<Mode>;
// Picks one tensor's stride from a mode, such as `&Mode::strideA`.
using Stride = std::int64_t Mode::*;

std::string modeName(std::int32_t mode) {
  const bool isLetter = (mode >= 'a' && mode <= 'z') || (mode >= 'A' && mode <= 'Z');
  return "mode " +
         (isLetter ? std::string{'\'', static_cast<char>(mode), '\''} : std::to_string(mode));
}

void checkSameExtents(const LabelledTensor& first, const LabelledTensor& second) {
  for (const auto& [mode, axis] : first.axes) {
    if (!second.axes.contains(mode)) continue;
    requireValid(
        second.axes.at(mode).extent == axis.extent,
        modeName(mode) + " has different extents in " + first.name + " and " + second.name);
  }
}

void checkModes(const LabelledTensor& a, const LabelledTensor& b, const LabelledTensor& c,
                const LabelledTensor& d) {
  checkSameExtents(a, b);
  checkSameExtents(a, d);
  checkSameExtents(b, d);
  checkSameExtents(c, d);
  for (const LabelledTensor* tensor : {&a, &b, &c, &d}) {
    for (const auto& [mode, axis] : tensor->axes) {
      const std::size_t uses = a.axes.count(mode) + b.axes.count(mode) + d.axes.count(mode);
      requireValid(c.axes.contains(mode) == d.axes.contains(mode),
                   modeName(mode) + " is in only one of C and D");
      requireValid(uses > 1, modeName(mode) + " is in only one of A, B and D");
      requireSupported(uses < 3 || axis.extent == 1, modeName(mode) + " is in all of A, B and D");
    }
  }
}

void checkNoOverlap(const LabelledTensor& tensor) {
  std::vector<Axis> axes;
  for (const auto& [mode, axis] : tensor.axes) {
    if (axis.extent > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::less(), &Axis::stride);
  std::int64_t span = 1;
  for (const Axis& axis : axes) {
    requireValid(axis.stride >= span, "elements of " + tensor.name + " overlap");
    span += (axis.extent - 1) * axis.stride;
  }
}

std::int64_t strideIn(const LabelledTensor& tensor, std::int32_t mode) {
  return tensor.axes.contains(mode) ? tensor.axes.at(mode).stride : 0;
}

struct Groups {
  Group m, n, k;
};

Groups groupModes(const LabelledTensor& a, const LabelledTensor& b, const LabelledTensor& c,
                  const LabelledTensor& d) {
  std::map<std::int32_t, Axis> all = a.axes;
  all.insert(b.axes.begin(), b.axes.end());
  Groups groups;
  for (const auto& [name, axis] : all) {
    if (axis.extent == 1) continue;
    const Mode mode = {.extent = axis.extent,
                       .strideA = strideIn(a, name),
                       .strideB = strideIn(b, name),
                       .strideC = strideIn(c, name),
                       .strideD = strideIn(d, name)};
    if (!d.axes.contains(name)) {
      groups.k.push_back(mode);
    } else if (a.axes.contains(name)) {
      groups.m.push_back(mode);
    } else {
      groups.n.push_back(mode);
    }
  }
  return groups;
}

std::int64_t leastStride(const Group& group, Stride stride) {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const Mode& mode : group) least = std::min(least, mode.*stride);
  return least;
}

// Whether one step along `slower` goes just past the end of `faster`, in every tensor.
bool continues(const Mode& slower, const Mode& faster) {
  return slower.strideA == faster.strideA * faster.extent &&
         slower.strideB == faster.strideB * faster.extent &&
         slower.strideC == faster.strideC * faster.extent &&
         slower.strideD == faster.strideD * faster.extent;
}

// Makes one mode of each run of modes that continue each other. The slowest must come first.
Group mergeRuns(const Group& group) {
  Group merged;
  for (Mode mode : group) {
    if (!merged.empty() && continues(merged.back(), mode)) {
      mode.extent *= merged.back().extent;
      merged.pop_back();
    }
    merged.push_back(mode);
  }
  return merged;
}

// The group as an instance takes it: `kModes` modes, with the fastest by `stride` last.
Group arrange(Group group, Stride stride) {
  std::ranges::stable_sort(group, std::greater(), stride);
  if (group.size() > kModes) group = mergeRuns(group);
  requireSupported(group.size() <= kModes, "there are more than 3 modes of one kind");
  // A stride of 0 keeps the filler from passing for the axis that is contiguous.
  const Mode filler = {.extent = 1, .strideA = 0, .strideB = 0, .strideC = 0, .strideD = 0};
  group.insert(group.begin(), kModes - group.size(), filler);
  return group;
}

Shape shapeOver(const Group& first, const Group& second, Stride stride) {
  Shape shape;
  for (const Group* group : {&first, &second}) {
    for (const Mode& mode : *group) {
      shape.extents.push_back(static_cast<int>(mode.extent));
      shape.strides.push_back(static_cast<int>(mode.*stride));
    }
  }
  return shape;
}

std::uint64_t countElements(const Group& group) {
  std::uint64_t product = 1;
  for (const Mode& mode : group) product *= mode.extent;
  return product;
}

}  // namespace

LabelledTensor label(const std::string& name, const hiptensorTensorDescriptor& tensor,
                     const std::int32_t* modes) {
  LabelledTensor labelled = {.name = name, .axes = {}};
  for (std::size_t index = 0; index < tensor.axes.size(); ++index) {
    requireInitialized(modes, "the list of " + name + "'s modes");
    const bool isNew = labelled.axes.try_emplace(modes[index], tensor.axes[index]).second;
    requireValid(isNew, modeName(modes[index]) + " comes twice in " + name);
  }
  return labelled;
}

std::string describe(const LabelledTensor& tensor) {
  std::string line = tensor.name + ", as extent/stride:";
  for (const auto& [mode, axis] : tensor.axes) {
    line += " " + modeName(mode) + " " + std::to_string(axis.extent) + "/" +
            std::to_string(axis.stride);
  }
  return line;
}

Problem makeProblem(const LabelledTensor& a, const LabelledTensor& b, const LabelledTensor& c,
                    const LabelledTensor& d) {
  checkModes(a, b, c, d);
  checkNoOverlap(d);

  Groups groups = groupModes(a, b, c, d);
  const bool isSwapped =
      leastStride(groups.m, &Mode::strideD) < leastStride(groups.n, &Mode::strideD);
  if (isSwapped) groups = groupModes(b, a, c, d);

  const bool isAAlongK =
      leastStride(groups.k, &Mode::strideA) <= leastStride(groups.m, &Mode::strideA);
  const bool isBAlongK =
      leastStride(groups.k, &Mode::strideB) <= leastStride(groups.n, &Mode::strideB);
  const Group m = arrange(groups.m, &Mode::strideA);
  const Group n = arrange(groups.n, &Mode::strideD);
  const Group k = arrange(groups.k, isAAlongK ? &Mode::strideA : &Mode::strideB);
  return {
      .shapes = {.a = shapeOver(m, k, &Mode::strideA),
                 .b = shapeOver(n, k, &Mode::strideB),
                 .c = shapeOver(m, n, &Mode::strideC),
                 .d = shapeOver(m, n, &Mode::strideD)},
      .isSwapped = isSwapped,
      .layout = {isAAlongK ? 'k' : 'm', isBAlongK ? 'k' : 'n'},
      .m = countElements(m),
      .n = countElements(n),
      .k = countElements(k),
  };
}

}  // namespace rocsmith::tensor
