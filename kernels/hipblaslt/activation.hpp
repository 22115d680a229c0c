// hipBLASLt's activations. Its GELU is the approximation with tanh.
#pragma once

#include "arguments.hpp"

namespace rocsmith::hipblaslt {

// GELU(x) is x * sigmoid(kGeluLinear * x + kGeluCubic * x^3).
constexpr f32 kGeluLinear = 2 * 0.7978845608F;
constexpr f32 kGeluCubic = kGeluLinear * 0.044715F;

ROCSMITH_INLINE f32 sigmoid(f32 x) {
  constexpr f32 log2OfE = 1.44269504F;
  return __builtin_amdgcn_rcpf(1 + __builtin_amdgcn_exp2f(-log2OfE * x));
}

ROCSMITH_INLINE f32 geluDerivative(f32 x) {
  const f32 gate = sigmoid(x * (kGeluLinear + (kGeluCubic * x * x)));
  return gate + (x * gate * (1 - gate) * (kGeluLinear + (3 * kGeluCubic * x * x)));
}

// Calls `action(value, g, e)` for row `e` of each column `g`.
template <u32 Rows, class Compute, u32 Columns, u32 Run, class Action>
ROCSMITH_INLINE void forEach(Compute (&sums)[Columns][Run], Action action) {
#pragma unroll
  for (u32 g = 0; g < Columns; ++g)
#pragma unroll
    for (u32 e = 0; e < Rows; ++e) action(sums[g][e], g, e);
}

// The five functions are two formulas, which keeps a kernel small. Only f32 has the smooth ones.
template <u32 Rows, class Compute, class Sums>
ROCSMITH_INLINE void activate(Activation<Compute> activation, Sums& sums) {
  const Function function = activation.function;
  if (function == kIdentity) return;
  if (function == kRelu || function == kClamp) {
    const Compute low = function == kClamp ? activation.low : 0;
    const Compute high = activation.high;
    forEach<Rows>(sums, [&](Compute& x, u32 /*g*/, u32 /*e*/) {
      if (function == kClamp) x = __builtin_elementwise_min(x, high);
      x = __builtin_elementwise_max(x, low);
    });
  } else if constexpr (__is_same(Compute, f32)) {
    const f32 linear = function == kGelu ? kGeluLinear : 1;
    forEach<Rows>(sums, [&](f32& x, u32 /*g*/, u32 /*e*/) {
      const f32 cubic = function == kGelu ? kGeluCubic * x : 0;
      x = (function == kSigmoid ? 1 : x) * sigmoid(x * (linear + (cubic * x)));
    });
  }
}

}  // namespace rocsmith::hipblaslt
