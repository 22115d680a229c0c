// D = alpha * op(A) * op(B) + beta * C, column-major, one workgroup for each tile of each batch.
#pragma once

#include "arguments.hpp"
#include "epilogue.hpp"
#include "operand.hpp"
#include "vector_core.hpp"
#include "wmma_core.hpp"

namespace rocsmith {

// As in BLAS: as it is, transposed, or conjugated and transposed.
enum class Op : u8 { N, T, C };

template <class In, class Out, class Compute, Op OpA, Op OpB, Batch Mode, class Offset, class Core>
class Gemm {
  using LayoutA = typename Core::LayoutA;
  using LayoutB = typename Core::LayoutB;
  using A = Operand<In, LayoutA, OpA == Op::N ? Contiguous::Across : Contiguous::Along,
                    OpA == Op::C, Core::kThreads, Offset>;
  using B = Operand<In, LayoutB, OpB == Op::N ? Contiguous::Along : Contiguous::Across,
                    OpB == Op::C, Core::kThreads, Offset>;

 public:
  using Args = Arguments<Compute, Mode>;
  static constexpr u32 kThreads = Core::kThreads;
  static constexpr u32 kLdsBytes = most(LayoutA::kBytes + LayoutB::kBytes, Core::kGatherBytes);

  ROCSMITH_INLINE static void run(const Args& args, LdsBytes lds) {
    const u32 thread = __ockl_get_local_id(0);
    __builtin_assume(thread < kThreads);
    const Window rows = A::window(__ockl_get_group_id(0) * LayoutA::kLines, args.m);
    const Window columns = B::window(__ockl_get_group_id(1) * LayoutB::kLines, args.n);
    Core core(thread);

    // BLAS lets A and B be anything, null included, when alpha is zero; and C when beta is.
    Compute alpha{};
    if (args.k != 0 && !isZero(args.alpha[0])) {
      alpha = args.alpha[0];
      const LdsBytes ldsB = lds + LayoutA::kBytes;
      A a(args.template matrix<kA, In>(), args.strides[kA].column, args.m, rows, thread, lds);
      B b(args.template matrix<kB, In>(), args.strides[kB].column, args.n, columns, thread, ldsB);
      // Each pass fetches one tile while it multiplies the one before, so the first has
      // nothing to multiply, and the last nothing to fetch.
      bool staged = false;
      for (u32 remaining = args.k;; remaining -= least(remaining, LayoutA::kDepth)) {
        a.prefetch(remaining);
        b.prefetch(remaining);
        if (staged) core.accumulate(lds, ldsB);
        if (remaining == 0) break;
        ldsBarrier();
        a.stage(remaining);
        b.stage(remaining);
        ldsBarrier();
        staged = true;
      }
    }
    if (!core.gather(lds)) return;

    const Epilogue<Out, Compute, Core> epilogue{
        args.template matrix<kD, Out>(),
        isZero(args.beta[0]) ? GlobalBytes() : args.template matrix<kC, Out>(),
        args.strides[kD].column,
        args.strides[kC].column,
        alpha,
        args.beta[0],
        rows,
        columns};
    epilogue.write(core);
  }
};

}  // namespace rocsmith

// Defines the kernel `name`. The other arguments spell a `Gemm<...>`.
#define ROCSMITH_GEMM(name, ...)                                                               \
  extern "C" __attribute__((                                                                   \
      global, amdgpu_flat_work_group_size(__VA_ARGS__::kThreads, __VA_ARGS__::kThreads))) void \
  name(const __VA_ARGS__::Args args) {                                                         \
    __attribute__((shared, aligned(16))) static rocsmith::u8 lds[__VA_ARGS__::kLdsBytes];      \
    __VA_ARGS__::run(args, (rocsmith::LdsBytes)lds);                                           \
  }
