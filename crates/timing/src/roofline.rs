//! The least time in which a device could do a GEMM, whatever the kernel.

use rocsmith_formats::tensile::{Call, DataType};

use crate::constants::{Constant, Constants};
use crate::gpu::Gpu;

const MIB: f64 = 1024.0 * 1024.0;

impl Gpu {
    /// The most floating-point or integer operations on elements of type `input` in a cycle.
    pub fn peak_operations_per_cycle(&self, input: DataType) -> f64 {
        let architecture = &self.architecture;
        let [f32, f16, bf16, int8] = architecture.peak;
        let each = match input {
            DataType::Float | DataType::ComplexFloat | DataType::Int32 => f32,
            DataType::Double | DataType::ComplexDouble => match architecture.cdna {
                2 | 3 => 256.0,
                _ => 128.0 / self.f64_slowdown(),
            },
            DataType::Half => f16,
            DataType::BFloat16 => bf16,
            DataType::XFloat32 => f16 / 2.0,
            DataType::Int8
            | DataType::Int8x4
            | DataType::Float8
            | DataType::BFloat8
            | DataType::Float8BFloat8
            | DataType::BFloat8Float8 => int8,
        };
        each * f64::from(self.device.compute_units)
    }

    /// The microseconds of `call` at the peak rate of arithmetic, or of reading A and B and writing D
    /// once, whichever is longer. What the caches can hold need not come from memory.
    pub(crate) fn least_microseconds(&self, call: &Call, constants: &Constants) -> f64 {
        let megahertz = self.peak_megahertz() * constants[Constant::Clock].max(1.0);
        let peak = self.peak_operations_per_cycle(call.problem.types.input) * megahertz;
        let [a, b, _, d] = call.matrix_bytes().map(|bytes| bytes as f64);
        let uncached = a + b + d - (self.l2_mib() + self.l3_mib()) * MIB;
        (call.operations() / peak).max(uncached / self.memory_bytes_per_microsecond())
    }
}
