// D = alpha * op(A) * op(B) + beta * C, column-major. A job is one tile of one batch, and one of
// the `Parts` into which K is split.
#pragma once

#include "arguments.hpp"
#include "epilogue.hpp"
#include "gather.hpp"
#include "loop.hpp"
#include "matrix_core.hpp"
#include "operand.hpp"
#include "reduce.hpp"
#include "vector_core.hpp"

namespace rocsmith {

// As in BLAS: as it is, transposed, or conjugated and transposed.
enum class Op : u8 { N, T, C };

template <class In, class Out, class Compute, Op OpA, Op OpB, Change Alternate, Batch Mode,
          class Schedule, class Walk, u32 Parts, template <class, Contiguous, u32> class Source,
          class Core, class Loop = TakingTurns>
class Gemm {
  using LayoutA = typename Core::LayoutA;
  using LayoutB = typename Core::LayoutB;
  static constexpr u32 kDepth = LayoutA::kDepth;
  static constexpr Contiguous kWayA = OpA == Op::N ? Contiguous::Across : Contiguous::Along;
  static constexpr Contiguous kWayB = OpB == Op::N ? Contiguous::Along : Contiguous::Across;
  template <Contiguous Way, class Layout, Op How>
  using Side = Operand<Source<In, Way, kDepth>, Layout,
                       How == Op::C ? Change::Conjugate : Alternate, Core::kThreads>;

 public:
  using Args = Arguments<Compute, Mode, Schedule, Walk>;
  static constexpr u32 kThreads = Core::kThreads;
  static constexpr u32 kLdsBytes = most(Loop::kBuffers * (LayoutA::kBytes + LayoutB::kBytes),
                                        Gather<Compute, Core>::kLeastBytes);

  ROCSMITH_INLINE static void run(const Args& args, LdsBytes lds) {
    Schedule::template run<Gemm, Parts>(args, lds);
  }

  ROCSMITH_INLINE static void work(const Args& args, Job job, u32 thread, LdsBytes lds) {
    __builtin_assume(thread < kThreads);
    const Share share = shareOf(args, job);
    Core core(thread, lds, lds + LayoutA::kBytes);
    // BLAS lets A and B be anything, null included, when alpha is zero; and C when beta is.
    const bool multiplies = share.depth != 0 && !isZero(args.alpha[0]);
    if (multiplies) multiply(args, share, thread, lds, core);

    const u32 me = afresh(thread);
    __builtin_assume(me < kThreads);
    if (!Gather<Compute, Core>::template run<kLdsBytes>(core, me, lds)) return;
    if constexpr (Parts == 1) {
      const GlobalBytes d = args.template matrix<kD, Out>(share.batch);
      const GlobalBytes c = isZero(args.beta[0]) ? d : args.template matrix<kC, Out>(share.batch);
      const Epilogue<Out, Compute, Core, true> epilogue{
          share.template panel<Out>(d, args.strides[kD].column),
          share.template panel<Out>(c, args.strides[kC].column),
          multiplies ? args.alpha[0] : Compute{},
          args.beta[0],
          share.rows,
          share.columns};
      epilogue.write(core, me);
    } else {
      const u64 before = ((u64(share.part) * args.batches) + share.batch) * args.m * args.n;
      const Panel sums =
          share.template panel<Compute>(args.workspace() + (before * sizeof(Compute)), args.m);
      Epilogue<Compute, Compute, Core, false>{sums, sums, {}, {}, share.rows, share.columns}.write(
          core, me);
    }
  }

 private:
  // The part of the problem that a job covers.
  struct Share {
    u32 batch, part;
    u32 row, column, k;
    u32 rows, columns, depth;

    template <class Element>
    ROCSMITH_INLINE Panel panel(GlobalBytes matrix, u32 stride) const {
      return {matrix + (((u64(column) * stride) + row) * sizeof(Element)), stride};
    }
  };

  ROCSMITH_INLINE static Share shareOf(const Args& args, Job job) {
    const Tile tile = Walk::tile({job.x, job.y / Parts}, args.tiles, args.bands);
    const u32 row = tile.row * LayoutA::kLines;
    const u32 column = tile.column * LayoutB::kLines;
    // The parts get whole tiles, as evenly as they can.
    const u32 part = job.y % Parts;
    const u32 tiles = (args.k + kDepth - 1) / kDepth;
    const auto start = [&](u32 p) {
      return least(((p * (tiles / Parts)) + least(p, tiles % Parts)) * kDepth, args.k);
    };
    const u32 k = Parts == 1 ? 0 : start(part);
    return {job.batch,
            part,
            row,
            column,
            k,
            least(args.m - row, LayoutA::kLines),
            least(args.n - column, LayoutB::kLines),
            Parts == 1 ? args.k : start(part + 1) - k};
  }

  template <Matrix Which, Contiguous Way>
  ROCSMITH_INLINE static Strip<In, Way> strip(const Args& args, const Share& share) {
    Strip<In, Way> strip{args.template matrix<Which, In>(share.batch), args.strides[Which].column,
                         Which == kA ? share.rows : share.columns};
    strip.skip({Which == kA ? share.row : share.column, share.k});
    return strip;
  }

  ROCSMITH_INLINE static void multiply(const Args& args, const Share& share, u32 thread,
                                       LdsBytes lds, Core& core) {
    Side<kWayA, LayoutA, OpA> a(strip<kA, kWayA>(args, share), thread, lds);
    Side<kWayB, LayoutB, OpB> b(strip<kB, kWayB>(args, share), thread, lds + LayoutA::kBytes);
    Loop::run(core, a, b, share.depth);
  }
};

}  // namespace rocsmith

// Defines the kernel `name`, with registers for at least `waves` on each SIMD. The other arguments
// spell a `Gemm<...>`.
#define ROCSMITH_GEMM(name, waves, ...) ROCSMITH_GEMM_WITH(, name, waves, __VA_ARGS__)
#define ROCSMITH_GEMM_WITH(attribute, name, waves, ...)                                   \
  extern "C" attribute __attribute__((                                                    \
      global, amdgpu_flat_work_group_size(__VA_ARGS__::kThreads, __VA_ARGS__::kThreads),  \
      amdgpu_waves_per_eu(waves))) void                                                   \
  name(const __VA_ARGS__::Args args) {                                                    \
    __attribute__((shared, aligned(16))) static rocsmith::u8 lds[__VA_ARGS__::kLdsBytes]; \
    __VA_ARGS__::run(args, (rocsmith::LdsBytes)lds);                                      \
  }

// The same for RDNA's CU mode, in which a workgroup keeps to one compute unit and its half of LDS.
// Otherwise it spreads over the two compute units of a workgroup processor.
#define ROCSMITH_CU_GEMM(...) ROCSMITH_GEMM_WITH(__attribute__((target("cumode"))), __VA_ARGS__)
