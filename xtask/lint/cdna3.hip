// The same for what only CDNA 3 has: rocBLAS's 8-bit floats, stochastic rounding, and xf32.
#include "gemm.hpp"

using namespace rocsmith;

ROCSMITH_GEMM(
    stochastic, 1,
    Gemm<i8, Stochastic<bf8>, f32, Op::T, Op::N, Change::None, Batch::Strided, OneJob, Plain, 1,
         NearSource, MatrixCore<MfmaFloat8<fp8, bf8, 32, 16>, 2, 2, 1, 1, 32, 1, 16, 16, 1>>)
ROCSMITH_GEMM(xf32, 1,
              Gemm<f32, f32, f32, Op::N, Op::T, Change::None, Batch::Strided, OneJob, Plain, 1,
                   NearSource, MatrixCore<Mfma<f32, f32, 16, 8>, 2, 2, 1, 1, 32, 1, 4, 16, 1>>)
