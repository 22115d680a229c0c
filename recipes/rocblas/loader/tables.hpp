// A library's files of solutions, and the tree in them that chooses one for a call.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <vector>

#include "predicate.hpp"

namespace rocsmith::loader {

struct Solution {
  std::uint32_t index;
  std::string kernel;
  // The file that holds the kernel.
  std::string codeObject;
  // Whether it computes the types and transposes of a call.
  Predicate isOfType;
  Predicate hardware, problem;
  std::uint32_t threads, tileM, tileN, depth, stagger, staggerShift;
  // Workgroups take the tiles of D in bands of so many columns.
  std::uint32_t band;
  // Into how many K is split. Each part has sums of its own in the workspace.
  std::uint32_t parts;
  std::uint32_t workspacePerElement;
  // If not zero, the kernel is persistent: this many workgroups for each CU share all the tiles.
  std::uint32_t persistent;
  // The most workgroups that the GPU can number in y, and in z.
  std::uint64_t mostGroupsYZ;

  [[nodiscard]] std::uint64_t workspace(const Call& call) const {
    return workspacePerElement * call.m * call.n * call.batches;
  }
  [[nodiscard]] bool suits(const Call& call) const {
    return hardware(call) && problem(call) && workspace(call) <= call.workspace && fitsGrid(call);
  }
  // Whether the GPU can run every workgroup. HIP does not check, and not every library says.
  [[nodiscard]] bool fitsGrid(const Call& call) const;
};

struct Choice {
  // Null if none suits the call.
  const Solution* solution = nullptr;
  // The square of how far the call's size is from the one that it was tuned for.
  double distance = 0;
};

// Reads each file when a call first leads to it. It is for one thread at a time.
class Tables {
 public:
  // Throws, with a message for the user, unless `folder` has a library for `gpu`.
  Tables(std::filesystem::path folder, const Gpu& gpu);
  ~Tables();
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;

  Choice select(const Call& call);
  // Every solution in the files that `call` leads to, by index.
  std::vector<const Solution*> candidates(const Call& call);
  void readAll();
  [[nodiscard]] const std::map<std::uint32_t, Solution>& solutions() const { return solutions_; }

 private:
  struct Node;

  std::unique_ptr<Node> readFile(const std::string& stem, bool isEntry);
  std::unique_ptr<Node> readNode(const nlohmann::json& node, bool isEntry);
  void follow(Node& node);
  void readBelow(Node& node, const Call* call);
  Choice selectIn(Node& node, const Call& call);

  std::filesystem::path folder_;
  Gpu gpu_;
  std::map<std::uint32_t, Solution> solutions_;
  std::unique_ptr<Node> root_;
};

}  // namespace rocsmith::loader
