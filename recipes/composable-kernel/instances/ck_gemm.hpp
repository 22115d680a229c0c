// The instances of Composable Kernel's GEMM that were compiled for one GPU. Compile as HIP, in
// C++20.
#pragma once

#include <memory>
#include <vector>

#include "ck/ck.hpp"
#include "ck/tensor_operation/gpu/device/device_gemm.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"

namespace rocsmith::ck_gemm {

using Row = ck::tensor_layout::gemm::RowMajor;
using Column = ck::tensor_layout::gemm::ColumnMajor;
using PassThrough = ck::tensor_operation::element_wise::PassThrough;
using Operator = ck::tensor_operation::device::BaseOperator;

// C = A B, with C in rows. `T` is `ck::half_t`, `ck::bhalf_t`, `float` or `double`.
template <class LayoutA, class LayoutB, class T>
using Gemm = ck::tensor_operation::device::DeviceGemm<LayoutA, LayoutB, Row, T, T, T, PassThrough,
                                                      PassThrough, PassThrough>;

// A new object for each instance in the library, of whatever type and layout.
std::vector<std::unique_ptr<Operator>> all();

// Those for one type and layout; none if it was not built. Ask each whether it takes a problem,
// with `IsSupportedArgument`.
template <class LayoutA, class LayoutB, class T>
std::vector<std::unique_ptr<Gemm<LayoutA, LayoutB, T>>> instances() {
  using Wanted = Gemm<LayoutA, LayoutB, T>;
  std::vector<std::unique_ptr<Wanted>> found;
  for (std::unique_ptr<Operator>& each : all()) {
    if (dynamic_cast<Wanted*>(each.get()) == nullptr) continue;
    found.emplace_back(static_cast<Wanted*>(each.release()));
  }
  return found;
}

}  // namespace rocsmith::ck_gemm
