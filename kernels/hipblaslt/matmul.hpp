// hipBLASLt's kernels. They multiply as rocBLAS's do, and then take the steps in steps.hpp. The
// parts of K and the band are arguments here, so solutions that differ only in those share a
// kernel.
#pragma once

#include "../product.hpp"
#include "grid.hpp"
#include "helpers.hpp"
#include "numbers.hpp"
#include "steps.hpp"

namespace rocsmith::hipblaslt {

template <class In, class Out, class Compute, Op OpA, Op OpB, Form Kind, class Core,
          class Loop = TakingTurns>
class Matmul {
  using Sums = Product<In, Compute, OpA, OpB, Change::None, NearSource, Core, Loop>;
  using Gemm = Problem<Compute, Kind>;
  // The other forms have no kernel that adds up parts.
  static constexpr bool kSplitsK = Kind == Form::Forward || Kind == Form::VectorScales;

 public:
  using Args = Choose<Kind == Form::Grouped, GroupArguments, SingleArguments<Compute, Kind>>;
  static constexpr u32 kThreads = Core::kThreads, kLdsBytes = Sums::kLdsBytes;

  ROCSMITH_INLINE static void run(const Args& args, LdsBytes lds) {
    if constexpr (Kind == Form::Grouped) {
      runInGroup(args, lds);
    } else {
      const u32 parts = kSplitsK ? args.header.parts() : 1;
      work(args.header, args.problem, jobOfWorkgroup(tilesOf(args.problem), parts), parts, lds);
    }
  }

 private:
  ROCSMITH_INLINE static Tile tilesOf(const Gemm& gemm) {
    constexpr u32 rows = Core::LayoutA::kLines;
    constexpr u32 columns = Core::LayoutB::kLines;
    return {(gemm.m + rows - 1) / rows, (gemm.n + columns - 1) / columns};
  }

  // The problems take the workgroups in turn. A program may have made its problems smaller than
  // those that the grid is for, and then the last workgroups have nothing to do.
  ROCSMITH_INLINE static void runInGroup(const GroupArguments& args, LdsBytes lds) {
    const Group group(args);
    auto number = u32(__ockl_get_group_id(0));
    u32 index = 0;
#pragma nounroll
    for (;; ++index) {
      if (index == args.header.problems()) return;
      const Tile tiles = tilesOf(group.start(index));
      const u32 jobs = tiles.row * tiles.column * group.start(index).batches;
      if (number < jobs) break;
      number -= jobs;
    }
    const Gemm gemm = group.whole(index);
    work(args.header, gemm, jobNumbered(number, tilesOf(gemm), 1), 1, lds);
  }

  ROCSMITH_INLINE static void work(const Header& header, const Gemm& gemm, Job job, u32 parts,
                                   LdsBytes lds) {
    const auto thread = u32(__ockl_get_local_id(0));
    __builtin_assume(thread < kThreads);
    const u32 column = parts == 1 ? job.y : quotient(job.y, parts);
    const Tile tile = tileInBands({job.x, column}, tilesOf(gemm), header.band());
    // Most calls do not split K, and the first choice spares them the divisions.
    const Share share =
        parts == 1 ? Sums::shareOf(gemm, job, tile, 1) : Sums::shareOf(gemm, job, tile, parts);
    if constexpr (Kind == Form::BiasGradientOfA) {
      if (tile.column == 0) sumLines<kA, Sums::kWayA>(gemm, share, thread);
    } else if constexpr (Kind == Form::BiasGradientOfB) {
      if (tile.row == 0) sumLines<kB, Sums::kWayB>(gemm, share, thread);
    }
    Core core(thread, lds, lds + Core::LayoutA::kBytes);
    // A and B may be anything, null included, when alpha is zero.
    const bool multiplies = share.depth != 0 && gemm.alpha != 0;
    if (multiplies) Sums::multiply(gemm, share, thread, lds, core);

    const u32 me = afresh(thread);
    __builtin_assume(me < kThreads);
    if (!Gather<Compute, Core>::template run<kLdsBytes>(core, me, lds)) return;
    if (parts > 1) return Sums::writePart(gemm, share, core, me);

    f32 amax = 0;
    const auto steps = stepsOf(gemm, share, &amax);
    const GlobalBytes d = gemm.template matrix<kD, Out>(share.batch);
    const GlobalBytes c = gemm.template matrix<kC, Out>(share.batch);
    const Epilogue<Out, Compute, Core, true, Steps<Out, Compute, Kind>> epilogue{
        share.panel<Out>(d, gemm.strides[kD].column),
        share.panel<Out>(c, gemm.strides[kC].column),
        multiplies ? steps.scaledAlpha(gemm.alpha) : 0,
        steps.scaledBeta(gemm.beta),
        share.rows,
        share.columns,
        steps};
    epilogue.write(core, me);
    if constexpr (Kind == Form::Amax) {
      const u32 workgroups = workgroupsInGrid(header, tilesOf(gemm), gemm.batches);
      mergeAmax(gemm.amax[0], amax, workgroups * (kThreads / Core::kLayers));
    }
  }

  ROCSMITH_INLINE static Steps<Out, Compute, Kind> stepsOf(const Gemm& gemm, const Share& share,
                                                           f32* amax) {
    Steps<Out, Compute, Kind> steps{
        {share.row, share.column}, share.batch, share.columns, gemm.alphaVector, gemm.activation};
    steps.amax = amax;
    if constexpr (kHasScales<Compute, Kind>) steps.scales = gemm.scales[0];
    if constexpr (kHasBias<Compute>) steps.bias = gemm.bias[0];
    if constexpr (sizeof(gemm.biasLayout) != 0) steps.biasLayout = gemm.biasLayout[0];
    if constexpr (sizeof(gemm.e) != 0) {
      const MatrixE e = gemm.e[0];
      const GlobalBytes start =
          batchStart<Out, Batch::Strided>(e.address, 0, e.strides, share.batch);
      steps.e = share.panel<Out>(start, e.strides.column);
    }
    if constexpr (Kind == Form::ActivationGradient) {
      const u64 before = u64(share.batch) * gemm.m * gemm.n;
      steps.copy = share.panel<f32>(GlobalBytes(steps.bias) + (before * sizeof(f32)), gemm.m);
    }
    return steps;
  }

  // Writes the sum of each of the share's lines of A or B to the bias.
  template <Matrix Which, Contiguous Way>
  ROCSMITH_INLINE static void sumLines(const Gemm& gemm, const Share& share, u32 thread) {
    if (gemm.bias[0] == 0) return;
    const auto strip = Sums::template strip<Which, Way>(gemm, share);
    const u32 depth = gemm.addresses[Which] == 0 ? 0 : share.depth;
#pragma nounroll
    for (u32 line = thread; line < strip.lines; line += kThreads) {
      f32 sum = 0;
#pragma unroll 8
      for (u32 k = 0; k < depth; ++k)
        sum += convert<f32>(load<In>(strip.start + strip.template offset<u64>({line, k})));
      const u32 first = Which == kA ? share.row : share.column;
      storeBias(gemm.bias[0], gemm.biasLayout[0].type, first + line, sum);
    }
  }

  // Each of so many `threads` brings its own `amax`. The last to arrive writes the result.
  ROCSMITH_INLINE static void mergeAmax(AmaxAddresses addresses, f32 amax, u32 threads) {
    auto* arrived = (__attribute__((address_space(1))) u32*)addresses.words;
    auto* largest = arrived + 1;
    constexpr int scope = __HIP_MEMORY_SCOPE_AGENT;
    // The bits of floats that are not negative are in the order of their values.
    __hip_atomic_fetch_max(largest, __builtin_bit_cast(u32, amax), __ATOMIC_RELAXED, scope);
    if (__hip_atomic_fetch_add(arrived, 1U, __ATOMIC_ACQ_REL, scope) != threads - 1) return;
    __hip_atomic_store(arrived, 0U, __ATOMIC_RELAXED, scope);
    store(GlobalBytes(addresses.result),
          __hip_atomic_exchange(largest, 0U, __ATOMIC_RELAXED, scope));
  }
};

}  // namespace rocsmith::hipblaslt
