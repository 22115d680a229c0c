// hipBLASLt's steps of an `Epilogue`. With all of them:
//
//   E = alpha * alphaVector * scaleA * scaleB * op(A) * op(B) + beta * scaleC * C + bias
//   D = scaleD * activation(E)
#pragma once

#include "../epilogue.hpp"
#include "activation.hpp"

namespace rocsmith::hipblaslt {

// A scale that is the same in every lane.
ROCSMITH_INLINE f32 scaleAt(u64 address) {
  return address == 0 ? 1 : *(const __attribute__((address_space(4))) f32*)address;
}

template <class Out, class Compute, Form Kind>
struct Steps {
  // Where the tile starts in D, and how many of its columns are within D.
  Tile origin;
  u32 batch, columns;
  u64 alphaVector;
  Activation<Compute> activation;
  Scales scales{};
  u64 bias = 0;
  BiasLayout biasLayout{};
  // The tile's parts of E, and of the copy of D from which a bias gradient is taken.
  Panel e{}, copy{};
  // The largest magnitude so far.
  f32* amax = nullptr;

  ROCSMITH_INLINE Compute scaledAlpha(Compute alpha) const {
    if constexpr (kHasScales<Compute, Kind> && Kind != Form::VectorScales)
      return alpha * scaleAt(scales.a) * scaleAt(scales.b);
    return alpha;
  }

  ROCSMITH_INLINE Compute scaledBeta(Compute beta) const {
    if constexpr (kHasScales<Compute, Kind>) return beta == 0 ? 0 : beta * scaleAt(scales.c);
    return beta;
  }

  template <u32 Rows, class Sums, class ColumnOf>
  ROCSMITH_INLINE void before(Sums& sums, u32 row, ColumnOf columnOf) const {
    if (alphaVector != 0) scaleRows<Rows>(sums, alphaVector, row);
    if constexpr (Kind == Form::VectorScales) {
      if (scales.a != 0) scaleRows<Rows>(sums, scales.a, row);
      if (scales.b == 0) return;
      eachColumn(sums, columnOf, [&](auto& values, u32 column) {
        const f32 scale = along<f32, 1>(scales.b, u64(origin.column) + column).at[0];
#pragma unroll
        for (u32 e = 0; e < Rows; ++e) values[e] *= scale;
      });
    }
  }

  template <u32 Rows, class Sums, class ColumnOf>
  ROCSMITH_INLINE void after(Sums& sums, u32 row, ColumnOf columnOf) const {
    if constexpr (Kind == Form::ActivationGradient) {
      eachColumn(sums, columnOf, [&](auto& values, u32 column) {
        const auto inputs = load<Array<Out, Rows>>(place<Out>(e, row, column));
#pragma unroll
        for (u32 i = 0; i < Rows; ++i) values[i] *= geluDerivative(convert<f32>(inputs.at[i]));
        if (bias != 0) storeRun<f32, Rows>(place<f32>(copy, row, column), values);
      });
    } else if constexpr (Kind != Form::BiasGradientOfA && Kind != Form::BiasGradientOfB) {
      if constexpr (kHasBias<Compute>) addBias<Rows>(sums, row);
      if constexpr (Kind == Form::Auxiliary) {
        eachColumn(sums, columnOf, [&](auto& values, u32 column) {
          storeRun<Out, Rows>(place<Out>(e, row, column), values);
        });
      }
      activate<Rows>(activation, sums);
    }
    if constexpr (Kind == Form::Amax) {
      eachColumn(sums, columnOf, [&](auto& values, u32 /*column*/) {
#pragma unroll
        for (u32 i = 0; i < Rows; ++i) *amax = __builtin_fmaxf(*amax, __builtin_fabsf(values[i]));
      });
    }
    if constexpr (kHasScales<Compute, Kind>) {
      if (scales.d == 0) return;
      const f32 scale = scaleAt(scales.d);
      forEach<Rows>(sums, [&](f32& x, u32 /*g*/, u32 /*e*/) { x *= scale; });
    }
  }

 private:
  // Calls `action(values, column)` for each column that is within D.
  template <u32 Columns, u32 Run, class ColumnOf, class Action>
  ROCSMITH_INLINE void eachColumn(Compute (&sums)[Columns][Run], ColumnOf columnOf,
                                  Action action) const {
#pragma unroll
    for (u32 g = 0; g < Columns; ++g)
      if (columnOf(g) < columns) action(sums[g], columnOf(g));
  }

  template <class Element>
  ROCSMITH_INLINE static GlobalBytes place(Panel panel, u32 row, u32 column) {
    return panel.start + (((u64(column) * panel.stride) + row) * sizeof(Element));
  }

  template <class Element, u32 Rows>
  ROCSMITH_INLINE static void storeRun(GlobalBytes address, const Compute* values) {
    Array<Element, Rows> run;
#pragma unroll
    for (u32 i = 0; i < Rows; ++i) run.at[i] = convert<Element>(values[i]);
    store(address, run);
  }

  // The elements of a vector from `first` on.
  template <class Element, u32 Count>
  ROCSMITH_INLINE static Array<Compute, Count> along(u64 vector, u64 first) {
    const auto run = load<Array<Element, Count>>(GlobalBytes(vector) + (first * sizeof(Element)));
    Array<Compute, Count> values;
#pragma unroll
    for (u32 i = 0; i < Count; ++i) values.at[i] = convert<Compute>(run.at[i]);
    return values;
  }

  template <u32 Rows, class Sums>
  ROCSMITH_INLINE void scaleRows(Sums& sums, u64 vector, u32 row) const {
    const auto scale = along<Compute, Rows>(vector, origin.row + row);
    forEach<Rows>(sums, [&](Compute& x, u32 /*g*/, u32 e) { x = times(x, scale.at[e]); });
  }

  template <u32 Rows, class Sums>
  ROCSMITH_INLINE void addBias(Sums& sums, u32 row) const {
    if (bias == 0) return;
    const u64 first = (u64(batch) * biasLayout.batchStride) + origin.row + row;
    Array<f32, Rows> values;
    if (biasLayout.type == kBiasF16)
      values = along<f16, Rows>(bias, first);
    else if (biasLayout.type == kBiasBf16)
      values = along<bf16, Rows>(bias, first);
    else
      values = along<f32, Rows>(bias, first);
    forEach<Rows>(sums, [&](f32& x, u32 /*g*/, u32 e) { x += values.at[e]; });
  }
};

}  // namespace rocsmith::hipblaslt
