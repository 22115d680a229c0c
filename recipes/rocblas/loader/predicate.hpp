// The conditions in a library file.
#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "call.hpp"

namespace rocsmith::loader {

using Predicate = std::function<bool(const Call&)>;

// A kind of condition that is not known here never holds.
Predicate readPredicate(const nlohmann::json& node, const Gpu& gpu);

// The key under which a file lists the transposes of `call`.
std::string operationOf(const Call& call);

}  // namespace rocsmith::loader
