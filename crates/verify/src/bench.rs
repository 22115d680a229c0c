//! Measures the kernel that rocBLAS would pick for a size.

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Call, ProblemType};
use serde::Serialize;

use crate::gpu::Session;
use crate::smoke::{Case, Trial};
use crate::{Library, Runner};

/// The most elements in one matrix. The CPU reference holds each in 16 bytes.
const MAX_ELEMENTS: u64 = 1 << 26;

/// One GEMM whose result was right.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Measurement {
    /// The kernel that rocBLAS picks.
    pub kernel: String,
    /// Wave instructions executed, on the simulator.
    pub instructions: Option<u64>,
    /// The mean time of one GEMM, on hardware.
    pub microseconds: Option<f64>,
}

impl Library<'_> {
    /// Runs `problem` at `size` (M, N and K, none of them zero), checks it, and measures it.
    pub fn measure(
        &self,
        runner: &Runner<'_>,
        problem: ProblemType,
        size: [u32; 3],
    ) -> Result<Measurement> {
        let [m, n, k] = size.map(u64::from);
        if ![m * n, m * k, n * k].iter().all(|count| (1..=MAX_ELEMENTS).contains(count)) {
            return Err(Error::bad_input(format!("cannot measure the size {m}x{n}x{k}"))
                .reason(format!("each matrix must have 1 to {MAX_ELEMENTS} elements")));
        }
        let (shard, solution) =
            self.folder.select(&Call::new(problem, size, 1)).ok_or_else(|| {
                Error::failed(format!("rocBLAS finds no solution for {problem} at {m}x{n}x{k}"))
            })?;
        let trial = Trial { library: self, shard, solution, problem, case: Case::plain(size) };
        let simulated = matches!(runner, Runner::Simulator { .. });
        let threads = self.engine.config().jobs.get();
        let cost = Session::new(self, runner).with_gpu(threads, |gpu| trial.run(gpu, true))?.cost;
        Ok(Measurement {
            kernel: solution.name.clone(),
            instructions: simulated.then_some(cost.instructions),
            microseconds: (!simulated).then_some(cost.microseconds),
        })
    }
}
