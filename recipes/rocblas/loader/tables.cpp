#include "tables.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>

// NOLINTBEGIN(misc-no-recursion): a file is a tree, and only the entry file names others.
namespace rocsmith::loader {
namespace {

using nlohmann::json;

constexpr std::uint32_t kMaxSide = 4096;
// `globalAccumulation` where each part of a split K has a buffer of its own.
constexpr int kBufferForEachPart = 2;

json parse(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("it cannot be opened");
  return json::from_msgpack(file);
}

// rocsmith's kernels use none of Tensile's other calling conventions.
bool canLaunch(const json& mapping) {
  const bool split = mapping.at("globalSplitU") != 1;
  const auto unset = [&](const char* key) { return mapping.value(key, 0) == 0; };
  const int persistent = mapping.value("persistentKernel", 0);
  const bool alongBatch = mapping.value("persistentKernelAlongBatch", false);
  return mapping.at("globalAccumulation") == (split ? kBufferForEachPart : 0) &&
         mapping.at("sourceKernel") == false && mapping.at("workGroupMapping") >= 1 &&
         persistent >= 0 && alongBatch == (persistent > 0) && unset("streamK") &&
         unset("preloadKernargs") && unset("packSummationDims") && unset("packBatchDims");
}

std::uint32_t side(const json& number) {
  const std::uint64_t value = number;
  if (value < 1 || value > kMaxSide) throw std::runtime_error("a size mapping is out of range");
  return value;
}

Predicate typeOf(const json& type, const Gpu& gpu) {
  const auto term = [](const char* kind, const json& value) {
    return json{{"type", kind}, {"value", value}};
  };
  const json terms = {
      term("TypesEqual", {type.at("aType"), type.at("bType"), type.at("cType"), type.at("dType")}),
      term("HighPrecisionAccumulate", type.at("highPrecisionAccumulate")),
      term("OperationIdentifierEqual", type.at("operationIdentifier")),
      term("StridedBatched", type.at("stridedBatched")),
      term("F32XdlMathOp", type.at("f32XdlMathOp")),
      term("StochasticRounding", type.at("stochasticRounding")),
  };
  return readPredicate(term("And", terms), gpu);
}

// From gfx12 on, a kernel finds its y and z in the two halves of one register.
std::uint64_t mostGroupsYZ(const Gpu& gpu) {
  constexpr std::string_view kFirst = "gfx1200";
  const bool packed = gpu.processor.size() == kFirst.size() && gpu.processor >= kFirst;
  return packed ? 1U << 16 : ~0U;
}

Solution readSolution(const json& node, const std::string& codeObject, const Gpu& gpu) {
  const json& mapping = node.at("sizeMapping");
  const json &group = mapping.at("workGroup"), &tile = mapping.at("macroTile");
  Solution solution{};
  solution.index = node.at("index");
  solution.kernel = node.at("name");
  solution.codeObject = codeObject;
  solution.isOfType = typeOf(node.at("problemType"), gpu);
  solution.hardware = readPredicate(node.at("hardwarePredicate"), gpu);
  solution.problem = readPredicate(node.at("problemPredicate"), gpu);
  solution.threads = side(group.at(0)) * side(group.at(1)) * side(group.at(2));
  solution.tileM = side(tile.at(0));
  solution.tileN = side(tile.at(1));
  solution.depth = side(mapping.at("depthU"));
  solution.stagger = mapping.at("staggerU");
  solution.staggerShift = std::min(mapping.at("staggerStrideShift").get<std::uint32_t>(), 31U);
  solution.band = mapping.at("workGroupMapping");
  solution.parts = side(mapping.at("globalSplitU"));
  solution.workspacePerElement = mapping.at("workspaceSizePerElemC");
  solution.persistent = mapping.value("persistentKernel", 0);
  solution.mostGroupsYZ = mostGroupsYZ(gpu);
  return solution;
}

// The sizes that were tuned, each with the solution that won it.
struct Table {
  struct Row {
    std::array<double, 4> key;
    double speed;
    const Solution* solution;
  };
  std::vector<std::uint64_t Call::*> axes;
  std::vector<Row> rows;
  bool exact = false;

  [[nodiscard]] Choice nearest(const Call& call) const {
    Choice best;
    double speed = 0;
    for (const Row& row : rows) {
      double distance = 0;
      for (std::size_t i = 0; i < axes.size(); ++i) {
        const double gap = row.key[i] - static_cast<double>(call.*axes[i]);
        distance += gap * gap;
      }
      const bool better = best.solution == nullptr || distance < best.distance ||
                          (distance == best.distance && row.speed > speed);
      if (better && (!exact || distance == 0) && row.solution->suits(call)) {
        best = {row.solution, distance};
        speed = row.speed;
      }
    }
    return best;
  }
};

Table readTable(const json& node, const std::map<std::uint32_t, Solution>& solutions) {
  const std::map<std::string, std::uint64_t Call::*> axes = {
      {"FreeSizeA", &Call::m},
      {"FreeSizeB", &Call::n},
      {"BoundSize", &Call::k},
      {"BatchSize", &Call::batches},
  };
  Table table;
  table.exact = node.at("distance") == "Equality";
  for (const json& axis : node.at("properties")) table.axes.push_back(axes.at(axis.at("type")));
  for (const json& row : node.at("table")) {
    const auto found = solutions.find(row.at("index"));
    if (found == solutions.end()) continue;
    auto& added = table.rows.emplace_back(Table::Row{{}, row.value("speed", 0.0), &found->second});
    for (std::size_t i = 0; i < table.axes.size(); ++i) added.key.at(i) = row.at("key").at(i);
  }
  return table;
}

}  // namespace

// The first branch that holds and has a solution wins.
struct Tables::Node {
  std::vector<std::pair<Predicate, std::unique_ptr<Node>>> branches;
  Table table;
  // The stem of a file that is still to be read into this node.
  std::optional<std::string> unread;
};

Tables::Tables(std::filesystem::path folder, const Gpu& gpu)
    : folder_(std::move(folder)), gpu_(gpu) {
  const std::string processor(gpu.processor);
  for (const std::string& stem : {"TensileLibrary_lazy_" + processor, "TensileLibrary_" + processor,
                                  std::string("TensileLibrary")}) {
    if (!std::filesystem::exists(folder_ / (stem + ".dat"))) continue;
    root_ = readFile(stem, true);
    return;
  }
  throw std::runtime_error(folder_.string() + " has no TensileLibrary_lazy_" + processor +
                           ".dat; `rocsmith build --target " + processor +
                           "` makes it, and ROCBLAS_TENSILE_LIBPATH names another folder");
}

Tables::~Tables() = default;

std::unique_ptr<Tables::Node> Tables::readFile(const std::string& stem, bool isEntry) {
  const std::filesystem::path path = folder_ / (stem + ".dat");
  const std::string codeObject =
      (isEntry ? "TensileLibrary_" + std::string(gpu_.processor) : stem) + ".co";
  try {
    const json file = parse(path);
    for (const json& node : file.at("solutions")) {
      if (!canLaunch(node.at("sizeMapping"))) continue;
      solutions_.try_emplace(node.at("index"), readSolution(node, codeObject, gpu_));
    }
    return readNode(file.at("library"), isEntry);
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot read " + path.string() + ": " + error.what());
  }
}

std::unique_ptr<Tables::Node> Tables::readNode(const json& node, bool isEntry) {
  auto read = std::make_unique<Node>();
  const std::string type = node.at("type");
  if (type == "Hardware" || type == "Problem") {
    for (const json& row : node.at("rows")) {
      read->branches.emplace_back(readPredicate(row.at("predicate"), gpu_),
                                  readNode(row.at("library"), isEntry));
    }
  } else if (type == "ProblemMap") {
    for (const auto& entry : node.at("map").items()) {
      const json predicate = {{"type", "OperationIdentifierEqual"}, {"value", entry.key()}};
      read->branches.emplace_back(readPredicate(predicate, gpu_), readNode(entry.value(), isEntry));
    }
  } else if (type == "Matching") {
    read->table = readTable(node, solutions_);
  } else if (type == "Placeholder" && isEntry) {
    read->unread = node.at("value");
  }
  return read;
}

void Tables::follow(Node& node) {
  if (node.unread) node = std::move(*readFile(*node.unread, false));
}

void Tables::readBelow(Node& node, const Call* call) {
  follow(node);
  for (auto& [holds, branch] : node.branches) {
    if (call == nullptr || holds(*call)) readBelow(*branch, call);
  }
}

Choice Tables::selectIn(Node& node, const Call& call) {
  follow(node);
  for (auto& [holds, branch] : node.branches) {
    if (!holds(call)) continue;
    if (const Choice choice = selectIn(*branch, call); choice.solution != nullptr) return choice;
  }
  return node.table.nearest(call);
}

Choice Tables::select(const Call& call) { return selectIn(*root_, call); }

std::vector<const Solution*> Tables::candidates(const Call& call) {
  readBelow(*root_, &call);
  std::vector<const Solution*> found;
  for (const auto& [index, solution] : solutions_) {
    if (solution.isOfType(call)) found.push_back(&solution);
  }
  return found;
}

void Tables::readAll() { readBelow(*root_, nullptr); }

}  // namespace rocsmith::loader
// NOLINTEND(misc-no-recursion)
