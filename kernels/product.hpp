// One workgroup's part of op(A) * op(B), column-major. rocBLAS's kernels and hipBLASLt's both begin
// with it, and differ in their arguments and in what becomes of the sums.
#pragma once

#include "arguments.hpp"
#include "epilogue.hpp"
#include "gather.hpp"
#include "loop.hpp"
#include "matrix_core.hpp"
#include "operand.hpp"
#include "vector_core.hpp"

namespace rocsmith {

// As in BLAS: as it is, transposed, or conjugated and transposed.
enum class Op : u8 { N, T, C };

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

// An `Args` has the sizes and strides of `Arguments`, and its `matrix` and `workspace`.
template <class In, class Compute, Op OpA, Op OpB, Change Alternate,
          template <class, Contiguous, u32> class Source, class Core, class Loop>
class Product {
  using LayoutA = typename Core::LayoutA;
  using LayoutB = typename Core::LayoutB;
  static constexpr u32 kDepth = LayoutA::kDepth;
  template <Contiguous Way, class Layout, Op How>
  using Side = Operand<Source<In, Way, kDepth>, Layout,
                       How == Op::C ? Change::Conjugate : Alternate, Core::kThreads>;

 public:
  static constexpr Contiguous kWayA = OpA == Op::N ? Contiguous::Across : Contiguous::Along;
  static constexpr Contiguous kWayB = OpB == Op::N ? Contiguous::Along : Contiguous::Across;
  static constexpr u32 kLdsBytes = most(Loop::kBuffers * (LayoutA::kBytes + LayoutB::kBytes),
                                        Gather<Compute, Core>::kLeastBytes);

  // The share of `tile` that `job` has, when K is split into so many `parts`.
  template <class Args>
  ROCSMITH_INLINE static Share shareOf(const Args& args, Job job, Tile tile, u32 parts) {
    const u32 row = tile.row * LayoutA::kLines;
    const u32 column = tile.column * LayoutB::kLines;
    // The parts get whole tiles, as evenly as they can.
    const u32 part = job.y % parts;
    const u32 tiles = (args.k + kDepth - 1) / kDepth;
    const auto start = [&](u32 p) {
      return least(((p * (tiles / parts)) + least(p, tiles % parts)) * kDepth, args.k);
    };
    const u32 k = parts == 1 ? 0 : start(part);
    return {job.batch,
            part,
            row,
            column,
            k,
            least(args.m - row, LayoutA::kLines),
            least(args.n - column, LayoutB::kLines),
            parts == 1 ? args.k : start(part + 1) - k};
  }

  template <Matrix Which, Contiguous Way, class Args>
  ROCSMITH_INLINE static Strip<In, Way> strip(const Args& args, const Share& share) {
    Strip<In, Way> strip{args.template matrix<Which, In>(share.batch), args.strides[Which].column,
                         Which == kA ? share.rows : share.columns};
    strip.skip({Which == kA ? share.row : share.column, share.k});
    return strip;
  }

  // Adds the share's products to the sums in `core`.
  template <class Args>
  ROCSMITH_INLINE static void multiply(const Args& args, const Share& share, u32 thread,
                                       LdsBytes lds, Core& core) {
    Side<kWayA, LayoutA, OpA> a(strip<kA, kWayA>(args, share), thread, lds);
    Side<kWayB, LayoutB, OpB> b(strip<kB, kWayB>(args, share), thread, lds + LayoutA::kBytes);
    Loop::run(core, a, b, share.depth);
  }

  // Leaves the sums of one part of a split K in the workspace, for the kernel that adds them up.
  template <class Args>
  ROCSMITH_INLINE static void writePart(const Args& args, const Share& share, const Core& core,
                                        u32 thread) {
    const u64 before = ((u64(share.part) * args.batches) + share.batch) * args.m * args.n;
    const Panel sums = share.panel<Compute>(args.workspace() + (before * sizeof(Compute)), args.m);
    Epilogue<Compute, Compute, Core, false>{sums, sums, {}, {}, share.rows, share.columns}.write(
        core, thread);
  }
};

}  // namespace rocsmith

// Defines the kernel `name`, with registers for at least `waves` on each SIMD. The other arguments
// spell a `Gemm<...>` or a `Matmul<...>`.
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
