// RDNA 3 and 4 issue two products of f32 as one instruction, if their first factors are in
// different banks of registers, and so are their second factors, and their sums. Neighbouring
// registers are in different banks, and one read of LDS puts neighbouring lines into those. So
// products are paired that share neither a row nor a column, and their sums are asked for as one
// wide value.
//
// The compiler does the pairing, so a pair that it cannot make is only slower.
#pragma once

#include "numbers.hpp"

namespace rocsmith {

#if defined(__GFX11__) || defined(__GFX12__)
template <class In>
constexpr bool kDualIssue = __is_same(In, f32) || __is_same(In, c32);
#else
template <class In>
constexpr bool kDualIssue = false;
#endif

// Adds the product of each of `rows` and each of `columns` to `sum(row, column)`. An odd row takes
// the columns in pairs that are swapped.
template <u32 Rows, u32 Columns, class Sum>
ROCSMITH_INLINE void multiplyInPairs(Array<f32, Rows> rows, Array<f32, Columns> columns, Sum sum) {
#pragma unroll
  for (u32 turn = 0; turn < Columns; ++turn)
#pragma unroll
    for (u32 i = 0; i < Rows; ++i) {
      const u32 j = turn ^ (i % 2);
      sum(i, j) = multiplyAdd(rows.at[i], columns.at[j], sum(i, j));
    }
}

// The real part of one row's sum goes with the imaginary part of its neighbour's.
template <u32 Rows, u32 Columns, class Sum>
ROCSMITH_INLINE void multiplyInPairs(Array<c32, Rows> rows, Array<c32, Columns> columns, Sum sum) {
#pragma unroll
  for (u32 j = 0; j < Columns; ++j) {
    const c32 column = columns.at[j];
    // A pair cannot negate a factor, so the column is multiplied by i beforehand.
    // The statement hides that from the compiler, which may still share it between slices.
    // NOLINTNEXTLINE(misc-const-correctness): the statement may change it.
    Vector<f32, 2> turned{-column.im, column.re};
    asm("" : "+v"(turned));
#pragma unroll
    for (u32 i = 0; i < Rows; ++i) {
      sum(i, j).re = multiplyAdd(rows.at[i].re, column.re, sum(i, j).re);
      sum(i ^ 1, j).im = multiplyAdd(rows.at[i ^ 1].re, column.im, sum(i ^ 1, j).im);
    }
#pragma unroll
    for (u32 i = 0; i < Rows; ++i) {
      sum(i, j).re = multiplyAdd(rows.at[i].im, turned.x, sum(i, j).re);
      sum(i ^ 1, j).im = multiplyAdd(rows.at[i ^ 1].im, turned.y, sum(i ^ 1, j).im);
    }
  }
}

// Gives `sum(i, j)` a register beside that of the sum which is issued with it.
template <class Sum>
ROCSMITH_INLINE void pairUp(u32 i, u32 j, Sum sum) {
  if constexpr (__is_same(decltype(sum(i, j)), c32))
    needNow(Vector<f32, 2>{sum(i, j).re, sum(i ^ 1, j).im});
  else if (i % 2 == 0)
    needNow(Vector<f32, 2>{sum(i, j), sum(i + 1, j ^ 1)});
}

}  // namespace rocsmith
