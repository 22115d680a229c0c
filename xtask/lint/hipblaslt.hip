// The same for hipBLASLt's templates: each form, and each kind of helper kernel.
#include "hipblaslt/matmul.hpp"

using namespace rocsmith;
using namespace rocsmith::hipblaslt;

template <Form Kind>
using Half = Matmul<f16, f16, f32, Op::N, Op::N, Kind,
                    MatrixCore<Wmma<f16, f32>, 2, 2, 2, 1, 32, 1, 8, 32, 2>>;

ROCSMITH_GEMM(forward, 1, Half<Form::Forward>)
ROCSMITH_GEMM(vectorScales, 1, Half<Form::VectorScales>)
ROCSMITH_GEMM(auxiliary, 1, Half<Form::Auxiliary>)
ROCSMITH_GEMM(amax, 1, Half<Form::Amax>)
ROCSMITH_GEMM(activationGradient, 1, Half<Form::ActivationGradient>)
ROCSMITH_GEMM(biasGradient, 1, Half<Form::BiasGradientOfB>)
ROCSMITH_GEMM(grouped, 1, Half<Form::Grouped>)
ROCSMITH_REDUCE(finishParts, FinishParts<SaturatingI8, i32, Form::Forward, kBiasF32, 4>)
ROCSMITH_GEMM(sumRows, 1, SumRows<kBiasBf16, 8, 256>)
