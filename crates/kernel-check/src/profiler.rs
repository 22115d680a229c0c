//! Times solutions of the caller's choice on a GPU, for tuning.

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Batching, Call, ScalarValue, Shard, Solution, workspace_bytes};

use crate::gpu::{Gpu, Purpose, Runner, Session};
use crate::library::Library;
use crate::smoke::{C, D};

/// How much of a matrix is written at a time.
const CHUNK: u64 = 1 << 20;

/// Runs any kernel of a library, whether or not rocBLAS would select it.
pub struct Profiler<'a> {
    library: &'a Library<'a>,
    session: Session<'a>,
}

impl<'a> Profiler<'a> {
    /// Threads may share it, and with it what has been decoded.
    pub fn new(library: &'a Library<'a>, runner: &'a Runner<'a>) -> Self {
        Self { library, session: Session::new(library, runner) }
    }

    /// The mean microseconds that `solution` takes on a GPU. The result is not checked: at sizes
    /// worth timing, the CPU would take minutes.
    pub fn time(&self, solution: &Solution, size: [u32; 3], batches: u32) -> Result<f64> {
        let shard = self.library.shard_with(&solution.name)?;
        let problem = solution.problem();
        let problem =
            problem.ok_or_else(|| Error::failed(format!("{} is no GEMM", solution.name)))?;
        let timed = self.session.with_gpu(Purpose::Test, |gpu| {
            let result = self.attempt(gpu, shard, solution, Call::new(problem, size, batches));
            let freed = gpu.free_all();
            let microseconds = result?;
            freed?;
            Ok(microseconds)
        });
        let [m, n, k] = size;
        let headline = format!("cannot time {} at {m}x{n}x{k}x{batches}", solution.name);
        timed.map_err(|error| error.context(headline).into())
    }

    fn attempt(
        &self,
        gpu: &mut dyn Gpu,
        shard: &Shard,
        solution: &Solution,
        mut call: Call,
    ) -> Result<f64> {
        let demands = solution.problem_predicate.demands();
        call.scalars = demands.scalars.map(|value| call.unit(value == ScalarValue::MinusOne));
        call.alternate = demands.alternate;
        for which in 0..call.matrices.len() {
            call.matrices[which].address = match which {
                D if demands.in_place => call.matrices[C].address,
                _ => fill(gpu, &call, which)?,
            };
        }
        match workspace_bytes(solution, &call) {
            0 => {}
            bytes => call.workspace = gpu.alloc(bytes, "the workspace")?,
        }
        let mut microseconds = 0.0;
        for launch in self.library.folder.loader().launches(solution, &call, gpu.compute_units())? {
            let file = self.library.file_of(shard, solution, &launch, false);
            microseconds += gpu.time(&file, &launch)?.microseconds;
        }
        Ok(microseconds)
    }
}

/// Puts a matrix on the GPU. It is not zeros, on which a GPU draws less power and runs faster.
fn fill(gpu: &mut dyn Gpu, call: &Call, which: usize) -> Result<u64> {
    let [rows, columns] = call.shapes()[which].map(u64::from);
    let each = rows.saturating_mul(columns).saturating_mul(call.element_bytes()[which].into());
    let bytes = each.saturating_mul(call.batches.into());
    let address = gpu.alloc(bytes, "a matrix")?;
    // Any float that is made of these bytes is normal, and under one.
    let mut random = fastrand::Rng::with_seed(bytes);
    let chunk = Vec::from_iter((0..bytes.min(CHUNK)).map(|_| random.u8(0x30..0x3c)));
    for at in (0..bytes).step_by(CHUNK as usize) {
        gpu.write(address + at, &chunk[..(bytes - at).min(CHUNK) as usize])?;
    }
    if call.problem.batching == Batching::Strided {
        return Ok(address);
    }
    let pointers =
        (0..call.batches.into()).flat_map(|batch: u64| (address + batch * each).to_le_bytes());
    let pointers = Vec::from_iter(pointers);
    let array = gpu.alloc(pointers.len() as u64, "the pointers to a matrix")?;
    gpu.write(array, &pointers)?;
    Ok(array)
}
