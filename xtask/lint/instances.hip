// clang-tidy sees little of a template until it is instantiated. These take each core, source,
// schedule, walk, batch mode and kind of number.
#include "gemm.hpp"

using namespace rocsmith;

ROCSMITH_GEMM(
    real, 1,
    Gemm<f32, f32, f32, Op::N, Op::T, Change::None, Batch::Strided, OneJob, BandsOfColumns, 4,
         NearSource, VectorCore<f32, f32, 16, 8, 4, 4, 8, 2, 1, 16, 1>>)
ROCSMITH_GEMM(complex, 1,
              Gemm<c64, c64, c64, Op::C, Op::N, Change::None, Batch::Pointers, Persistent, Plain, 1,
                   FarSource, VectorCore<c64, c64, 8, 8, 2, 2, 4, 2, 1, 16, 1>>)
ROCSMITH_GEMM(integer, 1,
              Gemm<i8, i32, i32, Op::T, Op::N, Change::None, Batch::Strided, OneJob, BandsOfRows<3>,
                   1, FarSource, VectorCore<i8, i32, 8, 8, 2, 2, 16, 1, 4, 0, 1>>)
ROCSMITH_GEMM(matrix, 1,
              Gemm<f16, f16, f32, Op::N, Op::N, Change::RoundTiesToZero, Batch::Pointers, OneJob,
                   Plain, 1, NearSource, MatrixCore<Wmma<bf16, f32>, 2, 2, 2, 1, 32, 1, 8, 32, 2>>)
ROCSMITH_REDUCE(reduce, Reduce<bf16, f32, Batch::Pointers, 2>)
ROCSMITH_CU_GEMM(paired, 1,
                 Gemm<c32, c32, c32, Op::N, Op::C, Change::None, Batch::Strided, OneJob, Plain, 1,
                      NearSource, VectorCore<c32, c32, 8, 8, 2, 2, 4, 2, 1, 16, 1>, Overlapped<2>>)
ROCSMITH_GEMM(
    overlapped, 1,
    Gemm<f16, f16, f32, Op::T, Op::N, Change::None, Batch::Strided, OneJob, Plain, 1, NearSource,
         MatrixCore<Wmma<f16, f32>, 2, 2, 1, 1, 32, 1, 8, 32, 1>, Overlapped<1>>)
