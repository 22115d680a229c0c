// clang-tidy sees little of a template until it is instantiated. These take each core, batch mode,
// width of offset and kind of number.
#include "gemm.hpp"

using namespace rocsmith;

ROCSMITH_GEMM(real, Gemm<f32, f32, f32, Op::N, Op::T, Batch::Strided, u32,
                         VectorCore<f32, f32, 16, 8, 4, 4, 8, 2, 1>>)
ROCSMITH_GEMM(complex, Gemm<c64, c64, c64, Op::C, Op::N, Batch::Pointers, u64,
                            VectorCore<c64, c64, 8, 8, 2, 2, 4, 2, 1>>)
ROCSMITH_GEMM(integer, Gemm<i8, i32, i32, Op::T, Op::N, Batch::Strided, u64,
                            VectorCore<i8, i32, 8, 8, 2, 2, 16, 1, 4>>)
ROCSMITH_GEMM(
    matrix,
    Gemm<bf16, bf16, f32, Op::N, Op::N, Batch::Pointers, u32, WmmaCore<bf16, f32, 2, 2, 2, 1, 32>>)
