// A product through one matrix instruction. Composable Kernel chooses it, and says which lane and
// register hold which element, so the result is right only if the simulator agrees with it.

#pragma once

#ifdef __GFX12__
#define CK_USE_OCP_FP8 1
#endif

#include <ck/ck.hpp>
#include <ck/tensor_description/tensor_adaptor.hpp>
#include <ck/tensor_description/tensor_descriptor_helper.hpp>
#include <ck/tensor_operation/gpu/warp/xdlops_gemm.hpp>

// The rows of A and of the transpose of B have this many elements, given as small integers.
constexpr int kDepth = 64;

template <class Input, int kPack, class Origin>
__device__ auto load(const int* matrix, Origin origin, int k) {
  const int* first =
      matrix + (origin[ck::Number<1>{}] * kDepth) + k + (origin[ck::Number<0>{}] * kPack);
  using Factor = ck::vector_type<Input, kPack>;
  Factor factor;
  ck::static_for<0, kPack, 1>{}([&](auto i) {
    factor.template AsType<Input>()(i) = ck::type_convert<Input>(float(first[i]));
  });
  return factor.template AsType<typename Factor::type>();
}

// `A` and `B` differ only as two kinds of 8-bit float. `Kind` is that of A, except for xf32.
template <class Kind, class B, class Sum, int kSize, int kPack>
__device__ void multiply(const int* a, int* d) {
  constexpr bool kIsXf32 = __is_same(Kind, ck::tf32_t);
  using A = ck::conditional_t<kIsXf32, float, Kind>;
  using Gemm = ck::XdlopsGemm<Kind, kSize, kSize, kPack, ck::conditional_t<kIsXf32, Kind, B>>;
  constexpr int kItems = Gemm::GetRegSizePerXdlops();
  ck::vector_type<Sum, kItems> sums;
  for (int k = 0; k < kDepth; k += Gemm::KPerXdlops) {
    Gemm().Run(load<A, kPack>(a, Gemm::CalculateAThreadOriginDataIndex(), k),
               load<B, kPack>(a + (kSize * kDepth), Gemm::CalculateBThreadOriginDataIndex(), k),
               sums);
  }

  const auto rows = Gemm::MakeCDescriptor_M0_N0_M1_N1_M2_M3_M4_N2(
      ck::make_naive_tensor_descriptor_packed(ck::make_tuple(1, 1, 1, 1, kSize, kSize)));
  const auto origin = Gemm::GetBeginOfThreadBlk(0, 0);
  constexpr int kGroup = Gemm::mfma_instr.group_size;
  ck::static_for<0, kItems, 1>{}([&](auto item) {
    const auto within = ck::make_multi_index(0, 0, 0, 0, item / kGroup, 0, item % kGroup, 0);
    const int at = (origin[Gemm::I0] * kSize) + origin[Gemm::I1] + rows.CalculateOffset(within);
    d[at] = int(sums.template AsType<Sum>()[item]);
  });
}
