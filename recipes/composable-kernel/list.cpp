// The list that the instances add themselves to.
#include "instances/instance.hpp"

namespace rocsmith::ck_gemm {
namespace {

auto& makers() {
  static std::vector<std::unique_ptr<Operator> (*)()> list;
  return list;
}

}  // namespace

bool enlist(std::unique_ptr<Operator> (*make)()) noexcept {
  makers().push_back(make);
  return true;
}

std::vector<std::unique_ptr<Operator>> all() {
  std::vector<std::unique_ptr<Operator>> made;
  for (const auto make : makers()) made.push_back(make());
  return made;
}

}  // namespace rocsmith::ck_gemm
