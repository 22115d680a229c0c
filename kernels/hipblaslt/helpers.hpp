// The kernels that hipBLASLt launches after a `Matmul`.
#pragma once

#include "../reduce.hpp"
#include "steps.hpp"

namespace rocsmith::hipblaslt {

template <class Out, class Compute, Form Kind, BiasType Bias, u32 Width>
struct WriteWithSteps {
  ROCSMITH_INLINE static void write(const PartsArguments<Compute>& args,
                                    const Array<Compute, Width>& sums, u32 batch, Tile at) {
    // NOLINTNEXTLINE(misc-const-correctness): only with sums of f32 is there more to set.
    Steps<Out, Compute, Kind> steps{at, batch, 1, args.alphaVector, args.activation};
    if constexpr (kHasScales<Compute, Kind>) steps.scales = args.scales[0];
    if constexpr (kHasBias<Compute>) {
      steps.bias = args.bias[0];
      steps.biasLayout = {Bias, args.biasStride[0]};
    }
    const auto address = [&](u64 matrix, Strides strides) {
      return batchStart<Out, Batch::Strided>(matrix, (u64(at.column) * strides.column) + at.row,
                                             strides, batch);
    };
    const auto columnOf = [](u32 /*g*/) { return 0U; };
    const Compute alpha = steps.scaledAlpha(args.alpha);
    const Compute beta = steps.scaledBeta(args.beta);

    using Run = Array<Out, Width>;
    Compute values[1][Width];
    forEach<Width>(values, [&](Compute& x, u32 /*g*/, u32 e) { x = times(alpha, sums.at[e]); });
    steps.template before<Width>(values, 0, columnOf);
    if (beta != 0) {
      const Run old = load<Run>(address(args.c, args.stridesC));
      forEach<Width>(values, [&](Compute& x, u32 /*g*/, u32 e) {
        x = multiplyAdd(beta, convert<Compute>(old.at[e]), x);
      });
    }
    steps.template after<Width>(values, 0, columnOf);
    Run run;
    forEach<Width>(values, [&](Compute& x, u32 /*g*/, u32 e) { run.at[e] = convert<Out>(x); });
    store(address(args.d, args.stridesD), run);
  }
};

// Adds up the parts of a split K, and does the whole epilogue.
template <class Out, class Compute, Form Kind, BiasType Bias, u32 Width>
using FinishParts = AddParts<WriteWithSteps<Out, Compute, Kind, Bias, Width>,
                             PartsArguments<Compute>, Compute, Width>;

ROCSMITH_INLINE void storeBias(u64 bias, BiasType type, u64 index, f32 value) {
  if (type == kBiasF16)
    store(GlobalBytes(bias) + (index * sizeof(f16)), convert<f16>(value));
  else if (type == kBiasBf16)
    store(GlobalBytes(bias) + (index * sizeof(bf16)), convert<bf16>(value));
  else
    store(GlobalBytes(bias) + (index * sizeof(f32)), value);
}

// The gradient of a bias: the sum of each row of D. A workgroup takes so many `Rows`, and its
// threads share the columns of each.
template <BiasType Bias, u32 Rows, u32 Threads>
struct SumRows {
  using Args = RowSumArguments;
  static constexpr u32 kThreads = Threads, kLdsBytes = Threads * sizeof(f32);

  ROCSMITH_INLINE static void run(const Args& args, LdsBytes lds) {
    constexpr u32 shares = Threads / Rows;
    const auto thread = u32(__ockl_get_local_id(0));
    const u32 row = (u32(__ockl_get_group_id(0)) * Rows) + (thread % Rows);
    const bool works = thread < shares * Rows && row < args.m;
    f32 sum = 0;
#pragma unroll 4
    for (u64 column = thread / Rows; works && column < args.n; column += shares)
      sum += load<f32>(GlobalBytes(args.copy) + (((column * args.stride) + row) * sizeof(f32)));
    store(lds + (thread * sizeof(f32)), sum);
    ldsBarrier();
    if (!works || thread >= Rows) return;
#pragma nounroll
    for (u32 share = 1; share < shares; ++share)
      sum += load<f32>(lds + ((thread + (share * Rows)) * sizeof(f32)));
    storeBias(args.bias, Bias, row, sum);
  }
};

}  // namespace rocsmith::hipblaslt
