// The argument blocks that hipBLASLt 1.2 builds for the solutions in
// crates/hipblaslt/src/plan/solution.rs. It packs them with no padding.
#pragma once

#include "../arguments.hpp"

namespace rocsmith::hipblaslt {

// What a kernel does beyond scalar scales, a vector of alpha, a bias and an activation.
enum class Form : u8 {
  Forward,
  // A has a scale for each row of D, and B one for each column.
  VectorScales,
  // It writes E: the values before their activation.
  Auxiliary,
  // It finds the largest magnitude in D, before D's scale.
  Amax,
  // It multiplies by the activation's derivative at E. The sums of D's rows are the bias gradient.
  ActivationGradient,
  // It writes the sum of each line of A, or of B, to the bias.
  BiasGradientOfA,
  BiasGradientOfB,
  // One launch solves several problems.
  Grouped,
};

template <class Compute>
constexpr bool kHasBias = __is_same(Compute, f32);
template <class Compute, Form Kind>
constexpr bool kHasScales = __is_same(Compute, f32) && Kind != Form::Grouped;

// The numbers by which hipBLASLt names the type of a bias, and an activation.
enum BiasType : u32 { kBiasF32 = 0, kBiasF16 = 4, kBiasBf16 = 7 };  // NOLINT(performance-enum-size)
enum Function : u32 {                                               // NOLINT(performance-enum-size)
  kIdentity = 0,
  kGelu = 3,
  kRelu = 5,
  kSigmoid = 6,
  kSilu = 10,
  kClamp = 12,
};

#pragma pack(push, 4)

// Every address of an epilogue may be null, which leaves that step out.
struct Scales {
  u64 a, b, c, d;
};

struct BiasLayout {
  BiasType type;
  u32 batchStride;
};

struct MatrixE {
  u64 address;
  Strides strides;
};

template <class Compute>
struct Activation {
  // The bounds of a clamp.
  Compute low, high;
  Function function;
};

// `words` are zero between launches, and each kernel must leave them so.
struct AmaxAddresses {
  u64 result, workspace, words;
};

// One GEMM. An array with no element is an argument that this form lacks.
template <class Compute, Form Kind>
struct Problem {
  static constexpr bool kIsActivationGradient = Kind == Form::ActivationGradient;

  u32 m, n, batches, k;
  u64 addresses[4];
  Strides strides[4];
  Compute alpha, beta;
  Scales scales[kHasScales<Compute, Kind> ? 1 : 0];
  u64 alphaVector;
  // With an activation's gradient, this is a workspace for a copy of D in f32.
  u64 bias[kHasBias<Compute> ? 1 : 0];
  BiasLayout biasLayout[kHasBias<Compute> && !kIsActivationGradient ? 1 : 0];
  MatrixE e[Kind == Form::Auxiliary || kIsActivationGradient ? 1 : 0];
  Activation<Compute> activation;
  AmaxAddresses amax[Kind == Form::Amax ? 1 : 0];

  template <Matrix Which, class Element>
  ROCSMITH_INLINE GlobalBytes matrix(u32 batch) const {
    return batchStart<Element, Batch::Strided>(addresses[Which], 0, strides[Which], batch);
  }

  // When K is split, this stands in for D.
  ROCSMITH_INLINE GlobalBytes workspace() const { return GlobalBytes(addresses[kD]); }
};

// What comes first in each launch. A caller can tune the parts and the band.
struct Header {
  u32 problemsWord, partsWord, bandWord;
  // How many there are along x.
  u32 workgroups;

  ROCSMITH_INLINE u32 problems() const { return problemsWord & 0x3fffffff; }
  // Whether the problems of a group are `UsersProblem`s.
  ROCSMITH_INLINE bool areUsers() const { return problemsWord >> 30 == 2; }
  ROCSMITH_INLINE u32 parts() const { return most(partsWord & 0x3fff, 1); }
  ROCSMITH_INLINE i32 band() const { return short(bandWord); }
};

template <class Compute, Form Kind>
struct SingleArguments {
  Header header;
  Problem<Compute, Kind> problem;
};

// `problems` leads to a word for each problem and then their `Problem`s, or else to
// `UsersProblem`s.
struct GroupArguments {
  Header header;
  u64 problems;
};

// `hipblaslt_ext::UserArguments`, which a program can change on the GPU.
struct UsersProblem {
  u32 m, n, batches, k;
  u64 addresses[4];
  Strides strides[4];
  f32 alpha[4], beta[4];
  Scales scales;
  u64 alphaVector, bias;
  BiasLayout biasLayout;
  MatrixE e;
  Activation<f32> activation;
};

// For the kernel that adds up the parts of a split K.
template <class Compute>
struct PartsArguments {
  u64 d, workspace, c;
  u64 bias[kHasBias<Compute> ? 1 : 0];
  Scales scales[kHasScales<Compute, Form::Forward> ? 1 : 0];
  u64 alphaVector;
  Compute alpha, beta;
  Activation<Compute> activation;
  Strides stridesD, stridesWorkspace, stridesC;
  u32 biasStride[kHasBias<Compute> ? 1 : 0];
  u32 m, n, batches, parts;
};

// For the kernel that adds up the rows of a copy of D.
struct RowSumArguments {
  u64 copy, bias;
  u32 m, n, stride;
};

#pragma pack(pop)

}  // namespace rocsmith::hipblaslt
