// rocBLAS's kernels: D = alpha * op(A) * op(B) + beta * C, column-major. A job is one tile of one
// batch, and one of the `Parts` into which K is split.
#pragma once

#include "float8.hpp"
#include "product.hpp"
#include "reduce.hpp"
#include "stochastic.hpp"

namespace rocsmith {

template <class In, class Out, class Compute, Op OpA, Op OpB, Change Alternate, Batch Mode,
          class Schedule, class Walk, u32 Parts, template <class, Contiguous, u32> class Source,
          class Core, class Loop = TakingTurns>
class Gemm {
  using Sums = Product<In, Compute, OpA, OpB, Alternate, Source, Core, Loop>;

 public:
  using Args = Arguments<Compute, Mode, Schedule, Walk, kIsStochastic<Out>>;
  static constexpr u32 kThreads = Core::kThreads, kLdsBytes = Sums::kLdsBytes;

  ROCSMITH_INLINE static void run(const Args& args, LdsBytes lds) {
    Schedule::template run<Gemm, Parts>(args, lds);
  }

  ROCSMITH_INLINE static void work(const Args& args, Job job, u32 thread, LdsBytes lds) {
    __builtin_assume(thread < kThreads);
    const Tile tile = Walk::tile({job.x, job.y / Parts}, args.tiles, args.bands);
    const Share share = Sums::shareOf(args, job, tile, Parts);
    Core core(thread, lds, lds + Core::LayoutA::kBytes);
    // BLAS lets A and B be anything, null included, when alpha is zero; and C when beta is.
    const bool multiplies = share.depth != 0 && !isZero(args.alpha[0]);
    if (multiplies) Sums::multiply(args, share, thread, lds, core);

    const u32 me = afresh(thread);
    __builtin_assume(me < kThreads);
    if (!Gather<Compute, Core>::template run<kLdsBytes>(core, me, lds)) return;
    if constexpr (Parts == 1) {
      const GlobalBytes d = args.template matrix<kD, Out>(share.batch);
      const GlobalBytes c = isZero(args.beta[0]) ? d : args.template matrix<kC, Out>(share.batch);
      const auto steps = stepsFor(args, share);
      const Epilogue<Out, Compute, Core, true, decltype(steps)> epilogue{
          share.panel<Out>(d, args.strides[kD].column),
          share.panel<Out>(c, args.strides[kC].column),
          multiplies ? args.alpha[0] : Compute{},
          args.beta[0],
          share.rows,
          share.columns,
          steps};
      epilogue.write(core, me);
    } else {
      Sums::writePart(args, share, core, me);
    }
  }

 private:
  ROCSMITH_INLINE static auto stepsFor(const Args& args, const Share& share) {
    if constexpr (kIsStochastic<Out>)
      return RoundStochastically<Out>(args.seed[0], share);
    else
      return NoSteps{};
  }
};

}  // namespace rocsmith
