//! Predicts with the fitted constants, and says how far the result can be trusted.

use std::collections::BTreeSet;
use std::fmt;

use rocsmith_formats::tensile::Call;
use serde::Serialize;

use crate::calibration::{Accuracy, Calibration};
use crate::constants::{Constant, Constants};
use crate::gpu::Gpu;
use crate::instruction::Arithmetic;
use crate::prediction::{Bound, Prediction};
use crate::profile::Profile;

/// The timing model of one device.
#[derive(Debug, Clone)]
pub struct Model {
    /// The device.
    pub gpu: Gpu,
    /// Its constants.
    pub constants: Constants,
    /// The arithmetic that hardware results cover. It is `None` if none are for this architecture.
    covered: Option<BTreeSet<Arithmetic>>,
    /// The processor whose results measured the error, and that error.
    judged: Option<(String, Accuracy)>,
}

/// A predicted time, with what it rests on.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Estimate {
    /// From an event before the first kernel to an event after the last.
    pub predicted_us: f64,
    /// What takes most of that time.
    pub bound: Bound,
    /// How far it can be trusted.
    #[serde(flatten)]
    pub grounds: Grounds,
}

/// Whether hardware results vouch for a prediction.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Grounds {
    /// `predicted`, or `extrapolated` if something is not covered.
    pub speed_evidence: &'static str,
    /// What no hardware result covers.
    pub not_covered: Option<String>,
    /// The model's error on the architecture, or on the relative whose constants are used.
    pub model_error: Option<Accuracy>,
    /// The processor on which that error was measured.
    pub model_error_on: Option<String>,
}

impl Model {
    /// The model of `gpu` with these constants.
    pub fn new(gpu: Gpu, calibration: &Calibration) -> Self {
        let error_on =
            |name: &String| Some((name.clone(), calibration.processors.get(name)?.error?));
        let of_architecture = || error_on(&calibration.fit_for(&gpu)?.fitted_on);
        let own_fit = calibration.architectures.get(gpu.architecture.name);
        Self {
            constants: calibration.constants(&gpu),
            covered: own_fit.map(|fit| fit.covers.clone()),
            judged: error_on(&gpu.processor.name).or_else(of_architecture),
            gpu,
        }
    }

    /// The time of `launches` in a row.
    pub fn estimate(&self, launches: &[Profile]) -> Estimate {
        let replayed = launches.iter().map(|launch| launch.replay(&self.gpu, &self.constants));
        let prediction = Prediction::new(&Vec::from_iter(replayed), &self.gpu, &self.constants);
        // Arithmetic does not matter to a kernel that waits for something else.
        let matters =
            matches!(prediction.bound, Bound::Vector | Bound::Matrix | Bound::Lds | Bound::Latency);
        let longest = Profile::main(launches);
        let arithmetic = longest.filter(|_| matters).into_iter().flat_map(Profile::main_arithmetic);
        Estimate {
            predicted_us: prediction.microseconds,
            bound: prediction.bound,
            grounds: self.grounds(arithmetic),
        }
    }

    /// The same model, with the constants that slow the memory system moved by the factor `memory`,
    /// and those that slow a compute unit or a launch by the factor `core`. Above 1 is slower.
    #[must_use]
    pub fn with_constants_moved(&self, memory: f64, core: f64) -> Self {
        use Constant::*;
        let mut moved = self.clone();
        for constant in Constant::ALL {
            let factor =
                match constant {
                    Clock => 1.0,
                    AddressCycles | L2Latency | L3Latency | MemoryLatency | ScatteredWrites
                    | Drift => memory,
                    MissCapacity | L2Bandwidth | L3Bandwidth | MemoryEfficiency | Retention => {
                        2.0 - memory
                    }
                    Throttle | Launch | InstructionFetch | WorkgroupTurnover | WaveLaunch
                    | Barrier | MatrixIssue | MatrixGap | RegisterBankConflict | RegisterPort
                    | LdsLatency => core,
                    Overlap | LdsPort => 2.0 - core,
                };
            let range = constant.range();
            moved.constants[constant] =
                (self.constants[constant] * factor).clamp(*range.start(), *range.end());
        }
        moved
    }

    /// The median error on hardware results of this GPU, or of the nearest one that has any.
    pub fn median_error(&self) -> Option<f64> {
        self.judged.as_ref().map(|(_, error)| error.median)
    }

    /// What vouches for a kernel whose time depends on these kinds of arithmetic.
    pub fn grounds(&self, arithmetic: impl IntoIterator<Item = Arithmetic>) -> Grounds {
        let architecture = self.gpu.architecture.name;
        let not_covered = match &self.covered {
            None => Some(architecture.to_owned()),
            Some(covered) => {
                let missing = arithmetic.into_iter().filter(|kind| !covered.contains(kind)).max();
                missing.map(|kind| format!("{kind} on {architecture}"))
            }
        };
        Grounds {
            speed_evidence: if not_covered.is_some() { "extrapolated" } else { "predicted" },
            not_covered,
            model_error: self.judged.as_ref().map(|(_, error)| *error),
            model_error_on: self.judged.as_ref().map(|(processor, _)| processor.clone()),
        }
    }

    /// The least time that the device's arithmetic and memory allow for `call`, in microseconds.
    pub fn roofline_microseconds(&self, call: &Call) -> f64 {
        self.gpu.least_microseconds(call, &self.constants)
    }
}

/// As in `predicted; the model's error on gfx1100 is 4% (median) and 12% (90th percentile)`.
impl fmt::Display for Grounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.speed_evidence)?;
        if let Some(what) = &self.not_covered {
            write!(f, ", as no hardware result covers {what}")?;
        }
        match (&self.model_error, &self.model_error_on) {
            (Some(error), Some(processor)) => write!(
                f,
                "; the model's error on {processor} is {:.0}% (median) and {:.0}% (90th percentile)",
                100.0 * error.median,
                100.0 * error.p90
            ),
            _ => f.write_str("; the model's error has not been measured"),
        }
    }
}
