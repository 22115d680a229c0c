//! Measures the kernel that rocBLAS would pick for a size, or predicts its time.

use std::collections::BTreeMap;

use rocsmith_catalog::Footprint;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::code_object::{CodeObject, Kernel};
use rocsmith_formats::tensile::{Call, ProblemType, Shard, Solution};
use rocsmith_sim::{Class, Stats};
use rocsmith_timing::{Estimate, Model};
use serde::Serialize;

use crate::gpu::{Gpu, Purpose, Runner, Session};
use crate::library::Library;
use crate::profiler::Profiler;
use crate::recorder::{Recorder, case_for};
use crate::smoke::{RecentMatrices, Trial};

/// The most elements in one matrix. The CPU reference holds each in 16 bytes.
const MAX_ELEMENTS: u64 = 1 << 26;
/// The most products in a GEMM whose result from a GPU is checked. The CPU takes too long for more.
const MAX_CHECKED_PRODUCTS: u64 = 1 << 31;
/// A larger GEMM's kernel is checked with its sides cut down to about this.
const CHECKED_SIDE: u32 = 768;

/// One GEMM. If it was run, its kernel gave the right result.
#[derive(Debug, Clone, Serialize)]
pub struct Measurement {
    /// The kernel that rocBLAS picks.
    pub kernel: String,
    /// The smaller size at which that kernel was checked, if this one is too large for the CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_at: Option<[u32; 3]>,
    /// Wave instructions executed, on the simulator.
    pub instructions: Option<u64>,
    /// The mean time of one GEMM, on hardware.
    pub microseconds: Option<f64>,
    /// Billions of operations a second, at the measured or the predicted time.
    pub gigaflops: Option<f64>,
    /// What the timing model says, if it was asked.
    #[serde(flatten)]
    pub prediction: Option<Predicted>,
    /// What else the simulator counts.
    #[serde(flatten)]
    pub counts: Option<Counts>,
    /// What the kernel takes of a GPU, as compiled.
    #[serde(flatten)]
    pub resources: Resources,
}

/// The timing model's answer for one GEMM.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Predicted {
    /// It has a time.
    Timed {
        /// That time, and what it rests on.
        #[serde(flatten)]
        estimate: Estimate,
        /// The least time that the device's arithmetic and memory allow, over that time.
        roofline: f64,
    },
    /// It cannot time one of the kernels.
    NotTimed {
        /// Null in JSON.
        predicted_us: (),
        /// Null in JSON.
        roofline: (),
        /// The reason.
        not_timed: String,
    },
}

impl Measurement {
    /// The timing model's estimate, if there is one.
    pub fn estimate(&self) -> Option<&Estimate> {
        match self.prediction.as_ref()? {
            Predicted::Timed { estimate, .. } => Some(estimate),
            Predicted::NotTimed { .. } => None,
        }
    }
}

/// Sums over every kernel of one GEMM, with those that add up a split K.
#[derive(Debug, Clone, Serialize)]
pub struct Counts {
    /// Wave instructions for each unit. Both halves of a dual-issue pair count.
    pub classes: BTreeMap<&'static str, u64>,
    /// Read from and written to global memory.
    pub global_bytes: u64,
    /// Read from and written to LDS.
    pub lds_bytes: u64,
    /// Extra cycles, from lanes that need different words of one bank of LDS.
    pub lds_bank_conflicts: u64,
}

/// What one kernel takes.
#[derive(Debug, Clone, Serialize)]
pub struct Resources {
    /// Vector registers of each lane, as allocated, with those for accumulation.
    pub vgprs: u32,
    /// Scalar registers of each wave.
    pub sgprs: u32,
    /// Bytes of LDS of each workgroup.
    pub lds_size: u32,
    /// Bytes of scratch memory of each lane, to which registers are spilled.
    pub scratch_size: u32,
    /// Waves on each SIMD, if the manifest says what one holds.
    pub occupancy: Option<f64>,
}

impl Counts {
    fn new(stats: &Stats) -> Self {
        let name = |class| match class {
            Class::Scalar => "scalar",
            Class::ScalarMemory => "scalar_memory",
            Class::Vector => "vector",
            Class::Matrix => "matrix",
            Class::Lds => "lds",
            Class::VectorMemory => "vector_memory",
        };
        Self {
            classes: stats.classes().into_iter().map(|(class, sum)| (name(class), sum)).collect(),
            global_bytes: stats.global_bytes_read + stats.global_bytes_written,
            lds_bytes: stats.lds_bytes,
            lds_bank_conflicts: stats.lds_bank_conflicts,
        }
    }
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
        let call = Call::new(problem, size, 1);
        let selected = match runner {
            // Some tuning is for one kind of device, and this may not be the manifest's.
            Runner::Hardware(gpu) => {
                self.folder.select_on(&call, gpu.compute_units(), gpu.is_apu())
            }
            Runner::Simulator { .. } => self.folder.select(&call),
        };
        let (shard, solution) = selected.ok_or_else(|| {
            Error::failed(format!("rocBLAS finds no solution for {problem} at {m}x{n}x{k}"))
        })?;
        let simulated = matches!(runner, Runner::Simulator { .. });
        let is_too_large = !simulated && m * n * k > MAX_CHECKED_PRODUCTS;
        let case = match is_too_large {
            true => {
                case_for(solution, size.map(cut_down)).fitted(&solution.problem_predicate.demands())
            }
            false => case_for(solution, size),
        };
        let matrices = &RecentMatrices::default();
        let trial = Trial { library: self, matrices, shard, solution, problem, case };
        let run = |gpu: &mut dyn Gpu| trial.run(gpu, !is_too_large);
        let mut cost = Session::new(self, runner).with_gpu(Purpose::Measure, run)?.cost;
        if is_too_large {
            cost.microseconds = Profiler::new(self, runner).time(solution, size, 1)?;
        }
        Ok(Measurement {
            kernel: solution.name.clone(),
            checked_at: is_too_large.then_some(case.size),
            instructions: simulated.then_some(cost.counts.instructions),
            microseconds: (!simulated).then_some(cost.microseconds),
            gigaflops: (!simulated).then(|| gigaflops(&call, cost.microseconds)),
            prediction: None,
            counts: simulated.then(|| Counts::new(&cost.counts)),
            resources: self.resources(shard, solution)?,
        })
    }

    /// Predicts the time of the call that [`Library::measure`] makes, and checks no result.
    /// `recorder` is for this library and the device of `model`.
    pub fn predict(
        &self,
        recorder: &mut Recorder<'_>,
        model: &Model,
        problem: ProblemType,
        size: [u32; 3],
    ) -> Result<Measurement> {
        let (shard, solution) = recorder.select(problem, size)?;
        let call = Recorder::measured_call(problem, solution, size);
        let estimate =
            recorder.record(shard, solution, &call).map(|profiles| model.estimate(&profiles));
        let speed = estimate.as_ref().ok().map(|timed| gigaflops(&call, timed.predicted_us));
        let prediction = match estimate {
            Ok(estimate) => {
                let roofline = model.roofline_microseconds(&call) / estimate.predicted_us;
                Predicted::Timed { estimate, roofline }
            }
            // The headline only names the kernel and the size again.
            Err(error) => Predicted::NotTimed {
                predicted_us: (),
                roofline: (),
                not_timed: error.reasons().join("; "),
            },
        };
        Ok(Measurement {
            kernel: solution.name.clone(),
            checked_at: None,
            instructions: None,
            microseconds: None,
            gigaflops: speed,
            prediction: Some(prediction),
            counts: None,
            resources: self.resources(shard, solution)?,
        })
    }

    /// What the kernel of `solution`, which is in `shard`, takes of a GPU.
    pub fn resources(&self, shard: &Shard, solution: &Solution) -> Result<Resources> {
        let file = self.code().build_of(&shard.code_object(solution, self.processor()), false);
        let object = CodeObject::parse(&self.code().read(&file)?)?;
        let Kernel { descriptor, metadata, .. } = (object.kernels.get(&solution.name))
            .ok_or_else(|| Error::failed(format!("{file} has no kernel {}", solution.name)))?;
        // AMD's metadata leaves out accumulation registers. The descriptor is what the GPU reads.
        let processor = self.target.processor();
        let one_file =
            processor.agprs > 0 && processor.simd.is_some_and(|simd| simd.vgprs > processor.vgprs);
        let block = if one_file || descriptor.wavefront_size == 32 { 8 } else { 4 };
        let footprint = Footprint {
            threads: solution.size_mapping.threads(),
            wave_size: descriptor.wavefront_size,
            vgprs: descriptor.vgpr_blocks * block,
            sgprs: metadata.sgpr_count,
            lds_bytes: descriptor.lds_bytes,
        };
        Ok(Resources {
            vgprs: footprint.vgprs,
            sgprs: footprint.sgprs,
            lds_size: footprint.lds_bytes,
            scratch_size: descriptor.scratch_bytes,
            occupancy: processor.occupancy(footprint),
        })
    }
}

fn gigaflops(call: &Call, microseconds: f64) -> f64 {
    call.operations() / microseconds / 1000.0
}

/// A side that is quick to check, and as ragged as `side`.
fn cut_down(side: u32) -> u32 {
    side.min(CHECKED_SIDE + side % 256)
}

/// A nanosecond to a day. Anything else is no time of a GEMM.
pub const PLAUSIBLE_MICROSECONDS: std::ops::RangeInclusive<f64> = 1e-3..=8.64e10;

/// The mean by which speeds and their ratios are summed up. It is NaN if there are none.
pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
