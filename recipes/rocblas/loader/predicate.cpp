#include "predicate.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <vector>

namespace rocsmith::loader {
namespace {

using nlohmann::json;
using u64 = std::uint64_t;

Predicate always(bool answer) {
  return [answer](const Call&) { return answer; };
}

// Whether a kernel can reach so far into `matrix` with 32-bit offsets.
bool reaches(const Matrix& matrix, const DataType& type, u64 columns, u64 extra) {
  return ((matrix.leading * columns) + extra) * type.bytes < u64{1} << 32;
}

Predicate ofGpu(const std::string& type, const json& node, const Gpu& gpu) {
  if (type == "Processor") return always(node.at("value").get<std::string>() == gpu.processor);
  if (type == "CUCount") return always(node.at("value") == gpu.computeUnits);
  if (type == "IsAPU") return always((node.at("value") != 0) == gpu.integrated);
  return nullptr;
}

Predicate ofTypes(const std::string& type, const json& node) {
  if (type == "TypesEqual") {
    return [names = node.at("value").get<std::array<std::string, 4>>()](const Call& call) {
      return names[0] == call.a.name && names[1] == call.b.name && names[2] == call.output.name &&
             names[3] == call.output.name;
    };
  }
  if (type == "HighPrecisionAccumulate") {
    return [wide = node.at("value").get<bool>()](const Call& call) {
      return wide == (call.compute.bytes > call.a.bytes);
    };
  }
  if (type == "OperationIdentifierEqual") {
    return [name = node.at("value").get<std::string>()](const Call& call) {
      return name == operationOf(call);
    };
  }
  if (type == "F32XdlMathOp") {
    return [xf32 = node.at("value") != "Float"](const Call& call) { return xf32 == call.xf32; };
  }
  return nullptr;
}

Predicate ofFlags(const std::string& type, const json& node) {
  static constexpr std::pair<std::string_view, bool Call::*> kFlags[] = {
      {"StridedBatched", &Call::strided},    {"DeterministicMode", &Call::deterministic},
      {"CUEfficiency", &Call::cuEfficiency}, {"StochasticRounding", &Call::stochasticRounding},
      {"Fp16AltImpl", &Call::fp16Alternate}, {"Fp16AltImplRound", &Call::fp16AlternateRounds},
  };
  for (const auto& [name, member] : kFlags) {
    if (type != name) continue;
    return [flag = member, wanted = node.value("value", true)](const Call& call) {
      return call.*flag == wanted;
    };
  }
  if (type != "AlphaValue" && type != "BetaValue") return nullptr;
  if (node.at("value") == "Any") return always(true);
  return [scalar = type == "AlphaValue" ? &Call::alpha : &Call::beta,
          is = node.at("value") == "1" ? &Scalar::isOne : &Scalar::isMinusOne](const Call& call) {
    return call.*scalar.*is;
  };
}

template <class Compare>
Predicate ofSize(std::size_t index, const json& value, Compare compare) {
  return [index, bound = value.get<u64>(), compare](const Call& call) {
    return compare(call.sizes().at(index), bound);
  };
}

Predicate ofSizes(const std::string& type, const json& node) {
  const auto divides = [](u64 size, u64 step) { return step != 0 && size % step == 0; };
  const json value = node.value("value", json());
  const std::size_t index = node.value("index", 0);
  if (type == "SizeEqual") return ofSize(index, value, std::equal_to());
  if (type == "SizeGreaterThan") return ofSize(index, value, std::greater());
  if (type == "SizeLessThan") return ofSize(index, value, std::less());
  if (type == "SizeMultiple") return ofSize(index, value, divides);
  if (type == "Free0SizeMultiple") return ofSize(0, value, divides);
  if (type == "Free1SizeMultiple") return ofSize(1, value, divides);
  if (type == "BoundSizeMultiple") return ofSize(3, value, divides);
  if (type == "LeadingFree0SizesGreaterOrEqual") return ofSize(0, value, std::greater_equal());
  if (type == "LeadingFree1SizesGreaterOrEqual") return ofSize(1, value, std::greater_equal());
  if (type == "GlobalSplitUCheckMinK") return ofSize(3, value, std::greater_equal());
  if (type != "SizeInRange") return nullptr;
  return [least = ofSize(index, value.at("min"), std::greater_equal()),
          most = ofSize(index, value.at("max"), std::less())](const Call& call) {
    return least(call) && most(call);
  };
}

Predicate ofLayout(const std::string& type, const json& node) {
  static constexpr std::pair<std::string_view, Matrix Call::*> kStrides[] = {
      {"StrideAEqual", &Call::matrixA},
      {"StrideBEqual", &Call::matrixB},
      {"StrideCEqual", &Call::matrixC},
      {"StrideDEqual", &Call::matrixD},
  };
  for (const auto& [name, member] : kStrides) {
    if (type != name) continue;
    return [which = member, index = node.at("index").get<std::size_t>(),
            stride = node.at("value").get<u64>()](const Call& call) {
      const Matrix& matrix = call.*which;
      return std::array<u64, 3>{1, matrix.leading, matrix.batchStride}.at(index) == stride;
    };
  }
  if (type == "BufferLoadOffsetLimitCheck") {
    const json& value = node.at("value");
    const std::array<u64, 4> limits = {value.at("DUorMT0"), value.at("ShiftPtrElemA"),
                                       value.at("DUorMT1"), value.at("ShiftPtrElemB")};
    return [limits](const Call& call) {
      return reaches(call.matrixA, call.a, limits[0], limits[1]) &&
             reaches(call.matrixB, call.b, limits[2], limits[3]);
    };
  }
  if (type == "BufferStoreOffsetLimitCheck") {
    return [columns = node.at("value").get<u64>()](const Call& call) {
      return reaches(call.matrixD, call.output, columns, 0);
    };
  }
  if (type == "CEqualsD") {
    return [](const Call& call) {
      const Matrix &c = call.matrixC, &d = call.matrixD;
      return c.address == d.address && c.offset == d.offset;
    };
  }
  if (type != "CDStridesEqual") return nullptr;
  return [](const Call& call) {
    const Matrix &c = call.matrixC, &d = call.matrixD;
    return c.leading == d.leading && c.batchStride == d.batchStride;
  };
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): conditions form a tree.
Predicate readPredicate(const json& node, const Gpu& gpu) {
  const std::string type = node.at("type");
  if (type == "AMDGPU") return readPredicate(node.at("value"), gpu);
  if (type == "Not") return std::not_fn(readPredicate(node.at("value"), gpu));
  if (type == "And" || type == "Or") {
    std::vector<Predicate> terms;
    for (const json& term : node.at("value")) terms.push_back(readPredicate(term, gpu));
    return [terms = std::move(terms), needsAll = type == "And"](const Call& call) {
      const auto holds = [&](const Predicate& term) { return term(call); };
      return needsAll ? std::all_of(terms.begin(), terms.end(), holds)
                      : std::any_of(terms.begin(), terms.end(), holds);
    };
  }
  for (Predicate found : {ofGpu(type, node, gpu), ofTypes(type, node), ofFlags(type, node),
                          ofSizes(type, node), ofLayout(type, node)}) {
    if (found) return found;
  }
  // The workspace is checked for every solution, whether or not it says so.
  return always(type == "TruePred" || type == "EqualityMatching" || type == "WorkspaceCheck" ||
                type == "ArithmeticUnitCompatible" || type == "KernelLanguageCompatible");
}

std::string operationOf(const Call& call) {
  const auto part = [](char op, const char* plain, const char* transposed) {
    return std::string(op == 'N' ? plain : transposed) + (op == 'C' ? "C" : "");
  };
  return "Contraction_l_" + part(call.opA, "Ailk", "Alik") + "_" + part(call.opB, "Bljk", "Bjlk") +
         "_Cijk_Dijk";
}

}  // namespace rocsmith::loader
