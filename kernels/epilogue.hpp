// Writes D = alpha * sums + beta * C from a core's registers.
//
// Unrolling this over a whole register tile would be most of a kernel's size and compile time.
// So it is a loop, and each pass copies one group of sums out of the tile.
#pragma once

#include "operand.hpp"

namespace rocsmith {

template <class Out, class Compute, class Core>
struct Epilogue {
  GlobalBytes d, c;
  u32 strideD, strideC;
  Compute alpha, beta;
  Window rows, columns;

  ROCSMITH_INLINE void write(const Core& core) const {
#pragma nounroll
    for (u32 first = 0; first < Core::kColumns; first += kColumns) {
      if (rows.beyond(core.row(0)) || columns.beyond(core.column(first))) continue;
      Group sums;
      copyGroup<0, Core::kColumns>(core, first, sums);
      if (rows.inPlace(core.row(Core::kRows - 1)) &&
          columns.inPlace(core.column(first + kColumns - 1)))
        writeRuns(core, first, sums);
      else
        writeOneByOne(core, first, sums);
    }
  }

 private:
  // A group is a few whole columns of the register tile.
  static constexpr u32 kColumns = powerOfTwoIn(Core::kColumns, 2 * Core::kRun / Core::kRows);
  static constexpr u32 kSums = Core::kRows * kColumns;
  using Group = Compute[kSums];
  using Run = Array<Out, Core::kRun>;

  // Registers cannot be indexed, so a tree of uniform branches finds the group.
  template <u32 Low, u32 High>
  ROCSMITH_INLINE static void copyGroup(const Core& core, u32 first, Group& sums) {
    if constexpr (High - Low == kColumns) {
#pragma unroll
      for (u32 s = 0; s < kSums; ++s) sums[s] = core.sum(s % Core::kRows, Low + (s / Core::kRows));
      // Keeps the branches: as selects they would touch every register in each pass.
      asm volatile("; group %0" ::"n"(Low));
    } else {
      constexpr u32 middle = Low + ((High - Low) / kColumns / 2 * kColumns);
      if (first < middle)
        copyGroup<Low, middle>(core, first, sums);
      else
        copyGroup<middle, High>(core, first, sums);
    }
  }

  ROCSMITH_INLINE static u64 offset(u32 row, u32 column, u32 stride) {
    return ((u64(column) * stride) + row) * sizeof(Out);
  }

  ROCSMITH_INLINE u64 runOffset(const Core& core, u32 first, u32 s, u32 stride) const {
    return offset(rows.origin() + core.row(0),
                  columns.origin() + core.column(first + (s / Core::kRows)), stride) +
           ((core.row(s % Core::kRows) - core.row(0)) * sizeof(Out));
  }

  ROCSMITH_INLINE void writeRuns(const Core& core, u32 first, Group& sums) const {
#pragma unroll
    for (u32 s = 0; s < kSums; ++s) sums[s] = times(alpha, sums[s]);
    if (!isZero(beta)) {
#pragma unroll
      for (u32 s = 0; s < kSums; s += Core::kRun) {
        const Run old = load<Run>(c + runOffset(core, first, s, strideC));
#pragma unroll
        for (u32 e = 0; e < Core::kRun; ++e)
          sums[s + e] = multiplyAdd(beta, convert<Compute>(old.at[e]), sums[s + e]);
      }
    }
#pragma unroll
    for (u32 s = 0; s < kSums; s += Core::kRun) {
      Run run;
#pragma unroll
      for (u32 e = 0; e < Core::kRun; ++e) run.at[e] = convert<Out>(sums[s + e]);
      store(d + runOffset(core, first, s, strideD), run);
    }
  }

  // For a group at the edge of the matrix.
  ROCSMITH_INLINE void writeOneByOne(const Core& core, u32 first, Group& sums) const {
#pragma nounroll
    for (u32 s = 0; s < kSums; ++s) {
      const u32 i = core.row(s % Core::kRows);
      const u32 j = core.column(first + (s / Core::kRows));
      if (rows.owns(i) && columns.owns(j)) {
        const u32 row = rows.source(i);
        const u32 column = columns.source(j);
        Compute value = times(alpha, sums[0]);
        if (!isZero(beta)) {
          const Out old = load<Out>(c + offset(row, column, strideC));
          value = multiplyAdd(beta, convert<Compute>(old), value);
        }
        store(d + offset(row, column, strideD), convert<Out>(value));
      }
#pragma unroll
      for (u32 next = 1; next < kSums; ++next) sums[next - 1] = sums[next];
    }
  }
};

}  // namespace rocsmith
