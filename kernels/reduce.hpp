// D = alpha * (the sum of the parts of a split K) + beta * C. The host launches this after the
// kernel that wrote the parts to the workspace, one after another and without gaps.
#pragma once

#include "arguments.hpp"

namespace rocsmith {

// Each thread takes `Width` rows, which divides M, and hands their sums to `Writer::write`.
template <class Writer, class Arguments, class Compute, u32 Width>
struct AddParts {
  using Args = Arguments;
  static constexpr u32 kThreads = 256;

  ROCSMITH_INLINE static void run(const Args& args) {
    const u32 thread = (u32(__ockl_get_group_id(0)) * kThreads) + u32(__ockl_get_local_id(0));
    const u64 runs = u64(args.m / Width) * args.n * args.batches;
    const u64 wanted = (runs + kThreads - 1) / kThreads * kThreads;
    // The host cuts the number of threads to 32 bits. Those that are left then take several runs.
    const u32 launched = wanted;
    if (launched == wanted) {
      if (thread < runs) add(args, thread);
      return;
    }
#pragma nounroll
    for (u64 index = thread; index < runs; index += launched) add(args, index);
  }

 private:
  // Writes the run of `Width` rows with this number.
  template <class Index>
  ROCSMITH_INLINE static void add(const Args& args, Index index) {
    const u32 perColumn = args.m / Width;
    const u32 row = index % perColumn * Width;
    const u32 column = index / perColumn % args.n;
    const u32 batch = index / perColumn / args.n;

    using Sums = Array<Compute, Width>;
    const u64 partBytes = u64(args.m) * args.n * args.batches * sizeof(Compute);
    GlobalBytes part = GlobalBytes(args.workspace) + (index * sizeof(Sums));
    Sums sums{};
#pragma unroll 4
    for (u32 p = 0; p < args.parts; ++p, part += partBytes) {
      const Sums more = load<Sums>(part);
#pragma unroll
      for (u32 e = 0; e < Width; ++e) sums.at[e] = plus(sums.at[e], more.at[e]);
    }
    Writer::write(args, sums, batch, {row, column});
  }
};

template <class Out, class Compute, Batch Mode, u32 Width>
struct WriteScaled {
  ROCSMITH_INLINE static void write(const ReduceArguments<Compute, Mode>& args,
                                    const Array<Compute, Width>& sums, u32 batch, Tile at) {
    using Run = Array<Out, Width>;
    Run run{};
    if (!isZero(args.beta))
      run = load<Run>(args.template column<kC, Out>(batch, at.column) + (at.row * sizeof(Out)));
#pragma unroll
    for (u32 e = 0; e < Width; ++e) {
      const auto old = convert<Compute>(run.at[e]);
      run.at[e] = convert<Out>(multiplyAdd(args.beta, old, times(args.alpha, sums.at[e])));
    }
    store(args.template column<kD, Out>(batch, at.column) + (at.row * sizeof(Out)), run);
  }
};

template <class Out, class Compute, Batch Mode, u32 Width>
using Reduce = AddParts<WriteScaled<Out, Compute, Mode, Width>, ReduceArguments<Compute, Mode>,
                        Compute, Width>;

}  // namespace rocsmith

// Defines the kernel `name`. The other arguments spell a class such as `Reduce<...>`.
#define ROCSMITH_REDUCE(name, ...)                                                             \
  extern "C" __attribute__((                                                                   \
      global, amdgpu_flat_work_group_size(__VA_ARGS__::kThreads, __VA_ARGS__::kThreads))) void \
  name(const __VA_ARGS__::Args args) {                                                         \
    __VA_ARGS__::run(args);                                                                    \
  }
