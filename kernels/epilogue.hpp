// Writes a tile of D = alpha * sums + beta * C from a core's registers.
//
// Unrolling this over a whole register tile would be most of a kernel's size and compile time.
// So it is a loop, and each pass copies one group of sums out of the tile.
#pragma once

#include "buffer.hpp"
#include "numbers.hpp"

namespace rocsmith {

// The part of C or D that belongs to one workgroup.
struct Panel {
  GlobalBytes start;
  u32 stride;
};

// Further steps of an epilogue, before C is added and after. Each changes the values in the first
// `Rows` rows of `sums`, whose first is `row` of the tile. `sums[g]` is in column `columnOf(g)`,
// which may be beyond the matrix.
struct NoSteps {
  template <u32 Rows, class Sums, class ColumnOf>
  ROCSMITH_INLINE void before(Sums& /*sums*/, u32 /*row*/, ColumnOf /*columnOf*/) const {}
  template <u32 Rows, class Sums, class ColumnOf>
  ROCSMITH_INLINE void after(Sums& /*sums*/, u32 /*row*/, ColumnOf /*columnOf*/) const {}
};

// Without `Scaled`, the sums are written as they are, and C is not read.
template <class Out, class Compute, class Core, bool Scaled, class Steps = NoSteps>
struct Epilogue {
  Panel d, c;
  Compute alpha, beta;
  // How much of the tile is within the matrix.
  u32 rows, columns;
  Steps steps{};

  ROCSMITH_INLINE void write(const Core& core, u32 thread) const {
    const u32 firstRow = Core::firstRow(thread);
    const u32 firstColumn = Core::firstColumn(thread);
    // A buffer takes offsets of 32 bits.
    const bool near = most(d.stride, c.stride) < ~0U / sizeof(Out) / Core::LayoutB::kLines;
#pragma nounroll
    for (u32 number = 0; number < kGroups; ++number) {
      Group group;
      copy<0, kGroups>(core, number, group);
      group.row += firstRow;
      group.column += firstColumn;
      if (group.column >= columns) continue;
      if (!near)
        writeFar(group);
      else if (group.row + Core::kRun <= rows)
        writeRows<Core::kRun>(group);
      else if constexpr (Core::kRun > 1)
        writeCutRun(group);
    }
  }

 private:
  // A group is one run of rows, in a few columns.
  // It has about eight sums, since each takes two or three registers on its way out.
  static constexpr u32 kFewColumns = most(32 / most(sizeof(Compute), 4) / Core::kRun, 1);
  static constexpr u32 kColumns =
      Core::kColumns < 2 * kFewColumns ? Core::kColumns : powerOfTwoIn(Core::kColumns, kFewColumns);
  static constexpr u32 kRuns = Core::kRows / Core::kRun;
  static constexpr u32 kGroups = kRuns * Core::kColumns / kColumns;

  struct Group {
    u32 row, column;
    Compute sums[kColumns][Core::kRun];
  };

  ROCSMITH_INLINE bool readsC() const { return Scaled && !isZero(beta); }

  // Registers cannot be indexed, so a tree of uniform branches finds the group.
  template <u32 Low, u32 High>
  ROCSMITH_INLINE void copy(const Core& core, u32 number, Group& group) const {
    if constexpr (High - Low == 1) {
      constexpr u32 i = Low % kRuns * Core::kRun;
      constexpr u32 j = Low / kRuns * kColumns;
      group.row = Core::row(i);
      group.column = Core::column(j);
      const Compute factor = Scaled && kGroups > 1 ? afresh(alpha) : alpha;
#pragma unroll
      for (u32 g = 0; g < kColumns; ++g)
#pragma unroll
        for (u32 e = 0; e < Core::kRun; ++e) {
          const Compute sum = core.sum(i + e, j + g);
          group.sums[g][e] = Scaled ? times(factor, sum) : sum;
        }
      // Keeps the branches: as selects they would touch every register in each pass.
      asm volatile("; group %0" ::"n"(Low));
    } else if (constexpr u32 middle = (Low + High) / 2; number < middle) {
      copy<Low, middle>(core, number, group);
    } else {
      copy<middle, High>(core, number, group);
    }
  }

  // Columns beyond the matrix fall outside the buffer.
  class Cursor {
   public:
    ROCSMITH_INLINE Cursor(const Epilogue& tile, Panel panel, const Group& group)
        : pitch_(panel.stride * sizeof(Out)),
          buffer_(panel.start, ((tile.columns - 1) * pitch_) + (tile.rows * sizeof(Out))),
          first_((group.column * pitch_) + (group.row * sizeof(Out))) {}

    template <class T>
    ROCSMITH_INLINE T load(u32 g) const {
      return buffer_.load<T>(first_ + (Core::column(g) * pitch_));
    }
    template <class T>
    ROCSMITH_INLINE void store(u32 g, T value) const {
      buffer_.store(first_ + (Core::column(g) * pitch_), value);
    }

   private:
    u32 pitch_;
    Buffer buffer_;
    u32 first_;
  };

  // The first `Count` rows of the group.
  template <u32 Count>
  ROCSMITH_INLINE void writeRows(Group& group) const {
    using Run = Array<Out, Count>;
    const auto columnOf = [first = group.column](u32 g) { return first + Core::column(g); };
    steps.template before<Count>(group.sums, group.row, columnOf);
    if (readsC()) {
      const Cursor from(*this, c, group);
      Run old[kColumns];
#pragma unroll
      for (u32 g = 0; g < kColumns; ++g) old[g] = from.template load<Run>(g);
#pragma unroll
      for (u32 g = 0; g < kColumns; ++g)
#pragma unroll
        for (u32 e = 0; e < Count; ++e)
          group.sums[g][e] = multiplyAdd(beta, convert<Compute>(old[g].at[e]), group.sums[g][e]);
    }
    steps.template after<Count>(group.sums, group.row, columnOf);
    const Cursor to(*this, d, group);
#pragma unroll
    for (u32 g = 0; g < kColumns; ++g) {
      Run run;
#pragma unroll
      for (u32 e = 0; e < Count; ++e) run.at[e] = convert<Out>(group.sums[g][e]);
      to.store(g, run);
    }
  }

  // For the run that the last row of the matrix is in.
  ROCSMITH_INLINE void writeCutRun(Group& group) const {
#pragma nounroll
    for (; group.row < rows; ++group.row) {
      writeRows<1>(group);
      if constexpr (Core::kRun == 2) break;
#pragma unroll
      for (u32 g = 0; g < kColumns; ++g)
#pragma unroll
        for (u32 e = 2; e < Core::kRun; ++e) group.sums[g][e - 2] = group.sums[g][e - 1];
    }
  }

  // One value at a time, for leading dimensions of millions.
  ROCSMITH_INLINE void writeFar(Group& group) const {
#pragma nounroll
    for (u32 next = 0; next < kColumns * Core::kRun; ++next) {
      const u32 s = afresh(next);
      const u32 row = group.row + (s % Core::kRun);
      const u32 column = group.column + Core::column(s / Core::kRun);
      const auto address = [&](Panel panel) {
        return panel.start + (((u64(column) * panel.stride) + row) * sizeof(Out));
      };
      if (row < rows && column < columns) {
        Compute one[1][1] = {{group.sums[0][0]}};
        Compute& value = one[0][0];
        const auto columnOf = [column](u32 /*g*/) { return column; };
        steps.template before<1>(one, row, columnOf);
        if (readsC()) value = multiplyAdd(beta, convert<Compute>(load<Out>(address(c))), value);
        steps.template after<1>(one, row, columnOf);
        store(address(d), convert<Out>(value));
      }
#pragma unroll
      for (u32 i = 1; i < kColumns * Core::kRun; ++i)
        group.sums[(i - 1) / Core::kRun][(i - 1) % Core::kRun] =
            group.sums[i / Core::kRun][i % Core::kRun];
    }
  }
};

}  // namespace rocsmith
