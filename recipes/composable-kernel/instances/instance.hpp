// What each instance is made from. The recipe defines ELEMENT and LAYOUT.
#pragma once

#include "ck_gemm.hpp"

namespace rocsmith::ck_gemm {

// An instance calls this as the library is loaded.
[[gnu::visibility("hidden")]] bool enlist(std::unique_ptr<Operator> (*make)()) noexcept;

template <class Instance>
std::unique_ptr<Operator> make() {
  return std::make_unique<Instance>();
}

using F16 = ck::half_t;
using BF16 = ck::bhalf_t;
using F32 = float;
using F64 = double;

template <class LayoutA, class LayoutB>
struct Layout {
  using A = LayoutA;
  using B = LayoutB;
  // Whether neighbours in K are neighbours in memory.
  static constexpr bool kAlongKInA = std::is_same_v<A, Row>, kAlongKInB = std::is_same_v<B, Column>;
};
using RR = Layout<Row, Row>;
using RC = Layout<Row, Column>;
using CR = Layout<Column, Row>;
using CC = Layout<Column, Column>;

template <ck::index_t... Numbers>
using S = ck::Sequence<Numbers...>;

}  // namespace rocsmith::ck_gemm
